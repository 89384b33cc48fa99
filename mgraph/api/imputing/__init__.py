"""The options of `impute` that steer chained equations, as the users of R's mice know them."""
