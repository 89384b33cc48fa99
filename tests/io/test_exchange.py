"""Graphs to and from DOT, GraphML, dagitty and Tetrad text."""

import itertools
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mgraph
from mgraph import Graph, MGraph, MGraphError
from mgraph.graph.graph import MARKS
from mgraph.io.graphs import SUFFIXES

READABLE = [suffix for suffix, format in SUFFIXES.items() if format != "dot"]
AWKWARD = ["<script>", 'a"b', "=1+1", "$x$", "소득", "two words", "a\\b", "end\\", 'q\\"q', "a;b,c",
           "new\nline", "cr\r", "graph", "node", "dag", "(p)", "[s]", "100%", "%41", "%20", "1.",
           "-->", "Graph Edges:", " padded ", "\x00", "a&lt;b"]  # fmt: skip
PAG = Graph(zip("abcdef", "bcdefg", MARKS, strict=True), nodes=["alone"])


def chain(names):
    return Graph(zip(names, names[1:], itertools.cycle(MARKS)), names)


@pytest.fixture
def written(tmp_path):
    def write(graph, suffix, **options):
        mgraph.write_graph(graph, tmp_path / f"g{suffix}", **options)
        return (tmp_path / f"g{suffix}").read_text("utf-8")

    return write


@pytest.fixture
def read(tmp_path):
    def read(text, suffix):
        (tmp_path / f"in{suffix}").write_bytes(text.encode())
        return mgraph.read_graph(tmp_path / f"in{suffix}")

    return read


@pytest.mark.parametrize("suffix", READABLE)
@pytest.mark.parametrize("graph", [PAG, chain(AWKWARD), Graph(nodes=AWKWARD), Graph()])
def test_marks_names_and_isolated_nodes_come_back(written, read, graph, suffix):
    back = read(written(graph, suffix), suffix)
    assert (back, back.nodes) == (graph, graph.nodes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text('aA20%"\\ \n;,()[]{}->@é\x85', min_size=1, max_size=5), unique=True))
def test_any_names_come_back(tmp_path_factory, names):
    for suffix in (".graphml", ".dagitty", ".txt"):
        path = tmp_path_factory.getbasetemp() / f"names{suffix}"
        mgraph.write_graph(chain(names), path)
        assert mgraph.read_graph(path) == chain(names)


@pytest.mark.parametrize("suffix", [".graphml", ".dagitty", ".txt"])
def test_latent_nodes_come_back_and_indicators_are_named(written, read, suffix):
    graph = MGraph([("u", "x"), ("u", "y")], latent=["u"])
    assert read(written(graph, suffix), suffix) == graph
    with_indicator = MGraph(missingness={"y": ["x"]})
    assert read(written(with_indicator, suffix), suffix).arrows == [("x", "R_y")]


def test_numbers_as_names_stay_numbers_only_in_graphml(written, read):
    graph = Graph([(0, 1), (1, "2")])
    assert read(written(graph, ".graphml"), ".graphml") == graph
    assert read(written(graph, ".txt"), ".txt").nodes == ["0", "1", "2"]


def test_dot_has_a_mark_at_each_end(written):
    lines = written(PAG, ".dot").splitlines()
    ends = ["none normal", "none none", "normal normal", "odot normal", "odot odot", "none odot"]
    for a, b, (tail, head) in zip("abcdef", "bcdefg", map(str.split, ends), strict=True):
        assert f'  "{a}" -> "{b}" [dir="both", arrowtail="{tail}", arrowhead="{head}"];' in lines
    assert '  "alone";' in lines


def test_dot_keeps_names_as_text(written):
    text = written(Graph(nodes=["<script>", 'a"b', "end\\", "a\nb", "&lt;", "소득"]), ".gv")
    assert [line.strip() for line in text.splitlines()[1:-1]] == [
        '"<script>";', r'"a\"b";', r'"end\\";', r'"a\nb";', '"&lt;" [label="&amp;lt;"];', '"소득";'
    ]  # fmt: skip


