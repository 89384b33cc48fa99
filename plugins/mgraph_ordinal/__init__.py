"""Imputers for ordered categories: `ordinal-tree` and `ordinal-logit` (Son and An, 2022)."""

from mgraph_ordinal.imputers import OrdinalLogit, OrdinalTree

__all__ = ["OrdinalLogit", "OrdinalTree"]
