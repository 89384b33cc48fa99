"""Running causal-learn's searches on a DataFrame, so that a benchmark can compare with them."""

import contextlib
import io
import warnings

import numpy as np
import pandas as pd

from mgraph.graph.graph import Edge, read_causal_learn


def causal_learn(data: pd.DataFrame, alpha: float, search: str = "pc") -> list[Edge]:
    """Run its "mvpc", or its "pc" or "fci" with test-wise deletion if cells are missing.

    The edges are returned as a list, since they may form a cycle, which no `Graph` can hold.
    """
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    values = np.column_stack([_as_numbers(cells) for _, cells in data.items()])
    test = "mv_fisherz" if search == "mvpc" or np.isnan(values).any() else "fisherz"
    # Its correction draws from NumPy's global generator, which is the caller's too.
    state = np.random.get_state()  # noqa: NPY002
    try:
        np.random.seed(0)  # noqa: NPY002
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            if search == "fci":
                found, _ = fci(values, test, alpha, show_progress=False)
            else:
                found = pc(values, alpha, test, mvpc=search == "mvpc", show_progress=False)
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return read_causal_learn(found, list(data.columns))[0]


def _as_numbers(cells: pd.Series) -> np.ndarray:
    """It takes numbers alone, so labels become codes. Ordered labels keep their order."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    return np.where(cells.isna(), np.nan, cells.astype("category").cat.codes)
