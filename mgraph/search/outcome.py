"""What a search found, by column position."""

from dataclasses import dataclass, field

import numpy as np

from mgraph.search.evidence import Evidence
from mgraph.search.meek import Pattern


@dataclass(frozen=True)
class Outcome:
    """Each array has an entry for each of `evidence.pairs`."""

    pattern: Pattern
    evidence: Evidence
    untested: np.ndarray
    #: Required edges that the data reject.
    disputed: np.ndarray
    #: For an edge that the correction removed, its p-value before that; else NaN.
    uncorrected: np.ndarray
    hit_time_limit: bool
    hit_depth_limit: bool = False
    #: The stages that left some conditioning sets untried.
    hit_set_limit: set[str] = field(default_factory=set)
