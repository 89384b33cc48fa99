"""Typed columns and their masks, reading files, and the structure that a table shows."""
