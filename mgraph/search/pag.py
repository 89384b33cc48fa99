"""A partial ancestral graph as it is being oriented.

An arrowhead at b on an edge from a says that b is no cause of a, nor of being in the sample. A
tail says that it is a cause of one of them. A circle leaves the question open.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mgraph.graph.graph import MARKS, Node, reverse
from mgraph.search.orientation import Orientation

ARROW, TAIL, CIRCLE = ">", "-", "o"
CYCLE = "it would close a cycle, or put an arrowhead at an ancestor"


class Change(NamedTuple):
    """Put `mark` at b, on the edge from a."""

    a: int
    b: int
    mark: str


class Pag(Orientation):
    def __init__(self, names: Sequence[Node], pairs: Iterable[Sequence[int]]) -> None:
        super().__init__(names)
        #: ends[a][b] is the mark at b on the edge between a and b.
        self.ends: list[dict[int, str]] = [{} for _ in names]
        #: The evidence for each mark that is not a circle.
        self.strength: dict[tuple[int, int], float] = {}
        #: Whether x, middle, y collide on a path that discriminates the middle; None if unknown.
        self.collides: Callable[[int, int, int], bool | None] = lambda x, middle, y: None
        for a, b in pairs:
            self.ends[a][b] = self.ends[b][a] = CIRCLE

    def add_collider(self, a: int, middle: int, b: int, strength: float) -> None:
        changes = [Change(a, middle, ARROW), Change(b, middle, ARROW)]
        self.orient(changes, strength, "a collider", by=(a, b))

    def is_parent(self, a: int, b: int) -> bool:
        return self.ends[a].get(b) == ARROW and self.ends[b][a] == TAIL

    def may_point(self, a: int, b: int) -> bool:
        """Whether the edge could still turn out to be a --> b."""
        return self.ends[b][a] != ARROW and self.ends[a][b] != TAIL

    def mark(self, a: int, b: int) -> str:
        return f"{reverse(self.ends[b][a])}-{self.ends[a][b]}"

    def orient(
        self,
        changes: Sequence[Change],
        strength: float,
        reason: str,
        is_stated: bool = False,
        by: Sequence[int] = (),
    ) -> None:
        """Make all of `changes`. If any cannot be made, make none and list the conflict.

        What the user has stated holds even if it puts an arrowhead at an ancestor.
        """
        before = [self.ends[a][b] for a, b, _ in changes]
        held = self._spell(
            [new for new, old in zip(changes, before, strict=True) if old not in (CIRCLE, new.mark)]
        )
        for a, b, mark in changes:
            self.ends[a][b] = mark
        ends = [end for a, b, _ in changes for end in ((a, b), (b, a))]
        if held or (not is_stated and any(self._denies_ancestry(*end) for end in ends)):
            obstacle = f"{held} has stronger support" if held else CYCLE
            self.conflicts.append(f"{self._spell(changes)} ({reason}) was not applied: {obstacle}")
            for (a, b, _), old in zip(changes, before, strict=True):
                self.ends[a][b] = old
            return
        for a, b, _ in changes:
            self.strength.setdefault((a, b), strength)
            self.reasons.setdefault((a, b), (reason, by))
        for a, b in ends:
            if self.is_parent(a, b):
                self._ancestry.add(a, b)

    def _spell(self, changes: Sequence[Change]) -> str:
        edges = {frozenset((a, b)): (a, b) for a, b, _ in reversed(changes)}
        return " and ".join(
            f"{self.names[a]} {self.mark(a, b)} {self.names[b]}" for a, b in edges.values()
        )

    def _denies_ancestry(self, a: int, b: int) -> bool:
        """Whether this edge would leave an arrowhead at an ancestor of its edge's other end."""
        is_ancestor = self._ancestry.is_ancestor
        if self.ends[a][b] == ARROW and is_ancestor(b, a):
            return True
        return self.is_parent(a, b) and any(
            mark == ARROW and is_ancestor(other, a)
            for below in self._ancestry.gaining(a, b)
            for other, mark in self.ends[below].items()
        )

    def edges(self) -> list[tuple[int, int, str]]:
        marked = ((a, b, self.mark(a, b)) for a, ends in enumerate(self.ends) for b in ends)
        return sorted((a, b, m) for a, b, m in marked if m in MARKS and (m != reverse(m) or a < b))
