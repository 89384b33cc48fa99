"""Tests of conditional independence. They see rows and weights, and never a search."""
