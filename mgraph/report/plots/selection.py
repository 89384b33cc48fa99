"""The part of a graph that is drawn. Whatever is left out, the legend says so."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mgraph._runtime.errors import MGraphError, as_list, check_known, check_whole
from mgraph.graph.graph import Edge, Graph, Node
from mgraph.report.plots.lettering import label
from mgraph.report.plots.strokes import Pen
from mgraph.report.wording import counted, listed
from mgraph.result.result import Result

MOST_NAMED = 3


def pens_of(result: Result) -> dict[Edge, Pen]:
    """What each edge of a result shows."""
    pens = {}
    for row in result.edges.to_dict("records"):
        found, alike = (
            float(row.get(n) or 0) if n in row else math.nan
            for n in ("stability", "mark_stability")
        )
        # Only resamples that had the edge can speak of its arrow. With none, nothing supports it.
        agreement = round(alike / found, 9) if found else 0.0
        pens[frozenset((row["source"], row["target"]))] = Pen(
            row["sign"], row["strength"], found, agreement
        )
    return {edge: pens[frozenset(edge[:2])] for edge in result.graph.edges}


@dataclass(frozen=True)
class Selection:
    graph: Graph
    focus: Sequence[Node] = ()
    remarks: Sequence[str] = ()

    def above(
        self, pens: Mapping[Edge, Pen], threshold: float | None, min_strength: float | None
    ) -> "Selection":
        """Keep the edges that reach the limits. An edge with no value of its own stays."""
        is_resampled = any(pen.stability >= 0 for pen in pens.values())
        limits: dict[str, float] = {}
        for option, measure, limit in (
            ("threshold", "stability" if is_resampled else "strength", threshold),
            ("min_strength", "strength", min_strength),
        ):
            if limit is None:
                continue
            if not isinstance(limit, numbers.Real) or not 0 <= float(limit) <= 1:
                raise MGraphError(f"{option} must be a number from 0 to 1, not {limit!r}.")
            if self.graph.edges and not any(getattr(p, measure) >= 0 for p in pens.values()):
                raise MGraphError(f"{option} needs a result whose edges have strengths.")
            limits[measure] = max(limit, limits.get(measure, 0))
        edges = self.graph.edges
        kept = [e for e in edges if not any(getattr(pens[e], m) < limits[m] for m in limits)]
        if len(kept) == len(edges):
            return self
        formats = {
            "stability": "found in under {:.0%} of resamples",
            "strength": "weaker than {:g}",
        }
        why = " or ".join(formats[measure].format(limit) for measure, limit in limits.items())
        remark = f"Not drawn: {counted(len(edges) - len(kept), 'edge')} {why}."
        return Selection(Graph(kept, self.graph.nodes), remarks=[remark])

    def around(self, focus: Any, radius: int, texts: Mapping[Node, str]) -> "Selection":
        """Keep the nodes within `radius` edges of the focus, and every edge among them."""
        check_whole("radius", radius, 0)
        if focus is None:
            return self
        graph, focus = self.graph, as_list(focus)
        check_known("column in focus:", focus, graph.nodes)
        nodes = set(focus)
        for _ in range(min(radius, len(graph.nodes))):
            nodes = nodes.union(*map(graph.neighbours, nodes))
        part = Graph([edge for edge in graph.edges if nodes.issuperset(edge[:2])], nodes)
        if len(nodes) == len(graph.nodes) or not nodes:
            return Selection(part, focus, self.remarks)
        names = [label(texts.get(node, node), 24, 1) for node in focus]
        centre = listed(names) if len(names) <= MOST_NAMED else f"{len(names)} chosen ones"
        near = f" and those within {counted(radius, 'edge')}" * bool(radius)
        remark = f"Shown: {len(nodes):,} of {len(graph.nodes):,} nodes, {centre}{near}."
        return Selection(part, focus, [*self.remarks, remark])
