"""How a table's columns become the nodes of a graph: as they are, or as a window of visits."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph._runtime.notes import Note
from mgraph.api.cohorts.levels import Levels
from mgraph.api.cohorts.long_columns import clustered_by
from mgraph.api.cohorts.window import Window, lagged_name
from mgraph.api.effects.sample import Sample
from mgraph.graph.graph import Graph
from mgraph.graph.knowledge import Knowledge
from mgraph.table.cohort import Cohort
from mgraph.table.column import Column

DRAWS_OF_LEVELS = 10


class Nodes(NamedTuple):
    """One completed table, by node."""

    columns: Mapping[Name, Column]
    #: What every set is adjusted for too, although the graph does not show it.
    nuisance: list[Column]
    #: The factor by which the true variance exceeds that of a fit which takes those as known.
    inflation: float
    notes: list[Note]


class Layout:
    """A table with a node for each column."""

    #: How often `nodes` must be called at least, if it draws at random.
    draws = 1

    def __init__(self, sample: Sample) -> None:
        self.design, self.incomplete = sample.design, sample.columns
        #: For each usable node, its column and how many visits back it lies.
        self.origins: dict[Name, tuple[Name, int]] = {name: (name, 0) for name in sample.columns}

    def graph(self, graph: Graph) -> Graph:
        """The graph over these nodes."""
        return graph

    def nodes(self, completed: Mapping[Name, Column], seed: int) -> Nodes:
        return Nodes(completed, [], 1.0, [])

    def causes(self, causes: Mapping[Name, Collection[Name]]) -> dict[Name, list[Name]]:
        """The causes of each node's missingness, from those of the columns."""
        return {name: list(own) for name, own in causes.items()}


class LaggedLayout(Layout):
    """A long table. The window reaches back far enough to hold the causes of the exposure too."""

    def __init__(self, sample: Sample, x: Name, y: Name, knowledge: Knowledge) -> None:
        assert sample.visits
        cohort = Cohort.of([*sample.columns.values()], sample.visits, knowledge.names)
        usual = Window(cohort, sample.long.lags, knowledge)
        self.static = [column.name for column in usual.baseline]
        check_known("exposure", [x], [*usual.origins, *self.static])
        check_known("outcome", [y], [*usual.origins, *(column.name for column in cohort.static)])
        if y not in usual.origins or usual.origins[y][1]:
            raise MGraphError(
                f"In a long table the outcome must change, and be that of the present visit. {y} "
                "is not. For an outcome that each subject has once, give one row for each subject."
            )
        self.x, self.depth = x, usual.origins.get(x, (x, 0))[1]
        try:
            self.window = window = Window(cohort, usual.lags + self.depth, knowledge)
        except MGraphError as error:
            raise MGraphError(f"The causes of {x} lie further back. {error}") from error
        self.origins = window.origins | {name: (name, 0) for name in self.static}
        shown = cohort.visits.only(window.places)
        own = sample.design and sample.design.on_rows(shown.rows)
        self.weights = own.weights if own else None
        self.design = clustered_by(shown.subjects, own)
        self.incomplete = self._by_node(window)
        self.draws = 1 if x in self.static or len(cohort.visits.sizes) == 1 else DRAWS_OF_LEVELS

    def graph(self, graph: Graph) -> Graph:
        """Repeat the present visit's edges at each visit back to the exposure's."""
        origins = self.window.origins
        past = [name for name, (_, lag) in origins.items() if lag]
        present, oldest = origins.keys() - past, [n for n in past if origins[n][1] > self.depth]
        edges = {frozenset(edge[:2]): tuple(edge) for edge in graph.edges}
        untested = [pair for pair in graph.unjudged.untested if present.intersection(pair)]
        untested += [pair for pair in graph.unjudged.untested if {*self.static}.issuperset(pair)]
        doubtful = list(graph.unjudged.doubtful)
        for lag in range(1, self.depth + 1):
            for a, b, mark in graph.edges:
                if present.intersection((a, b)) and (pair := self._earlier((a, b), lag)):
                    edges.setdefault(frozenset(pair), (*pair, mark))
            for pairs, own in [(untested, graph.unjudged.untested), (doubtful, doubtful[:])]:
                visit = (pair for pair in own if present.intersection(pair))
                pairs += filter(None, (self._earlier(pair, lag) for pair in visit))
        # What came before the window is unknown, so its oldest nodes may be joined in any way.
        for pair in itertools.product(self.static, oldest):
            edges.setdefault(frozenset(pair), pair)
        untested += itertools.combinations(oldest, 2)
        untested = [pair for pair in dict.fromkeys(untested) if frozenset(pair) not in edges]
        return Graph(
            edges.values(),
            [*graph.nodes, *self.origins],
            selected=graph.selected,
            adjusted=graph.adjusted,
            unjudged=replace(graph.unjudged, untested=untested, doubtful=doubtful),
        )

    def _earlier(self, names: Collection, lag: int) -> tuple:
        """The same nodes `lag` visits earlier, or nothing if any is not in the window."""
        origins = self.window.origins
        moved = [
            lagged_name(origins[n][0], origins[n][1] + lag) if n in origins else n for n in names
        ]
        return tuple(moved) if all(name in self.origins for name in moved) else ()

    def nodes(self, completed: Mapping[Name, Column], seed: int) -> Nodes:
        cohort = self.window.cohort
        # A clock stands as its value at the first visit, which the completed column is not.
        static = [c if c.name in cohort.clocks else completed.get(c.name, c) for c in cohort.static]
        varying = [completed.get(column.name, column) for column in cohort.varying]
        window = replace(self.window, cohort=replace(cohort, static=static, varying=varying))
        if self.x in self.static:  # The levels hold only what the static columns do not explain.
            return Nodes(self._by_node(window), [], 1.0, [])
        levels = Levels.of(window, self.weights, seed, False)
        nuisance = [
            Column(f"(level or trend {number})", "continuous", values)
            for number, values in enumerate(levels.nuisance.T[1:], start=1)
        ]
        # The search's design effect is r + 1 - 1/r, of which pooling supplies all but r.
        excess = levels.effects.get(self.x, 1.0) - 1
        inflation = (excess + np.sqrt(excess**2 + 4)) / 2
        return Nodes(self._by_node(window), nuisance, inflation, levels.notes)

    def _by_node(self, window: Window) -> dict[Name, Column]:
        columns = {c.name: c for c in (*window.cohort.static, *window.cohort.varying)}
        return {node: window.lagged(columns[n], lag) for node, (n, lag) in self.origins.items()}

    def causes(self, causes: Mapping[Name, Collection[Name]]) -> dict[Name, list[Name]]:
        return {
            node: [moved for cause in causes[name] for moved in self._earlier([cause], lag)]
            for node, (name, lag) in self.origins.items()
            if name in causes
        }
