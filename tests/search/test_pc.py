import itertools
import time

import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc
from helpers import STRATEGIES, linear, pair, pairs, random_dag, with_oracle

import mgraph
from mgraph import Graph
from mgraph.graph.graph import read_causal_learn
from mgraph.search.candidates import Candidates
from mgraph.search.colliders import RULES


@pytest.mark.parametrize("rule", RULES)
def test_the_oracle_gives_the_true_cpdag(rng, rule):
    for _ in range(300 if rule == "max-p" else 50):
        dag = random_dag(rng, rng.integers(3, 10), rng.uniform(0.1, 0.6))
        result = with_oracle(dag, colliders=rule)
        assert result.graph == mgraph.cpdag(dag)
        assert not result.conflicts


@pytest.mark.parametrize(
    ("test", "columns", "missing"),
    [
        ("fisherz", "continuous", False),
        ("fisherz", "continuous", True),
        ("gsq", "discrete", False),
        ("chisq", "discrete", False),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_skeletons_equal_causal_learns(test, columns, missing, seed):
    simulation = mgraph.simulate(12, 2000, degree=2.5, columns=columns, seed=seed)
    data = simulation.data if missing else simulation.complete
    if columns == "discrete":
        data = data.apply(lambda column: pd.factorize(column)[0])
    peer = pc(data.to_numpy(float), 0.05, "mv_fisherz" if missing else test, show_progress=False)
    ours = mgraph.discover(data, test=test, alpha=0.05, missing="testwise" if missing else "auto")
    assert pairs(ours.graph) == {pair(a, b) for a, b, _ in read_causal_learn(peer, list(data))[0]}


@pytest.mark.parametrize("size", range(4))
def test_each_conditioning_set_is_offered_once(rng, size):
    neighbours = np.triu(rng.random((9, 9)) < 0.6, 1)
    edges, neighbours = (
        np.argwhere(neighbours).astype(np.int32, order="C"),
        neighbours | neighbours.T,
    )
    candidates = Candidates(edges, neighbours, rng.random((9, 9)), np.zeros((9, 9), bool), size)
    sides = np.arange(len(candidates.counts))
    offered = [
        q
        for a, b in [(0, 3), (3, 99)][: 1 + size]
        for q in candidates.questions(sides, a, b)[0].tolist()
    ]
    expected = {
        (x, y, *given)
        for x, y in edges.tolist()
        for near, far in [(x, y), (y, x)]
        for given in itertools.combinations(
            sorted({*np.flatnonzero(neighbours[near])} - {far}), size
        )
    }
    assert sorted((x, y, *sorted(given)) for x, y, *given in offered) == sorted(expected)


def test_each_edge_carries_its_weakest_test(rng):
    data = linear(rng, 400, a={}, b={"a": -0.6}, c={"b": 0.6})
    data.loc[::4, "c"] = np.nan
    edges = mgraph.discover(data, missing="testwise").edges
    assert edges[["source", "target", "sign"]].to_numpy().tolist() == [
        ["a", "b", -1],
        ["b", "c", 1],
    ]
    for edge in edges.itertuples():
        other = tuple({*"abc"} - {edge.source, edge.target})
        tests = {z: mgraph.ci_test(data, edge.source, edge.target, z) for z in [(), other]}
        assert edge.given == max(tests, key=lambda z: tests[z].p_value)
        assert edge.p_value == pytest.approx(tests[edge.given].p_value)
        assert edge.n == tests[edge.given].n


def scripted(p_values, columns, **options):
    """Discover with p-values looked up as {"xy|z": p}; any other question gets 0."""
    data = pd.DataFrame(
        np.random.default_rng(0).normal(size=(50, len(columns))), columns=[*columns]
    )
    name_of = {data[name][0]: name for name in columns}

    def test(x, y, given):
        ends, rest = (sorted(name_of[v] for v in part) for part in ([x[0], y[0]], given[0]))
        return p_values.get(f"{''.join(ends)}|{''.join(rest)}", 0)

    return mgraph.discover(data, test=test, **options)


@pytest.mark.parametrize(
    ("rule", "with_middle", "is_collider"),
    [
        ("sepset", 0.9, True),
        ("max-p", 0.9, False),
        ("max-p", 0.1, True),
        ("conservative", 0.1, False),
        ("conservative", 0.001, True),
        ("majority", 0.9, True),
    ],
)
def test_the_collider_rules_differ_as_described(rule, with_middle, is_collider):
    p_values = {"xy|": 0.3, "xy|z": 0.2, "xy|m": with_middle, "yz|": 0.5, "mz|x": 0.5}
    graph = scripted(p_values, "mxyz", colliders=rule).graph
    assert (graph.mark("y", "m") == "-->") == is_collider


def test_the_stronger_of_two_conflicting_colliders_wins():
    p_values = {"ac|": 0.2, "bd|": 0.8, "ad|": 0.5}
    result = scripted(p_values, "abcd")
    assert result.graph == Graph([("a", "b", "---"), ("b", "c"), ("d", "c")])
    assert len(result.conflicts) == 1
    assert "a --> b <-- c" in result.conflicts[0]


def test_an_untested_pair_takes_no_part_in_orientation(rng):
    data = linear(rng, 2000, x={}, y={}, w={"x": 1, "y": 1})
    data.loc[:999, "x"] = data.loc[1000:, "y"] = np.nan
    result = mgraph.discover(data)
    assert result.untested == [("x", "y")]
    assert result.graph == Graph([("x", "w", "---"), ("y", "w", "---")])


def test_a_test_that_answers_at_random_leaves_no_cycle(rng):
    data = pd.DataFrame(rng.normal(size=(30, 9)))
    conflicts = 0
    for rule in RULES * 5:
        result = mgraph.discover(data, test=lambda x, y, z: rng.random(), alpha=0.9, colliders=rule)
        assert len(result.graph.edges) == len(result.edges)  # A Graph refuses a cycle.
        conflicts += len(result.conflicts)
    assert conflicts


@pytest.mark.parametrize("missing", STRATEGIES)
@pytest.mark.parametrize("columns", ["continuous", "mixed"])
def test_order_units_and_threads_do_not_matter(rng, missing, columns):
    data = mgraph.simulate(14, 3000, mechanism="mnar", degree=3, columns=columns, seed=3).data
    before = data.copy()
    result = mgraph.discover(data, missing=missing, n_jobs=1)
    pd.testing.assert_frame_equal(data, before)
    threaded = mgraph.discover(data, missing=missing, n_jobs=3)
    pd.testing.assert_frame_equal(threaded.edges, result.edges, check_exact=True)

    other = data[rng.permutation(data.columns)]
    for name, kind in result.kinds.items():
        if kind == "continuous":
            other[name] = other[name] * 10.0 ** rng.integers(-6, 7)
    assert mgraph.discover(other, missing=missing).graph == result.graph
    if missing == "impute":  # Random draws follow the rows and the names.
        return
    assert (
        mgraph.discover(data.sample(frac=1, random_state=0), missing=missing).graph == result.graph
    )
    # New names change the order inside the engine too.
    names = dict(zip(data, rng.permutation(data.columns).tolist(), strict=True))
    renamed = mgraph.discover(data.rename(columns=names), missing=missing).graph
    assert renamed == Graph([(names[a], names[b], mark) for a, b, mark in result.graph.edges], data)


@pytest.fixture
def dense(rng):
    """One hidden factor behind every column: no set separates any pair."""
    return pd.DataFrame(rng.normal(size=(20_000, 1)) + 0.5 * rng.normal(size=(20_000, 24)))


def test_a_depth_limit_marks_the_result_as_partial(rng, dense):
    result = mgraph.discover(dense, max_depth=1)
    assert result.partial
    assert "PARTIAL" in result.summary()
    assert max(map(len, result.edges["given"])) == 1
    assert not mgraph.discover(linear(rng, 300, x={}, m={"x": 1}, y={"m": 1}), max_depth=1).partial


def test_a_time_limit_returns_what_was_found(dense):
    mgraph.discover(dense, max_depth=1)
    events = []
    result = mgraph.discover(dense, restarts=10**6, time_limit=0.5, progress=events.append)
    assert result.partial
    assert len(result.edges) + len(result.untested) > 200
    assert any("time_limit" in note for note in result.notes)
    assert all(0 < event.done <= event.total for event in events)


def test_pairs_that_time_ran_out_for_are_untested(dense):
    def slow(x, y, given):
        time.sleep(0.01)
        return 0.0

    result = mgraph.discover(dense[:100], test=slow, time_limit=0.3)
    assert result.untested
    assert len(result.edges) + len(result.untested) == 24 * 23 / 2
