"""Simulated tables, metrics, and comparisons with causal-learn."""
