"""What a graph file says beside its edges is honoured: roles, names, and what was left open."""

import networkx as nx
import pandas as pd
import pytest

import mgraph
from mgraph import Graph, MGraph, MGraphError, adjustment_set, is_adjustment_set

READABLE = [".dagitty", ".txt", ".graphml"]


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".dagitty"):
        (tmp_path / f"in{suffix}").write_text(text, "utf-8")
        return mgraph.read_graph(tmp_path / f"in{suffix}")

    return read


@pytest.fixture
def reread(tmp_path):
    def reread(graph, suffix):
        mgraph.write_graph(graph, tmp_path / f"g{suffix}")
        return mgraph.read_graph(tmp_path / f"g{suffix}")

    return reread


@pytest.mark.parametrize(
    ("code", "columns"),
    [
        ("s [selected] x -> s <- b -> y", ["b"]),
        ("s [s] x <- a -> s <- b -> y", ["b"]),
        ("s [selected,latent] x -> s <- b -> y", ["b"]),
        ("s [selected] x -> s", []),
        ("s [selected] x <- s -> y", []),
        ("s [selected] y -> s", None),
        ("s [selected] x -> m -> y m -> s", None),
        ("s [selected] u [latent] x -> s <- u -> y", None),
        ("s [adjusted] x <- a -> s <- b -> y", ["b", "s"]),
        ("s [a]", ["s"]),
        ("s [adjusted] x -> s -> y", None),
        ("s [adjusted,latent] x <- s -> y", None),
    ],
)
def test_dagittys_selected_and_adjusted_nodes_are_honoured(read, code, columns):
    found = adjustment_set(read(f"dag {{ x -> y {code} }}"), "x", "y")
    assert (found.columns if found else None) == columns


def test_tetrads_selection_nodes_are_honoured(read):
    edges = "1. x --> y\n2. x --> s\n3. b --> s\n4. b --> y"
    graph = read(f"Graph Nodes:\nx;y;b;[s]\n\nGraph Edges:\n{edges}", ".txt")
    found = adjustment_set(graph, "x", "y")
    assert repr(found) == "Adjust for b. The effect is among the rows selected by s."
    assert not is_adjustment_set(graph, "x", "y", [])
    assert mgraph.mag(graph).mark("x", "b") == "---"


@pytest.mark.parametrize("suffix", READABLE)
def test_roles_come_back(reread, suffix):
    graph = MGraph([("u", "s"), ("a", "s")], latent="u", selected="s", adjusted="a")
    back = reread(graph, suffix)
    assert (back.latent, back.graph.selected) == (["u"], ["s"])
    assert back.graph.adjusted == ([] if suffix == ".txt" else ["a"])
    assert MGraph.from_networkx(graph.to_networkx()).graph.selected == ["s"]


def test_recoverability_does_not_ignore_selection():
    with pytest.raises(MGraphError, match="selection node"):
        MGraph([("y", "s")], {"y": []}, selected="s").recoverability("y")


def test_graphml_has_the_names_that_igraph_reads(tmp_path):
    mgraph.write_graph(Graph([("age", "blood pressure")]), tmp_path / "g.graphml")
    names = nx.get_node_attributes(nx.read_graphml(tmp_path / "g.graphml"), "name")
    assert list(names.values()) == ["age", "blood pressure"]


def test_graphml_from_igraph_keeps_its_names(read):
    peer = nx.DiGraph([("n0", "n1")])
    nx.set_node_attributes(peer, {"n0": "age", "n1": "sbp"}, "name")
    assert read("".join(nx.generate_graphml(peer)), ".graphml").arrows == [("age", "sbp")]


def test_a_pag_with_no_circle_is_known_by_what_its_program_says(read):
    tetrad = read("Graph Nodes:\nx;y\n\nGraph Edges:\n1. x --> y pd pl", ".txt")
    peer = Graph([("x", "y")]).to_causal_learn()
    peer.set_pag(True)
    assert not adjustment_set(tetrad, "x", "y")
    assert not adjustment_set(Graph.from_causal_learn(peer), "x", "y")


def test_tetrads_ambiguous_triples_may_be_colliders(read):
    edges = "1. x --> y\n2. a --> x\n3. a --- m\n4. b --- m\n5. b --> y"
    text = f"Graph Nodes:\nx;y;a;b;m\n\nGraph Edges:\n{edges}\n\nAmbiguous triples (i.e.):\n"
    assert is_adjustment_set(read(text, ".txt"), "x", "y", ["m"])
    assert not is_adjustment_set(read(text + "<a, m, b>", ".txt"), "x", "y", ["m"])


@pytest.fixture(scope="module")
def complete_and_partial():
    data = mgraph.simulate(6, mechanism="none", degree=3).data
    return [mgraph.discover(data, search="pc", max_depth=depth) for depth in (None, 0)]


@pytest.mark.parametrize("suffix", [".csv", ".dot", *READABLE])
def test_a_partial_result_is_marked_in_every_file(complete_and_partial, tmp_path, suffix):
    for result, is_partial in zip(complete_and_partial, (False, True), strict=True):
        result.save(path := tmp_path / f"result{suffix}")
        assert ("partial" in path.read_text("utf-8").lower()) == is_partial
        if suffix in READABLE:
            back = mgraph.read_graph(path)
            assert (back, back.unjudged.partial) == (result.graph, is_partial)


@pytest.mark.parametrize("suffix", READABLE)
def test_an_untested_pair_never_becomes_a_gap(rng, reread, suffix):
    data = pd.DataFrame(rng.normal(size=(400, 3)), columns=["x, first", "y", "constant"])
    data.iloc[:200, 0] = data.iloc[200:, 1] = None
    result = mgraph.discover(data.assign(constant=1), search="pc", missing="testwise")
    assert not result.mgraph.is_d_separated("x, first", "y")
    for graph in (result.graph, reread(result.graph, suffix)):
        assert "could not be tested" in adjustment_set(graph, "x, first", "y").reason
        assert "set aside (constant)" in adjustment_set(graph, "constant", "y").reason
