"""What a search could not judge, and so what its graph must not be taken to say.

A pair with no edge usually means independence. That is not so if the pair could not be tested, or
if one of its columns was set aside. A learned graph carries this record, so that adjustment sets
and recoverability do not rest on such pairs.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mgraph.graph.indicators import Indicator, Node, in_order


@dataclass(frozen=True)
class Unjudged:
    """Most fields are as in `Result`. They are all empty for a graph that is written by hand."""

    untested: Collection[tuple[Node, Node]] = ()
    set_aside: Mapping[Node, str] = field(default_factory=dict)
    gates: Mapping[Node, list[str]] = field(default_factory=dict)
    #: Whether a triple may have been left with no collider, although one was not ruled out.
    has_ambiguous_triples: bool = False
    partial: bool = False
    #: The edges that show no arrow because a rival graph reverses it. They may be in colliders.
    doubtful: Collection[tuple[Node, Node]] = field(default=(), compare=False)

    @classmethod
    def in_result(cls, result: Any) -> "Unjudged":
        is_ambiguous = bool(
            result.options.get("colliders") in ("conservative", "majority")
            or result.conflicts
            or result.partial
            # A pair that the knowledge keeps apart may have no separating set.
            or result.knowledge.as_options().keys() - {"tiers", "required"}
        )
        notes = (note for note in result.notes if note.code == "doubtful-arrows")
        doubtful = [(a, b) for note in notes for a, b in note.figures["arrows"]]
        return cls(
            result.untested, result.set_aside, result.gates, is_ambiguous, result.partial, doubtful
        )

    def why_set_aside(self, name: Node) -> str:
        return f"{name} was set aside ({self.set_aside[name]}), so its edges are unknown"

    def touches(self, nodes: Iterable[Node]) -> bool:
        """Whether `nodes` hold a column that was set aside, or an untested pair."""
        names = _columns(nodes)
        return not names.isdisjoint(self.set_aside) or any(map(names.issuperset, self.untested))

    def obstacle(self, nodes: Iterable[Node], incomplete: Collection[Node]) -> str | None:
        """Say why the rows in which all of `nodes` are observed may not represent the others."""
        names = _columns(nodes)
        if names.isdisjoint(incomplete):
            return None
        for name in in_order(names):
            if name in self.gates:
                return f"{name} is never observed where {' or '.join(self.gates[name])}"
            # A complete constant has no edges to find.
            if name in self.set_aside and (
                name in incomplete or self.set_aside[name] != "constant"
            ):
                return self.why_set_aside(name)
        for a, b in sorted(map(in_order, filter(names.issuperset, self.untested)), key=str):
            if a in incomplete or b in incomplete:
                return f"the rows that hold both {a} and {b} were not enough to test them"
        return None


def _columns(nodes: Iterable[Node]) -> set[Node]:
    return {node.variable if isinstance(node, Indicator) else node for node in nodes}
