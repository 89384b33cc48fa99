"""Why values are missing, and which rows and weights each test should therefore see."""
