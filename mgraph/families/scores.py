"""Scores for order search: twice the log-likelihood that a set of parents gains, less its price.

A score gives, in one call, a family and all its neighbours on one side. Entry j is the score of
the parents with j added if it `adds`, and else with j taken away. The child's own entry is that of
the parents as they are. The rest are −∞, as may be an addition that could not pay for itself.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from mgraph._runtime.compiler import KernelCompiler
from mgraph.families import gaussian_score, multinomial_score
from mgraph.families.gaussian_score import GaussianScore
from mgraph.families.multinomial_score import MultinomialScore

Score = GaussianScore | MultinomialScore
_KERNELS: dict[type, Any] = {
    GaussianScore: gaussian_score.around,
    MultinomialScore: multinomial_score.around,
}


def around(score: Score, child: int, parents: np.ndarray, adds: bool) -> np.ndarray:
    """Only kernels may call this. `parents` is in ascending order."""
    return _KERNELS[type(score)](score, child, parents, adds)


@overload(around, jit_options={"pipeline_class": KernelCompiler, "no_cfunc_wrapper": True})
def _around_in_kernels(score: Any, child: Any, parents: Any, adds: Any) -> Any:
    """The score's type picks the kernel, so only the one in use is compiled."""
    chosen = _KERNELS[score.instance_class]

    def call(score: Any, child: Any, parents: Any, adds: Any) -> Any:
        return chosen(score, child, parents, adds)

    return call
