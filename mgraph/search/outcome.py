"""What any search hands back, by column position. The API turns it into a `Result`, by name."""

from dataclasses import dataclass

import numpy as np

from mgraph.search.meek import Pattern
from mgraph.search.pag import Pag
from mgraph.search.skeleton import Skeleton


@dataclass(frozen=True)
class Outcome:
    graph: Pattern | Pag
    #: The evidence for each pair, and the limits that were hit.
    skeleton: Skeleton
    #: Positions in the skeleton's pairs.
    untested: np.ndarray
    unconfirmed: np.ndarray
    #: For each edge that the correction removed, its p-value before that.
    corrected: dict[int, float]
