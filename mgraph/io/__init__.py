"""Reading and writing files: tables, study files, graphs and saved results."""
