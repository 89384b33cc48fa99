"""From a table's columns to the nodes of the default search, and from its DAG back again.

A factor that was written as dummies is one node. A derived column has known parents, so it takes
no part in the search, though another column may afterwards take it in place of its parts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mgraph._runtime.notes import Note
from mgraph.families.nodes import Nodes
from mgraph.families.sampling import Sampling
from mgraph.families.scaling import scales_of
from mgraph.graph.knowledge import Constraints
from mgraph.imputation.graph_chain import Indicator
from mgraph.independence.questions import Ask, padded
from mgraph.missingness.strategies.protocol import Problem
from mgraph.report.wording import with_commas
from mgraph.stats.paths import descendants
from mgraph.table.column import Column
from mgraph.table.derived import as_factor, definitions, dummy_sets
from mgraph.table.false_order import has_false_order
from mgraph.table.scale import MOST_DUMMIES, Scale
from mgraph.table.wide_labels import with_few_contrasts

SPARSER = 0.8
"""A lone source with under this share of its derived column's cells gives up its place to it."""


@dataclass(frozen=True)
class Reduction:
    problem: Problem
    nodes: Nodes
    #: For each node, its column on the rows that the search uses, and the table's columns in it.
    columns: list[Column]
    members: list[tuple[int, ...]]
    #: The nodes that stay out of the search, each with the nodes that it follows from.
    derived: dict[int, tuple[int, ...]]
    constraints: Constraints
    notes: list[Note]

    @classmethod
    def of(cls, problem: Problem, constraints: Constraints) -> "Reduction":
        table, rows = problem.table, problem.table.sampled_rows
        sets = [one for one in dummy_sets(table) if _known_alike(constraints, one)]
        singles = [(j,) for j in range(len(table)) if not any(j in one for one in sets)]
        offered = {
            one: as_factor(table, one).on_rows(rows) if one[1:] else table.sampled_columns[one[0]]
            for one in sorted([*sets, *singles])
        }
        # A very rare condition can be constant on a sample of the rows.
        members = [
            one for one, column in offered.items() if column.profile.low < column.profile.high
        ]
        columns = [offered[one] for one in members]
        scales = scales_of(columns)
        coded = np.flatnonzero(has_false_order(columns, scales)).tolist()
        for j in coded:
            columns[j] = columns[j].but(kind="nominal")
            scales[j] = Scale.of(columns[j])

        firsts = [one[0] for one in members]
        applies = np.ones((len(firsts), len(scales[0].codes)), bool)
        for j, mask in enumerate(table.mask_of[firsts].tolist()):
            applies[j] = problem.causes.mechanisms[mask].applies[rows] if mask else True
        # A real dependence that may not be an edge would be routed through other columns. So a
        # pair that is forbidden both ways is searched like any other, and left out afterwards.
        forbidden = constraints.forbidden & ~constraints.ruled_out | constraints.later
        forbidden |= constraints.given
        own = np.ix_(firsts, firsts)
        known = Constraints(constraints.required[own], forbidden[own], constraints.later[own])
        notes = [*_notes(problem, sets, columns, coded)]
        derived = _derived(problem, columns, members, known)
        sampling = Sampling.of(table.sampled_design, scales) if table.sampled_design else None
        if sampling and sampling.between:
            text = "Columns were partly centred within clusters, as under random intercepts."
            notes.append(Note("within-clusters", text, between=sampling.between))
        return cls(
            problem,
            Nodes(with_few_contrasts(scales), applies, sampling),
            columns,
            members,
            derived,
            known,
            notes,
        )

    @property
    def node_of(self) -> np.ndarray:
        """The node of each of the table's columns, or -1 if it has none."""
        nodes = np.full(len(self.problem.table), -1)
        for node, members in enumerate(self.members):
            nodes[list(members)] = node
        return nodes

    @property
    def allowed(self) -> np.ndarray:
        """The pairs of nodes that the search may join."""
        is_searched = ~np.isin(range(len(self.nodes)), list(self.derived))
        return self.nodes.judgeable & np.outer(is_searched, is_searched)

    def indicators(self) -> Iterator[Indicator]:
        table, node_of = self.problem.table, self.node_of
        for mask, mechanism in self.problem.causes.mechanisms.items():
            causes = {*node_of[[*mechanism.causes, *mechanism.subgroup_causes]].tolist()} - {-1}
            while derived := causes & self.derived.keys():
                causes = (causes - derived).union(*map(self.derived.__getitem__, derived))
            values = np.where(mechanism.applies, ~table.masks[mask], np.nan)
            yield values[table.sampled_rows], sorted(causes)

    def with_derived(self, arrows: np.ndarray, ask: Ask, alpha: float) -> np.ndarray:
        """Add each derived node, and let it replace its parts wherever it does their work."""
        arrows = arrows.copy()
        for node, sources in self.derived.items():
            arrows[list(sources), node] = True
        for node, sources in self.derived.items():
            above = descendants(arrows.T, node)
            for child in np.flatnonzero(arrows[list(sources)].any(axis=0)).tolist():
                parents = np.flatnonzero(arrows[:, child]).tolist()
                parts = [j for j in parents if j in sources]
                others = [j for j in parents if j not in sources]
                is_bound = self.constraints.required[parts, child].any()
                is_bound |= self.constraints.forbidden[node, child]
                if child in self.derived or above[child] or is_bound:
                    continue
                questions = [[part, child, node, *others] for part in parts]
                # Of two that are as good, one part goes before a whole, and a whole before several.
                questions.append([node, child, *others, *(parts if len(parts) == 1 else [])])
                *of_parts, of_whole = ask(padded(questions))["p"]
                if min(of_parts) > alpha >= of_whole:
                    arrows[parts, child], arrows[node, child] = False, True
        return arrows

    def idle_dummies(self, arrows: np.ndarray, ask: Ask, alpha: float) -> np.ndarray:
        """Mark the pairs of columns in which a dummy adds nothing to the others of its factor.

        Where one level has no dummy, the columns may be no factor at all, as with being male and
        being pregnant. So each keeps only the edges that it needs, and the clearest always stays.
        """
        idle = np.zeros((len(self.problem.table),) * 2, bool)
        for parent, child in np.argwhere(arrows).tolist():
            others = [j for j in np.flatnonzero(arrows[:, child]).tolist() if j != parent]
            given = [column for j in others for column in self.members[j]]
            for node, end in ((parent, child), (child, parent)):
                dummies, (column, *more) = self.members[node], self.members[end]
                has_reference = 1 < len(dummies) < self.columns[node].level_count
                if has_reference and not more and child not in self.derived:
                    questions = [[j, column, *sorted({*dummies} - {j}), *given] for j in dummies]
                    p = ask(padded(questions))["p"]
                    idle[dummies, column] = (p > alpha) & (p > p.min())
        return idle | idle.T

    def by_column(self, by_node: np.ndarray) -> np.ndarray:
        """Spread a matrix about nodes over the table's columns."""
        return np.pad(by_node, (0, 1))[np.ix_(self.node_of, self.node_of)]


