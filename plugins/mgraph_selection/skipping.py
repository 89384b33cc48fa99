"""Indicators that repeat one another, as when a whole questionnaire is skipped.

The chance of an indicator is fitted where its cause is observed. If the two are skipped together,
that chance does not hold where the cause is missing: an unanswered follow-up would pass for proof
that the skipped gate was shut.
"""

import numpy as np

import mgraph

LEAST_SKIPPED = 0.5
"""A smaller shortfall may come from a cause of missingness that is unknown or itself missing."""
STANDARD_ERRORS = 3


def skipped_share(
    table: mgraph.IncompleteTable, own: np.ndarray, cause: int, reasons: list[int]
) -> float:
    """Of the rows that lack `cause`, the share in which that alone makes `own` true.

    It is the shortfall of observed cells in those rows, beyond what `reasons`, the causes of the
    cause's missingness, predict.
    """
    lacks = np.isnan(table.values[:, cause])
    if not (found := np.count_nonzero(lacks & ~own)):
        return 1.0
    x = np.hstack([np.ones((len(own), 1)), *(table.encode(j, table.values[:, j]) for j in reasons)])
    x = np.nan_to_num(x)
    slopes = np.linalg.lstsq(x[~lacks], ~own[~lacks], rcond=None)[0]
    # Two estimates guard each other: a line can overshoot, and the plain rate ignores the reasons.
    expected = min((x[lacks] @ slopes).clip(0, 1).sum(), (~own[~lacks]).mean() * lacks.sum())
    is_short = found < min(
        (1 - LEAST_SKIPPED) * expected, expected - STANDARD_ERRORS * expected**0.5
    )
    return 1 - found / expected if is_short else 0.0


def skipped_rows(own: np.ndarray, lacks: np.ndarray, share: float, luck: np.ndarray) -> np.ndarray:
    """Rows in which the indicator is put down to the skip. `luck` is uniform, for each row."""
    return own & lacks & (luck * own[lacks].mean() < share)
