"""Adjustment sets, against the exact regressions of linear Gaussian models."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from enumeration import (
    brute_force_pag,
    ends_of,
    equivalent_mags,
    graph_of,
    is_ancestral,
    is_collider,
)
from helpers import linear, random_dag, subsets

import mgraph
from mgraph import Graph, MGraph, MGraphError, adjustment_set, is_adjustment_set
from mgraph.graph.unjudged import Unjudged


def unbiased(rng, dag, observed):
    """Each (x, y, given) whose regression coefficient is the total effect, in a random model."""
    place = {node: index for index, node in enumerate(dag.nodes)}
    weights = np.zeros((len(place), len(place)))
    for a, b in dag.arrows:
        weights[place[b], place[a]] = rng.uniform(0.5, 1.5)
    effects = np.linalg.inv(np.eye(len(place)) - weights)
    covariance = effects * rng.uniform(0.5, 1.5, len(place)) @ effects.T
    found = set()
    for regressors in subsets(observed):
        at = [place[node] for node in regressors]
        slopes = np.linalg.solve(covariance[np.ix_(at, at)], covariance[at])
        for row, column in np.argwhere(abs(slopes - effects.T[at]) < 1e-10):
            x, y = regressors[row], dag.nodes[column]
            if y in observed and y not in regressors:
                found.add((x, y, frozenset(regressors) - {x}))
    return found


def dags_behind(mag):
    """A DAG with a latent for each <->, and those that can also confound one arrow unnoticed."""

    def confounded(pairs):
        return Graph([*mag.arrows, *((pair, end) for pair in pairs for end in pair)], mag.nodes)

    pairs = [edge[:2] for edge in mag.edges if edge.mark == "<->"]
    yield confounded(pairs)
    for arrow in mag.arrows:
        if mgraph.mag(dag := confounded([*pairs, arrow]), latent=[*pairs, arrow]) == mag:
            yield dag


def valid_in_all(rng, dags, observed):
    return set.intersection(*(unbiased(rng, dag, observed) for dag in dags))


def orientations(graph):
    """Every DAG that directs the --- edges."""
    lines = [edge[:2] for edge in graph.edges if edge.mark == "---"]
    for arrows in itertools.product(*([line, line[::-1]] for line in lines)):
        if is_ancestral(
            {p: e for a, b in [*graph.arrows, *arrows] for p, e in [((a, b), ">"), ((b, a), "-")]},
            graph.nodes,
        ):
            yield Graph([*graph.arrows, *arrows], graph.nodes)


def colliders(graph):
    ends = ends_of(graph)
    return {
        (a, middle, b)
        for (a, middle), (b, same) in itertools.permutations(ends, 2)
        if middle == same and (a, b) not in ends and is_collider(ends, a, middle, b)
    }


def shared_arrows(dags):
    edges = [
        (a, b, "-->" if all(dag.mark(a, b) == "-->" for dag in dags) else "---")
        for a, b in dags[0].arrows
    ]
    return Graph(edges, dags[0].nodes)


def random_mag(rng, size=5, most_edges=6):
    while True:
        dag = random_dag(rng, size + 2, 0.4)
        mag = mgraph.mag(dag, latent=dag.nodes[:2])
        if 3 < len(mag.edges) <= most_edges:
            return mag


def as_learned(graph, untested=(), search="pc", colliders="max-p"):
    result = SimpleNamespace(
        notes=[],
        partial=False,
        untested=untested,
        set_aside={},
        gates={},
        conflicts=[],
        knowledge=mgraph.Knowledge(),
        options={"colliders": colliders},
    )
    kind = "pag" if search == "fci" else None
    return Graph(graph.edges, graph.nodes, kind=kind, unjudged=Unjudged.in_result(result))


def check(rng, graph, valid, *, exact=True, **options):
    """Compare every pair with brute force. Unless `exact`, a valid set may be turned down."""
    nodes, answers = getattr(graph, "graph", graph).nodes, []
    for x, y in itertools.permutations(nodes, 2):
        others = [node for node in nodes if node not in (x, y)]
        exclude = [node for node in others if rng.random() < 0.2]
        allowed = subsets([node for node in others if node not in exclude])
        sizes = [len(given) for given in allowed if (x, y, frozenset(given)) in valid]
        found = adjustment_set(graph, x, y, exclude=exclude, **options)
        if exact:
            assert (len(found.columns) if found else None) == min(sizes, default=None), (
                graph,
                x,
                y,
            )
        if found:
            full = adjustment_set(graph, x, y, exclude=exclude, minimal=False, **options)
            for columns in (found.columns, full.columns):
                assert (x, y, frozenset(columns)) in valid, (graph, x, y)
                assert set(columns).isdisjoint(exclude)
        given = frozenset(node for node in others if rng.random() < 0.5)
        accepted, expected = (
            is_adjustment_set(graph, x, y, given, **options),
            (x, y, given) in valid,
        )
        assert accepted == expected if exact else accepted <= expected, (graph, x, y, given)
        answers.append(min(len(found.columns), 1) if found else None)
    return answers


def dag_case(rng, size=5):
    dag = random_dag(rng, size, 0.5)
    return check(rng, dag, unbiased(rng, dag, dag.nodes))


def cpdag_case(rng, size=5):
    """A CPDAG, half of the time with arrows from knowledge."""
    dag = random_dag(rng, size, 0.5)
    known = [arrow for arrow in dag.arrows if rng.random() < 0.3] if rng.random() < 0.5 else []
    members = [
        member
        for member in orientations(mgraph.cpdag(dag))
        if colliders(member) == colliders(dag) and set(known) <= set(member.arrows)
    ]
    return check(rng, shared_arrows(members), valid_in_all(rng, members, dag.nodes))


def mag_case(rng, size=5):
    mag = random_mag(rng, size, size + 3)
    return check(rng, mag, valid_in_all(rng, dags_behind(mag), mag.nodes), kind="mag")


def pag_case(rng, size=5):
    """Large classes are passed over: they are slow, and have few visible edges."""
    members = []
    while not 0 < len(members) <= 40:
        mag = random_mag(rng, size, size + 1)
        members = [m for m in equivalent_mags(mag) if all(e.mark != "---" for e in m.edges)]
    dags = (dag for member in members for dag in dags_behind(member))
    return check(rng, brute_force_pag(mag), valid_in_all(rng, dags, mag.nodes), kind="pag")


def unfinished_cpdag_case(rng, size=5):
    """Some arrows are lost, and some pairs untested. The true DAG must be allowed for."""
    dag = random_dag(rng, size, 0.5)
    untested = [pair for pair in itertools.combinations(dag.nodes, 2) if rng.random() < 0.05]
    edges = [
        (a, b, "-->" if rng.random() < 0.6 else "---")
        for a, b in dag.arrows
        if (a, b) not in untested
    ]
    graph = Graph(edges, dag.nodes)
    rule = "max-p" if colliders(dag) <= colliders(graph) else "conservative"
    result = as_learned(graph, untested, colliders=rule)
    return check(rng, result, unbiased(rng, dag, dag.nodes), exact=False)


def unfinished_pag_case(rng, size=5):
    """Any true marks, as tiers or a conflict leave them."""
    mag = random_mag(rng, size, size + 3)
    untested = [pair for pair in itertools.combinations(mag.nodes, 2) if rng.random() < 0.03]
    truth = ends_of(mag)
    ends = {
        (a, b): end if rng.random() < 0.7 else "o"
        for (a, b), end in truth.items()
        if (a, b) not in untested and (b, a) not in untested
    }
    ends |= {(a, b): "o" for (a, b), end in ends.items() if end == "-" and ends[b, a] == "o"}
    graph = graph_of(ends, mag.nodes)
    rule = "max-p" if colliders(mag) <= colliders(graph) else "conservative"
    result = as_learned(graph, untested, search="fci", colliders=rule)
    return check(rng, result, valid_in_all(rng, dags_behind(mag), mag.nodes), exact=False)


@pytest.mark.parametrize(
    ("case", "count"),
    [
        (dag_case, 10),
        (cpdag_case, 25),
        (mag_case, 20),
        (pag_case, 6),
        (unfinished_cpdag_case, 25),
        (unfinished_pag_case, 25),
    ],
)
def test_sets_give_the_true_effect_in_every_member(rng, case, count):
    answers = {answer for _ in range(count) for answer in case(rng)}
    assert answers == {None, 0, 1}  # No valid set, the empty set, and a larger one.


def test_no_valid_set_is_not_the_empty_set():
    nothing = adjustment_set(Graph([("x", "y")]), "x", "y")
    assert nothing and nothing.columns == [] and nothing.reason is None
    none = adjustment_set(Graph([("x", "y", "---")]), "x", "y")
    assert not none
    with pytest.raises(MGraphError, match="x --- y may point either way"):
        _ = none.columns
    assert adjustment_set(Graph([("x", "y"), (0, "x"), (0, "y")]), "x", "y").columns == [0]


@pytest.mark.parametrize(
    ("graph", "options", "reason"),
    [
        (Graph([("x", "y")]), {"kind": "mag"}, "x --> y is not visible"),
        (as_learned(Graph([("x", "y")]), search="fci"), {}, "x --> y is not visible"),
        (Graph([("x", "m", "o->"), ("m", "y")]), {}, "x o-> m --> y may be due to a hidden"),
        (Graph([("u", "x"), ("u", "y"), ("x", "y")]), {"exclude": "u"}, "block x <-- u --> y"),
        (Graph([("x", "y", "<->")]), {}, "the effect is zero"),
        (as_learned(Graph([], "xy"), [("x", "y")]), {}, "x -?- y joins a pair"),
        (as_learned(Graph([("u", "x"), ("x", "y")]), [("u", "y")]), {"exclude": "u"}, "u -?- y"),
        (Graph([("a", "b", "--o"), ("a", "x"), ("x", "y")]), {}, "a --o b shows selection"),
        (Graph([("a", "b", "---"), ("a", "x"), ("x", "y")]), {"kind": "pag"}, "selection bias"),
    ],
)
def test_a_refusal_gives_its_reason(graph, options, reason):
    assert reason in adjustment_set(graph, "x", "y", **options).reason


def test_an_edge_is_visible_through_colliders_that_are_parents():
    graph = Graph([("w", "c"), ("c", "x", "<->"), ("c", "y"), ("x", "y")])
    assert adjustment_set(graph, "x", "y").columns == ["c"]


def test_of_equal_sets_the_one_nearest_the_outcome_is_chosen():
    graph = Graph([("a", "x"), ("a", "b"), ("b", "c"), ("c", "y"), ("x", "y")])
    assert adjustment_set(graph, "x", "y").columns == ["c"]


def test_a_chordless_cycle_is_read_in_every_way():
    ring = [(a, b, "---") for a, b in ("ab", "bc", "cd", "da")]
    graph = Graph([*ring, *((a, "x") for a in "abcd"), ("x", "y"), ("c", "y")])
    assert adjustment_set(graph, "x", "y").columns == ["c"]
    assert "in doubt" in adjustment_set(graph, "x", "y", exclude="c").reason


@pytest.mark.parametrize("marks", [["-->"] * 5 + ["---"], ["-->"] * 5 + ["<->", "<-o", "o-o"]])
def test_large_improper_graphs_get_one_answer_in_any_order(rng, marks):
    dag = random_dag(rng, 80, 0.04)
    edges = [(a, b, str(rng.choice(marks))) for a, b in dag.arrows]
    graph, shuffled = Graph(edges, dag.nodes), Graph(edges[::-1], sorted(dag.nodes))
    answers = [adjustment_set(graph, x, y) for x, y in dag.arrows[::6]]
    assert any(answers) and not all(answers)
    for (x, y), found in zip(dag.arrows[::6], answers, strict=True):
        assert adjustment_set(shuffled, x, y) == found
        assert not found or is_adjustment_set(graph, x, y, found)


def test_selection_elsewhere_does_not_matter():
    graph = Graph([("a", "b", "---"), ("w", "x", "o->"), ("v", "x", "o->"), ("x", "y")])
    assert adjustment_set(graph, "x", "y").columns == []


def test_a_bidirected_edge_of_an_mgraph_is_a_latent_common_cause(rng):
    graph = MGraph([("z", "x"), ("z", "y"), ("x", "y"), ("z", "u", "<->")])
    assert adjustment_set(graph, "x", "y").columns == ["z"]
    assert is_adjustment_set(graph, "x", "y", ["z"])
    assert not adjustment_set(graph, "x", "y", kind="mag")
    for _ in range(30):
        dag = random_dag(rng, 5, 0.5)
        pairs = [p for p in itertools.combinations(dag.nodes, 2) if not dag.is_adjacent(*p)][::2]
        causes = [(pair, end) for pair in pairs for end in pair]
        valid = valid_in_all(rng, [Graph([*dag.edges, *causes], dag.nodes)], dag.nodes)
        check(rng, MGraph([*dag.edges, *((*p, "<->") for p in pairs)], nodes=dag.nodes), valid)


def test_a_confounded_fci_edge_is_refused_by_every_route(rng, tmp_path):
    data = linear(rng, 2000, u={}, x={"u": 1}, y={"x": 1, "u": 1}).drop(columns="u")
    result = mgraph.discover(data, search="fci", knowledge=mgraph.Knowledge(required=[("x", "y")]))
    routes = [result, result.graph, result.mgraph]
    routes.append(MGraph.from_networkx(result.mgraph.to_networkx()))
    for suffix in (".dagitty", ".graphml", ".tetrad"):
        result.save(tmp_path / f"saved{suffix}")
        mgraph.write_graph(result.mgraph, tmp_path / f"written{suffix}")
    routes += map(mgraph.read_graph, tmp_path.iterdir())
    for graph in routes:
        assert "not visible" in adjustment_set(graph, "x", "y").reason


def test_a_mag_knows_its_kind_and_equality_ignores_it():
    mag = mgraph.mag(Graph([("u", "x"), ("u", "y"), ("x", "y")]), latent="u")
    assert mag == Graph([("x", "y")])
    assert not adjustment_set(mag, "x", "y")
    with pytest.raises(MGraphError, match="cannot have the edge x o-> y"):
        Graph([("x", "y", "o->")], kind="mag")


def test_a_result_with_tiers(rng):
    data = linear(rng, 2000, age={}, x={"age": 0.8}, y={"age": 0.8, "x": 0.5}).assign(site=1)
    tiers = mgraph.Knowledge(tiers=[["age"], ["x"], ["y"]])
    result = mgraph.discover(data, search="pc", knowledge=tiers)
    assert adjustment_set(result, "x", "y").columns == ["age"]
    assert "set aside" in adjustment_set(result, "site", "y").reason


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("age", "yy"), {}, "Did you mean 'y'"),
        (("age", "age"), {}, "both the exposure and the outcome"),
        ((["age"], "y"), {}, "one exposure"),
        (("age", "y"), {"exclude": ["z"]}, "Unknown node 'z'"),
        (("age", "y"), {"kind": "dag"}, "cannot have the edge age --- y"),
        (("age", "y"), {"kind": "pdag"}, "Did you mean"),
        (("age", "y"), {"exlude": []}, "Did you mean 'exclude'"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(MGraphError, match=message):
        adjustment_set(Graph([("age", "y", "---")]), *arguments, **options)


@pytest.mark.parametrize("seed", range(15))
def test_selected_and_adjusted_nodes_act_as_if_conditioned_on(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, 6, 0.45)
    valid = unbiased(rng, dag, dag.nodes)
    for x, y, selected, adjusted in itertools.islice(
        itertools.permutations(dag.nodes, 4), 0, None, 5
    ):
        graph = Graph(dag.edges, dag.nodes, selected=[selected], adjusted=[adjusted])
        sets = [
            given for a, b, given in valid if (a, b) == (x, y) and {selected, adjusted} <= given
        ]
        found = adjustment_set(graph, x, y)
        assert bool(found) == bool(sets)
        if found:
            assert {selected, *found.columns} in sets
            assert len(found.columns) + 1 == min(map(len, sets))
