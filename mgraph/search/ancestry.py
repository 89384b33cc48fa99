"""Which nodes are ancestors of which, kept up to date as arrows are added.

Orientation asks before every arrow whether it would close a cycle. This answers without a search.
"""


class Ancestry:
    """The ancestors of each node of an acyclic graph, itself included, kept as a bit set."""

    def __init__(self, size: int) -> None:
        self._ancestors = [1 << node for node in range(size)]
        self._children: list[list[int]] = [[] for _ in range(size)]

    def copy(self) -> "Ancestry":
        twin = Ancestry(0)
        twin._ancestors, twin._children = [*self._ancestors], [*map(list, self._children)]
        return twin

    def is_ancestor(self, ancestor: int, node: int) -> bool:
        return bool(self._ancestors[node] >> ancestor & 1)

    def gaining(self, cause: int, effect: int) -> set[int]:
        """Return the nodes that would gain ancestors from the arrow cause --> effect."""
        found, waiting, new = set(), [effect], self._ancestors[cause]
        while waiting:
            if (node := waiting.pop()) not in found and new & ~self._ancestors[node]:
                found.add(node)
                waiting += self._children[node]
        return found

    def add(self, cause: int, effect: int) -> None:
        if not self.is_ancestor(cause, effect):
            for node in self.gaining(cause, effect):
                self._ancestors[node] |= self._ancestors[cause]
            self._children[cause].append(effect)
