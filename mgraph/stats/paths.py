"""Paths in a small graph that is held as a matrix, where entry [a, b] is the arrow a --> b.

Every search asks these, and importing a graph library would take longer than many searches.
"""

import heapq

import numpy as np


def descendants(arrows: np.ndarray, node: int) -> np.ndarray:
    """Mark the nodes at the end of a directed path from `node`."""
    reached, newest = np.zeros(len(arrows), bool), arrows[node]
    while newest.any():
        reached |= newest
        newest = arrows[newest].any(axis=0) & ~reached
    return reached


def components(arrows: np.ndarray) -> np.ndarray:
    """Number the connected parts, in order of their first nodes."""
    joined, part = arrows | arrows.T, np.arange(len(arrows))
    for node in np.flatnonzero(joined.any(axis=0)).tolist():
        if part[node] == node:
            part[descendants(joined, node)] = node
    return np.unique(part, return_inverse=True)[1]


def topological_order(arrows: np.ndarray, ranks: np.ndarray | None = None) -> np.ndarray:
    """Parents first. Where there is a choice, the lowest rank goes first, then the lowest node."""
    keys = [*enumerate(range(len(arrows)) if ranks is None else ranks.tolist())]
    waiting, order = arrows.sum(axis=0).tolist(), []
    ready = sorted((rank, node) for node, rank in keys if not waiting[node])
    while ready:
        order.append(node := heapq.heappop(ready)[1])
        for child in np.flatnonzero(arrows[node]).tolist():
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, (keys[child][1], child))
    if len(order) < len(arrows):
        raise ValueError("The arrows form a cycle.")
    return np.array(order, int)
