"""Total effects: which ones a graph leaves possible, and their estimates."""
