"""Going between a DAG, held as a matrix of arrows, and the pattern of its equivalence class."""

import itertools

import numpy as np

from mgraph._runtime.deadline import in_time
from mgraph.graph.extension import extend
from mgraph.graph.knowledge import Constraints
from mgraph.search.meek import Pattern
from mgraph.search.orientation import KNOWN
from mgraph.search.pc import known_pattern


def add_colliders(pattern: Pattern, arrows: np.ndarray, apart: np.ndarray) -> None:
    """Give `pattern` the DAG's verdict on each triple whose ends are `apart`, and all it forces."""
    for middle, parents in in_time(enumerate(pattern.parents)):
        around = pattern.undirected[middle] | parents.keys()
        around |= {
            j for j in np.flatnonzero(arrows[middle]).tolist() if middle in pattern.parents[j]
        }
        for a, b in itertools.combinations(sorted(around), 2):
            if apart[a, b] and arrows[a, middle] and arrows[b, middle]:
                pattern.add_collider(a, middle, b, KNOWN)
            elif apart[a, b]:
                pattern.add_non_collider(a, middle, b)
    pattern.apply_meek_rules()


def pattern_of(arrows: np.ndarray, constraints: Constraints) -> Pattern:
    """The arrows on which all the equivalent DAGs that keep to the constraints agree."""
    size = len(arrows)
    pattern = known_pattern(range(size), np.argwhere(arrows), constraints, np.zeros((size, size)))
    add_colliders(pattern, arrows, ~(arrows | arrows.T))
    return pattern


def as_matrix(pattern: Pattern) -> np.ndarray:
    """Entry [a, b] is True for a --> b. Both entries are True for a --- b."""
    marks = np.zeros((len(pattern.names),) * 2, bool)
    for a, b, mark in pattern.edges():
        marks[a, b], marks[b, a] = True, mark == "---"
    return marks


def extension(marks: np.ndarray) -> np.ndarray | None:
    """A DAG with these arrows and no other collider, if there is one."""
    parents, is_exact = extend(len(marks), np.argwhere(marks).tolist())
    arrows = np.zeros_like(marks)
    for child, own in enumerate(parents):
        arrows[list(own), child] = True
    return arrows if is_exact else None
