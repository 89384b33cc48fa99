"""What a graph says of one effect, in terms of the columns that the table holds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph._runtime.notes import Note
from mgraph.api.effects.layouts import Layout
from mgraph.api.effects.sample import Sample
from mgraph.effects.identification import Possible, possible_effects
from mgraph.effects.recovery import Recovery, check_recovery, self_masking
from mgraph.graph.adjustment import kind_of, may_cause
from mgraph.graph.graph import Graph, Node
from mgraph.graph.indicators import Indicator, in_order
from mgraph.graph.missingness_graph import MGraph
from mgraph.result.result import Result

Source = Graph | MGraph | Result


class Question:
    def __init__(
        self, source: Source, kind: str, x: Name, y: Name, sample: Sample, layout: Layout
    ) -> None:
        self.source, self.x, self.y, self.sample, self.layout = source, x, y, sample, layout
        stated = source if isinstance(source, Graph) else source.graph
        check_known(
            "node", [x, y], [node for node in stated.nodes if not isinstance(node, Indicator)]
        )
        self.kind, self.graph = kind_of(stated, kind), layout.graph(stated)
        self.latent = source.latent if isinstance(source, MGraph) else []
        for name in {x, y}.intersection(self.latent):
            raise MGraphError(f"{name!r} is latent in the graph, so it has no values to analyse.")
        set_aside = sample.intake.set_aside
        #: A complete constant confounds nothing.
        self._constant = {name for name, why in set_aside.items() if why == "constant"}
        self.unmeasured = {
            node for node in self.graph.nodes if node not in layout.origins or node in self.latent
        }.difference(self._constant, sample.intake.recodings)

    @cached_property
    def effects(self) -> list[Possible]:
        """Sets that avoid the columns which hide themselves are preferred."""
        if isinstance(self.source, MGraph) and (masked := self_masking(self.source) - {self.x}):
            try:
                return self._effects(self.unmeasured | masked)
            except MGraphError:
                pass
        return self._effects(self.unmeasured)

    def _effects(self, unusable: set[Node]) -> list[Possible]:
        found = possible_effects(self.graph, self.x, self.y, self.kind, unusable, self._forbidden())
        usable = (Possible(*map(self._usable, (one.adjustment, one.parents))) for one in found)
        return list({one.adjustment: one for one in usable}.values())

    def _usable(self, nodes: tuple[Any, ...] | None) -> tuple[Node, ...] | None:
        if nodes is None:
            return None
        originals = {self.sample.intake.recodings.get(node, node) for node in nodes}
        if copy := next(iter(originals & {self.x, self.y}), None):
            raise MGraphError(f"A column to adjust for is a one-to-one recoding of {copy}.")
        return in_order(originals.intersection(self.layout.origins))

    def _forbidden(self) -> set[tuple[Node, Node]]:
        """The arrows that a result's knowledge rules out, between pairs that it did not test."""
        if not (isinstance(self.source, Result) and self.source.untested):
            return set()
        names = list(dict.fromkeys(name for pair in self.source.untested for name in pair))
        causes, effects = self.source.knowledge.constraints(names).forbidden.nonzero()
        return {(names[a], names[b]) for a, b in zip(causes, effects, strict=True)}

    def recovery(self) -> Recovery:
        """What the m-graph says of the laws that the possible effects need."""
        sets = [one.adjustment for one in self.effects if one.adjustment is not None]
        columns: Any = self.layout.incomplete
        lacking = (s for s in sets if not all(columns[n].is_complete for n in (self.x, self.y, *s)))
        each = [check_recovery(self._mgraph, self.x, self.y, names) for names in lacking]
        notes = [note for one in each for note in one.notes]
        return Recovery(all(one.trusts_imputed_exposure for one in each), notes[:1])

    @cached_property
    def _mgraph(self) -> MGraph:
        """Gates are left out of it, since the effect is about the rows where a column applies."""
        source, graph, monotone = self.source, self.graph, []
        if isinstance(source, Result) and not self.sample.long.is_lagged:
            source = source.mgraph
            graph = source.graph
        causes: dict[Any, Any] = self.layout.causes(self.sample.causes)
        causes |= {n.variable: [] for n in graph.nodes if isinstance(n, Indicator)}
        if isinstance(source, MGraph):
            monotone = source.monotone
        nodes = dict.fromkeys([*graph.nodes, *self.layout.origins])
        latent = [n for n in self.unmeasured if n not in causes and not isinstance(n, Indicator)]
        unjudged = replace(graph.unjudged, gates={})
        return MGraph(
            graph.edges, causes, latent, nodes, kind=self.kind, unjudged=unjudged, monotone=monotone
        )

    def notes(self) -> Iterator[Note]:
        x, y, graph = self.x, self.y, self.graph
        absent = self.unmeasured.difference(self.latent, graph.unjudged.set_aside, graph.selected)
        if names := [node for node in in_order(absent) if not isinstance(node, Indicator)]:
            text = (
                "These nodes have no usable column, so they count as unmeasured: "
                f"{', '.join(map(str, names))}."
            )
            yield Note("unmeasured-nodes", text, map(str, names))
        if graph.selected:
            text = (
                f"The effect is among the rows selected by {', '.join(map(str, graph.selected))}."
            )
            yield Note("selected-rows", text)
        if len(self.effects) > 1:
            text = (
                f"The graph leaves {len(self.effects)} effects of {x} on {y} possible, and the "
                "data cannot choose among them. Knowledge of what came first may."
            )
            yield Note("possible-effects", text, [x, y], count=len(self.effects))
        if all(one.adjustment is None for one in self.effects):
            yield Note("no-causal-path", f"No causal path leads from {x} to {y}.", [x, y])
            return
        for node in (x, y):
            for gate, condition in self.sample.gates_of(self.layout.origins[node][0]).items():
                text = f"{node} does not apply where {condition}, so the effect is about the rest."
                yield Note("gated-effect", text, [node, gate])
                if gate != x and gate in graph.nodes and may_cause(graph, x, gate, self.kind):
                    text = (
                        f"{x} may affect {gate}, which decides the rows where {node} applies. "
                        f"Those rows may then not be comparable. Look at the effect on {gate} too."
                    )
                    yield Note("gate-after-exposure", text, [x, gate], "warning")
