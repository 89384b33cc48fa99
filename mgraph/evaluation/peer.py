"""Running causal-learn's PC on a DataFrame."""

import warnings

import numpy as np
import pandas as pd

from mgraph.graph.graph import Edge, read_causal_learn


def causal_learn_pc(data: pd.DataFrame, alpha: float, *, mvpc: bool = False) -> list[Edge]:
    """Its PC, with test-wise deletion if cells are missing, or its MVPC.

    The edges are returned as a list, since they may form a cycle, which no `Graph` can hold.
    """
    from causallearn.search.ConstraintBased.PC import pc

    # It takes numbers alone.
    numbers = data.apply(lambda c: c if c.dtype.kind in "biuf" else c.astype("category").cat.codes)
    values = numbers.mask(data.isna()).to_numpy(float)
    test = "mv_fisherz" if mvpc or np.isnan(values).any() else "fisherz"
    # Its correction draws from NumPy's global generator, which is the caller's too.
    state = np.random.get_state()  # noqa: NPY002
    try:
        np.random.seed(0)  # noqa: NPY002
        with warnings.catch_warnings(action="ignore"):
            found = pc(values, alpha, test, mvpc=mvpc, show_progress=False)
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return read_causal_learn(found, list(data.columns))[0]