def test_edge_attributes_reach_dot_and_graphml(written):
    graph = Graph([("a", "b"), ("b", "c", "---")], nodes=["d"])
    table = pd.DataFrame(
        [
            ("b", "a", 0.8, None, ("<c>", "d"), 7),
            ("b", "c", 1, 1e-9, (), 9),
            ("a", "d", 0, 1, (), 1),
        ],
        columns=["source", "target", "stability", "p_value", "given", "n"],
    )
    dot = written(graph, ".dot", edge_attributes=table)
    assert '"a" -> "b" [stability="0.8", given="<c>; d", n="7", penwidth="2.5", dir' in dot
    peer = nx.parse_graphml(written(graph, ".graphml", edge_attributes=table))
    assert peer.edges["a", "b"] == {"mark": "-->", "stability": 0.8, "given": "<c>; d", "n": 7}
    assert peer.edges["c", "b"]["p_value"] == peer.edges["b", "c"]["p_value"] == 1e-9
    assert len(peer.edges) == 3


def test_graphml_holds_names_as_plain_xml_text(written):
    root = ElementTree.fromstring(written(Graph(nodes=AWKWARD[:10]), ".graphml"))
    assert [node.get("id") for node in root.findall(".//{*}node")] == AWKWARD[:10]


@pytest.mark.parametrize(
    ("edges", "kind", "lines"),
    [
        ([("a", "b")], "dag", ["a -> b"]),
        ([("a", "b", "---")], "pdag", ["a -- b"]),
        ([("a", "b", "<->")], "mag", ["a <-> b"]),
        ([("a", "b"), ("b", "c"), ("a", "c", "<->")], "dag", ["a <-> c"]),
        ([("a", "b", "---"), ("b", "c", "<->")], "pdag", ["b <-> c"]),
        (PAG.edges, "pag", ["d @-> e", "e @-@ f", "f --@ g"]),
    ],
)
def test_dagitty_names_the_kind_that_the_marks_need(written, edges, kind, lines):
    text = written(Graph(edges), ".dagitty").splitlines()
    assert text[0] == f"{kind} {{"
    assert set(lines) <= set(text)


@pytest.mark.parametrize("suffix", READABLE)
@pytest.mark.parametrize("kind", ["dag", "cpdag", "mag", "pag"])
def test_the_kind_comes_back(written, read, suffix, kind):
    edges = [("a", "b"), ("b", "c", "<->")]
    assert read(written(Graph(edges, kind=kind), suffix), suffix).kind == kind
    assert read(written(MGraph(edges, latent="a", kind=kind), suffix), suffix).graph.kind == kind


def test_a_stated_kind_that_the_marks_belie_is_dropped(read):
    assert read("dag { a @-> b }", ".dagitty").kind is None


def test_a_pag_with_no_circle_can_be_declared(written):
    assert written(Graph([("a", "b")]), ".dagitty", kind="pag").startswith("pag {")


@pytest.mark.parametrize("kind", ["dag", "pdag", "mag"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_pag_is_refused_not_flattened(tmp_path, suffix, kind):
    with pytest.raises(MGraphError, match=r"cannot hold the edge a o-> b.*kind='pag'"):
        mgraph.write_graph(Graph([("a", "b", "o->")]), tmp_path / f"g{suffix}", kind=kind)
    assert not list(tmp_path.iterdir())


def test_dagitty_as_its_editor_saves_it(read):
    graph = read(
        '\ufeffdag {\r\nbb="-3,-0.5,2,1.2"\r\n"Blood pressure" [outcome,pos="1.4,-1.6"]\r\n'
        'U [latent,pos="0,0"]\r\nlone [adjusted label="a ] -> {"]\r\nsmk.1 [exposure]\r\n'
        'U -> smk.1 [pos="-0.4,1.1"]\r\nsmk.1 -> "Blood pressure" [beta=-.3]\r\n}\r\n',
        ".dagitty",
    )
    edges = [("U", "smk.1"), ("smk.1", "Blood pressure")]
    assert graph == MGraph(edges, latent=["U"], nodes=["lone"])


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("dag{x<-m->y; x->y}", ["m --> x", "m --> y", "x --> y"]),
        ("dag G { {a b} -> {c d} -> e }", map(" --> ".join, ["ac", "ad", "bc", "bd", "ce", "de"])),
        ("pdag { a -> { b -- c } }", ["a --> b", "a --> c", "b --- c"]),
        ("PAG { a <-@ b @-- c --@ d @-@ e }", ["b o-> a", "c --o b", "c --o d", "d o-o e"]),
        ('digraph { graph [bb="0,0,1,1"] "a" + "b" <-> c [u] }', ["ab <-> c"]),
        ("dag -> mag", ["dag --> mag"]),
    ],
)
def test_dagitty_chains_and_groups(read, text, edges):
    assert read(text, ".dagitty") == Graph((a, b, mark) for a, mark, b in map(str.split, edges))


