"""The steps of `effect` that join several layers: the table, its imputations and the search."""
