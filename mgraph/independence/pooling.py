"""From a statistic that was pooled over imputations to an answer."""

import numpy as np
from scipy import special

from mgraph.independence.questions import excess, untestable
from mgraph.stats.rubin import Pooled


def pooled_answers(
    pooled: Pooled, degrees: np.ndarray, rows: np.ndarray, most_rows: np.ndarray, sign: np.ndarray
) -> np.ndarray:
    """Deflate each χ² by the information that was lost, and judge it as an F statistic."""
    inflation = np.maximum(1 + pooled.increase, rows / most_rows)
    answers = untestable(len(rows))
    answers["statistic"] = np.maximum(pooled.estimate, 0) / inflation
    answers["p"] = special.fdtrc(degrees, pooled.degrees, answers["statistic"] / degrees)
    answers["size"] = np.nan_to_num(rows / inflation)
    answers["effect"] = np.nan_to_num(excess(answers["statistic"], degrees, rows / inflation))
    answers["sign"] = sign
    return answers
