"""Orienting the undirected edges of a graph so as to make a DAG (Dor and Tarsi, 1992)."""

from collections.abc import Iterable, Sequence


def extend(size: int, steps: Iterable[Sequence[int]]) -> tuple[list[set[int]], bool]:
    """Return each node's parents in a DAG with these arrows, and whether it adds no collider.

    `steps` holds (a, b) for a --> b, and both (a, b) and (b, a) for a --- b. If the arrows form a
    cycle, no DAG exists, and the nodes on it are given no parents.
    """
    into: list[set[int]] = [set() for _ in range(size)]
    out: list[set[int]] = [set() for _ in range(size)]
    for a, b in steps:
        into[b].add(a)
        out[a].add(b)

    def adds_no_collider(sink: int) -> bool:
        return all(into[sink] - {other} <= into[other] | out[other] for other in out[sink])

    waiting, left, is_exact = set(range(size)), set(range(size)), True
    while left:
        if waiting:
            node = waiting.pop()
            if not (out[node] <= into[node] and adds_no_collider(node)):
                continue
        elif sinks := [node for node in left if out[node] <= into[node]]:
            node, is_exact = min(sinks), False
        else:
            return [set() if node in left else into[node] for node in range(size)], False
        for other in into[node]:
            into[other].discard(node)
            out[other].discard(node)
        waiting |= into[node]
        left.remove(node)
    return into, is_exact
