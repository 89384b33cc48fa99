"""Graphs, m-graphs, d-separation and background knowledge."""
