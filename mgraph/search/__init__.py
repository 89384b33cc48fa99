"""Searches over graphs. They ask questions in batches, and never see data."""
