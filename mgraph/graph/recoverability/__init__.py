"""What an m-graph lets us recover from the observed cells, and what they can test."""
