"""From a statistic that was pooled over imputations to an answer."""

import numpy as np
from scipy import special

from mgraph.independence.questions import excess, untestable
from mgraph.stats.linearisation import Linearised, tail
from mgraph.stats.rubin import Pooled


def pooled_answers(
    pooled: Pooled,
    degrees: np.ndarray,
    rows: np.ndarray,
    most_rows: np.ndarray,
    sign: np.ndarray,
    size: np.ndarray,
    by_design: Linearised | None,
) -> np.ndarray:
    """Deflate each χ² by the information that was lost, and judge it as an F statistic.

    `size` is what the rows of one completed table are worth.
    """
    inflation = np.maximum(1 + pooled.increase, rows / most_rows)
    answers = untestable(len(rows))
    answers["statistic"] = np.maximum(pooled.estimate, 0) / inflation
    ratio = answers["statistic"] / degrees
    if by_design:
        answers["p"] = tail(ratio, degrees, by_design, pooled.increase, pooled.degrees)
    else:
        answers["p"] = special.fdtrc(degrees, pooled.degrees, ratio)
    answers["size"] = np.nan_to_num(size / inflation)
    answers["effect"] = np.nan_to_num(excess(answers["statistic"], degrees, size / inflation))
    answers["sign"] = sign
    return answers
