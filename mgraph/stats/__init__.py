"""Statistical building blocks, which take arrays and return arrays."""
