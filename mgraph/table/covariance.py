"""A covariance or correlation matrix that is given in place of the data."""

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, check_whole

MAX_CELLS = 10**8


def as_covariance(frame: pd.DataFrame) -> pd.DataFrame | None:
    """The whole symmetric matrix that the table holds, or None if it holds anything else.

    One triangle is enough, and a first column may repeat the names.
    """
    size = len(frame)
    if size < 2 or frame.shape[1] - size not in (0, 1):
        return None
    if frame.shape[1] > size and frame.dtypes.iloc[0].kind != "O":
        return None
    numbers = frame.iloc[:, -size:]
    if any(dtype.kind not in "iuf" for dtype in numbers.dtypes):
        return None
    matrix = numbers.to_numpy(float, na_value=np.nan)
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if not np.isfinite(matrix).all() or (matrix.diagonal() <= 0).any():
        return None
    spread = np.sqrt(matrix.diagonal())
    correlation = matrix / spread / spread[:, None]
    if np.abs(correlation - correlation.T).max() > 1e-3 or np.abs(correlation).max() > 1.001:
        return None
    return pd.DataFrame((matrix + matrix.T) / 2, numbers.columns, numbers.columns)


def rows_from_covariance(frame: pd.DataFrame, sample_size: int) -> pd.DataFrame:
    """Normal rows whose sample covariance is exactly the matrix that the table holds.

    A linear test or score depends on the data only through that matrix and the number of rows, so
    it gives the answer of the original data.
    """
    if (matrix := as_covariance(frame)) is None:
        raise MGraphError(
            "`sample_size` is for a covariance or correlation matrix, but this table is not square "
            "and symmetric with a positive diagonal."
        )
    check_whole("sample_size", sample_size, len(matrix) + 2)
    if sample_size * len(matrix) > MAX_CELLS:
        raise MGraphError(f"`sample_size` times the columns may be {MAX_CELLS:,} at most.")
    names = sorted(matrix.columns, key=str)  # The order of the columns must not change the rows.
    try:
        root = np.linalg.cholesky(matrix.loc[names, names].to_numpy())
    except np.linalg.LinAlgError:
        raise MGraphError(
            "The matrix is not positive definite. Leave out any column that others determine, or "
            "give the entries with more digits."
        ) from None
    noise = np.random.default_rng(0).normal(size=(sample_size, len(names)))
    noise -= noise.mean(axis=0)
    mixing = np.linalg.solve(np.linalg.cholesky(noise.T @ noise / (sample_size - 1)).T, root.T)
    return pd.DataFrame(noise @ mixing, columns=names)[list(matrix.columns)]
