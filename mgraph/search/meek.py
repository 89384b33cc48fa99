"""Orienting a skeleton: arrows in order of evidence, then Meek's four rules (UAI 1995).

With a perfect test the order of orientation cannot matter. With a real one arrows conflict, so
each carries a strength, the stronger is placed first, and the loser is listed.
"""

import copy
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mgraph._runtime.deadline import in_time
from mgraph.graph.graph import Graph, Node, check_marks
from mgraph.search.orientation import Orientation, pairs_by_position

Nodes = tuple[int, ...]


class Pattern(Orientation):
    """A skeleton over the positions of `names`, as it is being oriented."""

    def __init__(
        self,
        names: Sequence[Node],
        pairs: Iterable[Sequence[int]],
        forbidden: Iterable[tuple[int, int]] = (),
        effects: np.ndarray | None = None,
    ) -> None:
        """`effects` holds the strength of each edge, which breaks ties between equal arrows."""
        super().__init__(names)
        self.effects = np.zeros((len(names), len(names))) if effects is None else effects
        self.forbidden = set(forbidden)
        self.undirected: list[set[int]] = [set() for _ in names]
        #: parents[b][a] is the strength of a --> b.
        self.parents: list[dict[int, float]] = [{} for _ in names]
        for a, b in pairs:
            self.undirected[a].add(b)
            self.undirected[b].add(a)

    def copy(self) -> "Pattern":
        """A twin that can be oriented on its own. It shares the verdicts on triples."""
        twin = copy.copy(self)
        twin.undirected = [*map(set, self.undirected)]
        twin.parents = [*map(dict, self.parents)]
        twin.conflicts, twin.reasons = [*self.conflicts], {**self.reasons}
        twin._ancestry = self._ancestry.copy()
        return twin

    def orient(
        self, causes: Sequence[int], effect: int, strength: float, reason: str, by: Nodes = ()
    ) -> None:
        """Point all of `causes` at `effect`. If any cannot be, point none and list the conflict."""
        for cause in causes:
            if obstacle := self._obstacle(cause, effect):
                wanted = " <-- ".join(
                    [f"{self.names[causes[0]]} --> {self.names[effect]}"]
                    + [str(self.names[other]) for other in causes[1:]]
                )
                self.conflicts.append(f"{wanted} ({reason}) was not applied: {obstacle}")
                return
        for cause in causes:
            self.undirected[cause].discard(effect)
            self.undirected[effect].discard(cause)
            self.parents[effect].setdefault(cause, strength)
            self._ancestry.add(cause, effect)
            self.reasons.setdefault((cause, effect), (reason, by or causes))

    def _obstacle(self, cause: int, effect: int) -> str | None:
        if (cause, effect) in self.forbidden:
            return f"the knowledge rules out {self.names[cause]} --> {self.names[effect]}"
        if effect in self.parents[cause]:
            return f"{self.names[effect]} --> {self.names[cause]} has stronger support"
        return "it would close a cycle" if self._ancestry.is_ancestor(effect, cause) else None

    def add_collider(self, a: int, middle: int, b: int, strength: float) -> None:
        self.orient([a, b], middle, strength, "a collider")

    def withdraw(self, cause: int, effect: int) -> None:
        """Take back an arrow, once all the rules have been applied."""
        del self.parents[effect][cause], self.reasons[cause, effect]
        self.undirected[cause].add(effect)
        self.undirected[effect].add(cause)

    def apply_meek_rules(self) -> None:
        """Orient every edge that the arrows force. A forced arrow is as strong as its premises."""
        tried: set[tuple[int, int]] = set()
        while True:
            forced = sorted(
                (-strength, number, -self.effects[a, b], a, b, by)
                for a, others in in_time(enumerate(self.undirected))
                for b in others
                if (a, b) not in tried
                for number, rule in enumerate((_rule_1, _rule_2, _rule_3, _rule_4), start=1)
                for strength, by in rule(self, a, b)
            )
            if not forced:
                return
            for weakness, number, _, a, b, by in in_time(forced):
                if (a, b) not in tried:
                    tried.add((a, b))
                    self.orient([a], b, -weakness, f"Meek's rule {number}", by)

    def edges(self) -> list[tuple[int, int, str]]:
        arrows = [(a, b, "-->") for b, parents in enumerate(self.parents) for a in parents]
        lines = [(a, b, "---") for a, others in enumerate(self.undirected) for b in others if a < b]
        return sorted(arrows + lines)


# Each rule yields every way in which it turns a --- b into a --> b: its strength, and its c and d.


def _rule_1(pattern: Pattern, a: int, b: int) -> Iterator[tuple[float, Nodes]]:
    """c --> a --- b: pointing back would make a collider at a."""
    for c, strength in pattern.parents[a].items():
        if (c, a, b) in pattern.non_colliders:
            yield strength, (c,)


def _rule_2(pattern: Pattern, a: int, b: int) -> Iterator[tuple[float, Nodes]]:
    """a --> c --> b: pointing back would close a cycle."""
    for c, strength in pattern.parents[b].items():
        if a in pattern.parents[c]:
            yield min(strength, pattern.parents[c][a]), (c,)


def _rule_3(pattern: Pattern, a: int, b: int) -> Iterator[tuple[float, Nodes]]:
    """a --- c --> b and a --- d --> b: pointing back would force the collider c --> a <-- d."""
    for c, d in itertools.combinations(pattern.undirected[a] & pattern.parents[b].keys(), 2):
        if (c, a, d) in pattern.non_colliders:
            yield min(pattern.parents[b][c], pattern.parents[b][d]), (c, d)


def _rule_4(pattern: Pattern, a: int, b: int) -> Iterator[tuple[float, Nodes]]:
    """a --- d --> c --> b: pointing back would force the collider d --> a <-- b."""
    for c, strength in pattern.parents[b].items():
        for d in pattern.undirected[a] & pattern.parents[c].keys():
            if (d, a, b) in pattern.non_colliders:
                yield min(strength, pattern.parents[c][d]), (c, d)


def cpdag(dag: Graph) -> Graph:
    """Return the Markov equivalence class of a DAG, which is what a perfect search would find.

    Parameters
    ----------
    dag : Graph
        A graph whose edges are all arrows.

    Returns
    -------
    Graph
        It has an arrow where every equivalent DAG agrees, and ``---`` elsewhere.
    """
    check_marks(dag, ["-->"], "cpdag needs a DAG")
    names = dag.nodes
    pattern = Pattern(names, pairs_by_position(dag))
    pattern.copy_triples(dag)
    pattern.apply_meek_rules()
    return Graph([(names[a], names[b], mark) for a, b, mark in pattern.edges()], names)
