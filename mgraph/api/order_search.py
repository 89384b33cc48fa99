"""The default search: from a table, through imputation and BOSS, to a pattern with its evidence."""

from typing import Any, cast

import numpy as np
from scipy import special

from mgraph._runtime.deadline import deadline, seconds_left, should_hurry
from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note
from mgraph.api.findings import Searched
from mgraph.api.gaps import tests_given_parents
from mgraph.api.plan import Plan
from mgraph.api.reduction import Reduction
from mgraph.families.evidence import ObservedTest
from mgraph.families.penalty import edge_penalty
from mgraph.graph.knowledge import Constraints
from mgraph.imputation.diagnostics import SHOWN, Comparison, compare
from mgraph.independence.questions import Ask, padded, untestable
from mgraph.independence.registry import MIXED
from mgraph.missingness import alternation
from mgraph.missingness.learning import Learned, Learner
from mgraph.missingness.straightening import straightened
from mgraph.missingness.strategies.deletion import testwise
from mgraph.missingness.strategies.pooling import MultipleImputation
from mgraph.missingness.strategies.protocol import Problem
from mgraph.search import pc
from mgraph.search.boss import DEFAULT_RESTARTS
from mgraph.search.classes import add_colliders
from mgraph.search.outcome import Outcome
from mgraph.search.skeleton import Skeleton
from mgraph.table.limits import check_model_size

ALPHA = 0.01
"""The level at which the data dispute a required edge."""
STAGE, MAX_SETS = "required edges", 50


def search_by_score(plan: Plan, problem: Problem, constraints: Constraints) -> Searched:
    """Impute, search for the best order, and say how sure each edge and arrow is."""
    reduction = Reduction.of(problem, constraints)
    nodes, notes = reduction.nodes, [*reduction.notes]
    strategy = cast(MultipleImputation, plan.strategy)  # The plan gives BOSS no other.
    check_model_size(
        int(nodes.curves.sum()), len(nodes), nodes.rows, strategy.m * bool(nodes.holes)
    )
    is_shifted = bool(strategy.imputer and hasattr(strategy.imputer.imputer, "shift"))
    learner = Learner(
        nodes, reduction.constraints, reduction.allowed, plan.restarts, plan.seed, is_shifted
    )
    draws, draft = [nodes.as_observed()], Learned.empty(len(nodes))
    options: dict[str, Any] = {}
    if strategy.imputer and nodes.holes:
        draws = _by_plugin(strategy, reduction, notes)
        learner = straightened(learner, draws)
        draft = learner.draft(draws, draft)
        options = {"m": len(draws)}
    elif nodes.holes:
        draws, learner, draft = alternation.alternate(learner, reduction.indicators(), strategy.m)
        notes.append(Note("imputer-assumptions", f"The imputer assumes: {alternation.ASSUMPTIONS}"))
        options = {"imputer": alternation.NAME, "m": len(draws)}
    else:
        learner = straightened(learner, draws)
    test = ObservedTest(learner.nodes, draws[-1])
    learned = learner.final(draws, draft, learner.test_on(draws) if is_shifted else test)

    arrows = reduction.with_derived(learned.arrows, test, special.chdtrc(1, edge_penalty(nodes)))
    outcome = _outcome(reduction, arrows, learned.doubtful, test, constraints, notes)
    is_by_tables = learned.is_tabular[learned.arrows.any(axis=0)]
    score = "multinomial" if is_by_tables.any() and is_by_tables.all() else "Gaussian copula"
    options |= {"score": score, "restarts": plan.restarts or DEFAULT_RESTARTS}
    gaps = tests_given_parents(reduction, arrows, test)
    return Searched(outcome, options, _comparisons(reduction, draws), notes, gaps)


def _by_plugin(
    strategy: MultipleImputation, reduction: Reduction, notes: list[Note]
) -> list[np.ndarray]:
    """The tables of an imputer that the user chose, as codes."""
    table, nodes, draws = reduction.problem.table, reduction.nodes, []
    rows = np.arange(table.rows)[table.sampled_rows]
    places = {j: np.cumsum(~table.columns[j].observed) - 1 for j in table.incomplete.tolist()}
    with deadline(seconds_left() / 2):
        for cells in strategy.draws(table, reduction.problem.causes, notes):
            codes = nodes.as_observed()
            for node, holes in nodes.holes.items():
                drawn = [cells[j][places[j][rows[holes]]] for j in reduction.members[node]]
                if len(drawn) > 1:  # A factor's level is its first high dummy, if it has one.
                    highs = [table.columns[j].profile.high for j in reduction.members[node]]
                    drawn = [
                        np.vstack([np.equal(drawn, np.c_[highs]), np.ones(len(holes))]).argmax(0)
                    ]
                codes[node, holes] = nodes.scales[node].encode(drawn[0])
            draws.append(codes)
    return draws