def _known_alike(constraints: Constraints, dummies: Sequence[int]) -> bool:
    """Whether the knowledge says the same of all these columns, and requires no edge of them."""
    forbidden = np.hstack([constraints.forbidden, constraints.forbidden.T])[list(dummies)]
    required = (constraints.required | constraints.required.T)[list(dummies)]
    return bool((forbidden == forbidden[0]).all()) and not required.any()


def _derived(
    problem: Problem, columns: list[Column], members: list[tuple[int, ...]], known: Constraints
) -> dict[int, tuple[int, ...]]:
    node_of = {one[0]: node for node, one in enumerate(members)}
    derived: dict[int, tuple[int, ...]] = {}
    graph = known.required.copy()
    for one in definitions(problem.table, problem.derivations):
        if not node_of.keys() >= {one.column, *one.sources}:
            continue
        node, sources = node_of[one.column], tuple(node_of[j] for j in one.sources)
        choices = [(node, sources)]
        if len(sources) == 1 and columns[sources[0]].count < SPARSER * columns[node].count:
            choices = [(sources[0], (node,))]
        # The knowledge may show that another member of the relation is the computed one.
        related = {node, *sources}
        for other in problem.derivations:
            if {node_of.get(j) for j in (other.column, *other.sources)} == related:
                choices.append((node_of[other.column], tuple(node_of[j] for j in other.sources)))
        for node, sources in choices:
            is_bound = known.forbidden[list(sources), node].any() or node in derived
            is_bound |= not {*np.flatnonzero(known.required[:, node])} <= {*sources}
            if not is_bound and not descendants(graph, node)[list(sources)].any():
                if not known.required[node].any():
                    derived[node] = sources
                    graph[list(sources), node] = True
                break
    return derived


def _notes(
    problem: Problem, sets: list[tuple[int, ...]], columns: list[Column], coded: list[int]
) -> Iterator[Note]:
    for dummies in sets:
        names = [problem.table.names[j] for j in dummies]
        text = f"These are dummies of one factor, so they share their edges: {with_commas(names)}."
        yield Note("dummy-set", text, names)
    if names := [columns[j].name for j in coded]:
        text = f"Taken as labels, since their numbers show no order: {with_commas(names)}."
        yield Note("false-order", text, names)
    if names := [
        c.name for c in columns if c.kind == "nominal" and c.level_count > MOST_DUMMIES + 1
    ]:
        text = f"All but the {MOST_DUMMIES} commonest levels count as one in {with_commas(names)}."
        yield Note("levels-merged", text, names)
    if (rows := len(columns[0].values)) < problem.table.rows:
        yield Note("rows-sampled", f"The search used {rows:,} of the rows.", rows=rows)
