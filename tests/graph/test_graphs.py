import itertools

import networkx as nx
import pytest
from helpers import random_dag, subsets

import mgraph
from mgraph import Graph, MGraph, MGraphError
from mgraph.graph.graph import MARKS

R = MGraph.indicator
COLLIDER = [("x", "w"), ("y", "w")]


def separated_by_paths(arrows, nodes, x, y, given):
    """The definition: every path has a given non-collider, or a collider that is not opened."""
    dag = nx.DiGraph(arrows)
    dag.add_nodes_from(nodes)

    def blocks(a, middle, b):
        if dag.has_edge(a, middle) and dag.has_edge(b, middle):
            return not ({middle} | nx.descendants(dag, middle)) & set(given)
        return middle in given

    paths = nx.all_simple_paths(dag.to_undirected(), x, y)
    return all(any(map(blocks, path, path[1:], path[2:])) for path in paths)


def random_mgraph(rng, size=6):
    dag = random_dag(rng, size, 0.35)
    missingness = {
        name: [cause for cause in dag.nodes if cause != name and rng.random() < 0.25]
        for name in dag.nodes
        if rng.random() < 0.6
    }
    return MGraph(dag.edges, missingness, nodes=dag.nodes)


def test_d_separation_agrees_with_enumerating_paths(rng):
    for _ in range(150):
        g = random_mgraph(rng, 5)
        for _ in range(15):
            x, y, *rest = (g.graph.nodes[i] for i in rng.permutation(len(g.graph.nodes)))
            given = [node for node in rest if rng.random() < 0.35]
            expected = separated_by_paths(g.graph.arrows, g.graph.nodes, x, y, given)
            assert g.is_d_separated(x, y, given) == expected


def test_a_cpdag_has_the_separations_of_its_dag(rng):
    for _ in range(40):
        g = random_mgraph(rng, 5)
        dag = Graph([edge for edge in g.graph.edges if edge.target in g.variables], g.variables)
        learned = MGraph(mgraph.cpdag(dag).edges, g.missingness, nodes=g.variables)
        for x, y in itertools.combinations(g.variables, 2):
            given = [node for node in g.graph.nodes if node not in (x, y) and rng.random() < 0.4]
            assert learned.is_d_separated(x, y, given) == g.is_d_separated(x, y, given)


def test_cpdag_is_what_all_equivalent_dags_share(rng):
    def colliders(arrows):
        joined = {frozenset(arrow) for arrow in arrows}
        return {
            (frozenset((a, c)), b)
            for (a, b), (c, d) in itertools.combinations(arrows, 2)
            if b == d and frozenset((a, c)) not in joined
        }

    for _ in range(60):
        dag = random_dag(rng, 5, 0.55)
        possible = set()
        for order in itertools.permutations(dag.nodes):
            arrows = [tuple(sorted(arrow, key=order.index)) for arrow in dag.arrows]
            if colliders(arrows) == colliders(dag.arrows):
                possible.update(arrows)
        expected = [(a, b, "---" if (b, a) in possible else "-->") for a, b in possible]
        assert mgraph.cpdag(dag) == Graph(expected, dag.nodes)


def test_spurious_edges_agree_with_trying_every_set(rng):
    seen = 0
    for _ in range(150):
        g = random_mgraph(rng)
        expected = []
        for x, y in itertools.combinations(g.variables, 2):
            separable = any(
                g.is_d_separated(x, y, [*z, *(R(v) for v in (x, y, *z) if v in g.missingness)])
                for z in subsets([v for v in g.variables if v not in (x, y)])
            )
            if not separable and not g.graph.is_adjacent(x, y):
                expected.append((x, y))
        assert g.spurious_edges() == expected
        seen += len(expected)
    assert seen > 50


