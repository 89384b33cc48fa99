"""The strategies for missing values. Each supplies the rows, weights or imputations to use."""
