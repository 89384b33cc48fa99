"""`em` and `mcmc`: imputation under a joint normal model (Schafer, 1997)."""

from mgraph_gaussian.em import EM
from mgraph_gaussian.mcmc import MCMC

__all__ = ["EM", "MCMC"]