@pytest.mark.parametrize(
    ("missingness", "latent", "mechanism"),
    [
        ({}, [], "MCAR"),
        ({"y": []}, [], "MCAR"),
        ({"y": ["w"]}, [], "MAR"),
        ({"y": ["w"], "w": []}, [], "MNAR"),
        ({"y": ["y"]}, [], "MNAR"),
        ({"y": ["x"]}, ["x"], "MNAR"),
        ({"y": ["noise"]}, ["noise"], "MCAR"),
    ],
)
def test_mechanism(missingness, latent, mechanism):
    assert MGraph(COLLIDER, missingness, latent).mechanism == mechanism


def test_broken_assumptions_name_their_nodes():
    assert MGraph(COLLIDER, {"y": ["w"], "w": ["x"]}).broken_assumptions() == []
    g = MGraph(
        [*COLLIDER, (R("y"), "z"), ("u", "x"), ("u", "y")], {"y": ["y"], "x": [R("y")]}, ["u"]
    )
    assert dict(g.broken_assumptions()) == {
        "indicators cause no variable": (R("y"), "z"),
        "indicators cause no indicator": (R("y"), R("x")),
        "no self-masking": ("y", R("y")),
        "no latent confounder": ("u", "x", "y"),
    }


def test_a_proxy_joins_a_variable_and_its_indicator():
    g = MGraph(missingness={"y": []})
    assert g.is_d_separated("y", g.indicator("y"))
    assert not g.is_d_separated("y", g.indicator("y"), [g.proxy("y")])


def test_a_column_named_like_an_indicator_is_another_node():
    g = MGraph([("R_y", "x")], {"y": []})
    assert g.is_d_separated("R_y", g.indicator("y"))
    with pytest.raises(MGraphError, match="both written 'R_y'"):
        g.to_causal_learn()


@pytest.mark.parametrize("mark", MARKS)
def test_every_mark_and_isolated_node_survives_exchange(mark):
    graph = Graph([("b", "a", mark), ("b", "c")], nodes=["a", "alone"])
    assert Graph.from_networkx(graph.to_networkx()) == graph
    assert Graph.from_causal_learn(graph.to_causal_learn()) == graph
    assert str(Graph([("a", "b", mark)]).to_causal_learn().get_graph_edges()[0]) in (
        f"a {mark} b",
        "b o-- a",
    )


def test_an_mgraph_survives_exchange():
    g = MGraph([*COLLIDER, ("u", "x")], {"y": ["w"], "x": []}, ["u"], nodes=["alone"])
    assert MGraph.from_networkx(g.to_networkx()) == g
    assert MGraph.from_causal_learn(g.to_causal_learn()) == g
    assert g.to_networkx().nodes[g.proxy("y")]["role"] == "proxy"


def test_plain_networkx_graphs_are_read():
    assert Graph.from_networkx(nx.DiGraph([(1, 2), (2, 3), (3, 2)])) == Graph(
        [(1, 2), (2, 3, "---")]
    )
    assert Graph.from_networkx(nx.Graph([(1, 2)])) == Graph([(1, 2, "---")])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph([("a", "b"), ("b", "c"), ("c", "a")]), "cycle"),
        (lambda: Graph([("a", "b"), ("b", "a")]), "two different edges"),
        (lambda: Graph([("a", "a")]), "itself"),
        (lambda: Graph([("a", "b", "->")]), "Unknown edge mark"),
        (lambda: Graph(["ab"]), "An edge is"),
        (lambda: MGraph(COLLIDER, latent=["ww"]), "Did you mean 'w'"),
        (lambda: MGraph(COLLIDER).is_d_separated("x", "y", [R("y")]), "Unknown node R_y"),
        (lambda: MGraph(COLLIDER).is_d_separated("x", "y", "x"), "more than one"),
        (lambda: MGraph([("a", "b", "o->")]).is_d_separated("a", "b"), "not defined"),
    ],
)
def test_bad_graphs_are_refused(build, message):
    with pytest.raises(MGraphError, match=message):
        build()


def test_a_pattern_that_no_dag_has_gets_a_warning():
    square = MGraph([(a, b, "---") for a, b in ["ab", "bc", "cd", "da"]])
    with pytest.warns(UserWarning, match="No DAG"):
        square.is_d_separated("a", "c", ["b", "d"])
