"""Possible-D-SEP: the further columns that may be needed to separate a pair.

With hidden causes, a set that separates x and y need not lie among their neighbours. One always
lies in D-SEP(x, y): the ancestors of x or y that a path of such colliders joins to x (Spirtes,
Glymour and Scheines, 2000). Trying every subset for every edge is what makes FCI slow, and few
edges need it. If neither side's neighbours sufficed, D-SEP goes beyond them on both sides, through
a neighbour that is an ancestor of the other end (Claassen, Mooij and Heskes, UAI 2013).
"""

import numpy as np

from mgraph._runtime.deadline import in_time
from mgraph.graph.separation import reachable
from mgraph.search.pag import Pag


def possible_d_sep(pag: Pag, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which `edges` could still be false, and each column's Possible-D-SEP for those.

    Every arrowhead of `pag` must be sound even if some of its edges are false.
    """
    parents = [{a for a in ends if pag.may_point(a, b)} for b, ends in enumerate(pag.ends)]

    def possible_ancestors(node: int, avoiding: int) -> set[int]:
        return reachable([node], lambda child: parents[child] - {avoiding}) - {node}

    doubtful, pools = np.zeros(len(edges), bool), np.zeros((len(pag.ends),) * 2, bool)
    for index, (x, y) in in_time(enumerate(edges.tolist())):
        before_x = possible_ancestors(x, avoiding=y)
        if before_x.isdisjoint(pag.ends[y]):
            continue
        before_y = possible_ancestors(y, avoiding=x)
        sides = {
            x: _by_colliders(pag, x, before_y, before_x | before_y),
            y: _by_colliders(pag, y, before_x, before_x | before_y),
        }
        if all(found - pag.ends[end].keys() for end, found in sides.items()):
            doubtful[index] = True
            for end, found in sides.items():
                pools[end, [*found, *pag.ends[end]]] = True
    return doubtful, pools


def _by_colliders(pag: Pag, start: int, firsts: set[int], allowed: set[int]) -> set[int]:
    """Find the nodes on paths from `start`, via one of `firsts`, that may have only colliders."""
    waiting = [(start, first) for first in firsts & pag.ends[start].keys()]
    untaken: dict[int, set[int]] = {}  # For each node that is reached, the steps on from it.
    while waiting:
        before, node = waiting.pop()
        if node not in untaken:
            untaken[node] = allowed & pag.ends[node].keys()
        for after in untaken[node] - {before}:
            if (before, node, after) not in pag.non_colliders:
                untaken[node].remove(after)
                waiting.append((node, after))
    return set(untaken)
