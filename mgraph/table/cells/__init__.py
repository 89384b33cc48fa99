"""What a cell means: a number, a date, a label or nothing. Files and DataFrames share the rules."""