def _comparisons(reduction: Reduction, draws: list[np.ndarray]) -> dict[Name, Comparison]:
    nodes = reduction.nodes
    return {
        reduction.columns[j].name: compare(
            reduction.columns[j],
            [nodes.scales[j].values[codes[j, rows]] for codes in draws[:SHOWN]],
        )
        for j, rows in nodes.holes.items()
        if j not in reduction.derived and len(reduction.members[j]) == 1
    }


def _outcome(
    reduction: Reduction,
    by_node: np.ndarray,
    doubtful: np.ndarray,
    test: ObservedTest,
    constraints: Constraints,
    notes: list[Note],
) -> Outcome:
    """The class of the DAG over the table's own columns, less the arrows that are in doubt."""
    table, node_of = reduction.problem.table, reduction.node_of
    is_one_factor = np.triu(reduction.by_column(np.eye(len(by_node), dtype=bool)), 1)
    arrows = reduction.by_column(by_node) | is_one_factor | constraints.required
    scored, ruled_out = arrows | arrows.T, constraints.ruled_out
    untested = ~reduction.by_column(reduction.nodes.judgeable) & ~scored & ~ruled_out
    apart = ~scored & ~untested  # An untested pair is not a found gap, so it shields its triples.
    scored &= ~reduction.idle_dummies(by_node, testwise(table, MIXED), ALPHA)
    skeleton = pc.complete_skeleton(constraints, ALPHA, 32, None)
    pairs = skeleton.evidence.pairs
    at_pairs = pairs[:, 0], pairs[:, 1]
    skeleton.remove(np.flatnonzero(~scored[at_pairs]))
    # Deleting rows can tie two columns together, so a required edge is judged on the imputed ones.
    on_all_rows = _about_columns(reduction, ObservedTest(test.nodes, test.codes, True))
    skeleton.search(on_all_rows, STAGE, np.flatnonzero(skeleton.required), MAX_SETS)
    _record_evidence(
        skeleton, arrows & scored & ~ruled_out, _about_columns(reduction, test), node_of
    )

    edges = pairs[(scored & ~ruled_out)[at_pairs]]
    pattern = pc.known_pattern(table.names, edges, constraints, skeleton.strength)
    computed = np.zeros_like(by_node)
    for node, sources in reduction.derived.items():
        computed[list(sources), node] = True
    for source, column in np.argwhere(reduction.by_column(computed) & ~ruled_out).tolist():
        pattern.orient([source], column, np.inf, "a derived column")
    add_colliders(pattern, arrows, apart)
    doubted = np.argwhere(reduction.by_column(doubtful) & ~constraints.forbidden.T).tolist()
    if in_doubt := [(a, b) for a, b in doubted if a in pattern.parents[b]]:
        for a, b in in_doubt:
            pattern.withdraw(a, b)
        names = [[table.names[a], table.names[b]] for a, b in in_doubt]
        text = (
            f"{len(names)} of the edges show no arrow, since a graph that scores almost as well "
            "reverses them."
        )
        columns = dict.fromkeys(name for pair in names for name in pair)
        notes.append(Note("doubtful-arrows", text, columns, arrows=names))
    pattern.conflicts += [
        f"{table.names[a]} --- {table.names[b]} is forbidden, but the data support it"
        for a, b in pairs[(scored & ruled_out)[at_pairs]]
    ]
    return Outcome(pattern, skeleton, np.flatnonzero(untested[at_pairs]), np.empty(0, int), {})


def _about_columns(reduction: Reduction, test: Ask) -> Ask:
    """Ask about the table's columns, though `test` knows only nodes."""
    node_of, directly = np.append(reduction.node_of, -1), testwise(reduction.problem.table, MIXED)

    def ask(questions: np.ndarray) -> np.ndarray:
        asked, answers = node_of[questions], untestable(len(questions))
        given = asked[:, 2:]
        given[(given == asked[:, :1]) | (given == asked[:, 1:2])] = -1
        is_apart = (asked[:, 0] != asked[:, 1]) & (asked[:, :2] >= 0).all(axis=1)
        answers[is_apart] = test(asked[is_apart])
        if not is_apart.all():  # These are dummies of one factor.
            answers[~is_apart] = directly(np.ascontiguousarray(questions[~is_apart, :2]))
        return answers

    return ask


def _record_evidence(skeleton: Skeleton, arrows: np.ndarray, ask: Ask, node_of: np.ndarray) -> None:
    """Test each edge given its child's other parents."""
    questions = [
        [
            a,
            b,
            *(
                z
                for z in np.flatnonzero(arrows[:, b]).tolist()
                if node_of[z] not in node_of[[a, b]]
            ),
        ]
        for a, b in np.argwhere(arrows).tolist()
    ]
    for start in range(0, len(questions), skeleton.batch):
        if should_hurry(1.0):
            break
        batch = padded(questions[start : start + skeleton.batch])
        skeleton.evidence.record(
            skeleton.pair_at[batch[:, 0], batch[:, 1]].astype(int), batch, ask(batch)
        )
    skeleton.set_strength()