def test_tetrad_text_as_tetrad_reads_it(written):
    assert written(Graph([("a b", "소득", "o->")], ["=1+1", 'a"b']), ".txt") == (
        'Graph Nodes:\n=1+1;a"b;a%20b;소득\n\nGraph Edges:\n1. a%20b o-> 소득\n'
    )


def test_tetrad_text_with_properties_probabilities_and_attributes(read):
    text = """Graph Nodes:
my;my x;Y;(L);Z,50%25

Graph Edges:
1. Y --> my x [Y --> my x]:0.8000;[no edge]:0.2000;[edge]:0.8000 dd nl
2. L --> Y pd pl
3. Z ... Y [no edge]:0.9000
4. my x <-o Z

Graph Attributes:
BIC: 1.500000

Ambiguous triples (i.e. list of triples for which there is ambiguous data):
<my x, Y, L>
"""
    edges = [("Y", "my x"), ("L", "Y"), ("Z", "my x", "o->")]
    assert read(text, ".txt") == MGraph(edges, latent=["L"], nodes=["my", "50%25"])


def test_what_causal_learn_prints_is_tetrad_text(read):
    assert read(str(PAG.to_causal_learn()), ".txt") == PAG


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("dag { a -> b", ".dagitty", "ends too soon"),
        ("dag {\na -> -> b }", ".dagitty", "Line 2 has '->'"),
        ('dag { "a -> b }', ".dagitty", "Line 1 has"),
        ("dag { a } b", ".dagitty", "end of the file"),
        ("E 1 @0,1\n\nE D", ".dagitty", "such as 'dag {'"),
        ("dag { a -> b b <-> a }", ".dagitty", "latent node"),
        ("dag { a -> b -> c -> a }", ".dagitty", "cycle"),
        ("dag " + "{" * 2000, ".dagitty", "too deeply"),
        ("dag { a -> b }", ".txt", "format='dagitty'"),
        ("Graph Nodes:\nage;b\n\nGraph Edges:\n1. agee --> b", ".txt", "Did you mean 'age'"),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a -> b", ".txt", "not an edge"),
        ("<graphml>", ".graphml", "not valid GraphML"),
        ("digraph {}", ".dot", "only written"),
        ("", ".dagity", "Did you mean '.dagitty'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_the_cause(read, text, suffix, message):
    with pytest.raises(MGraphError, match=message):
        read(text, suffix)


def test_bad_arguments_are_refused(tmp_path, written):
    with pytest.raises(MGraphError, match="Cannot read"):
        mgraph.read_graph(tmp_path / "absent.txt")
    with pytest.raises(MGraphError, match="2 nodes are written '1'"):
        written(Graph([(1, "1")]), ".dot")
    with pytest.raises(MGraphError, match="name is empty"):
        written(Graph(nodes=[""]), ".txt")
    with pytest.raises(MGraphError, match=r"result\.graph"):
        written([("a", "b")], ".dot")
    with pytest.raises(MGraphError, match="`source` and `target`"):
        written(PAG, ".dot", edge_attributes={})
    assert written(PAG, ".out", format="dagitty").startswith("pag")
