"""Typed columns and their masks, and the structure that a table shows."""
