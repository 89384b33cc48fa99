"""What the figure shows of each edge, and its options, read back from what is drawn."""

import dataclasses
import itertools
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import linear, pair, pairs
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from test_plots import boxes, drawn_edges, labels, parts, random_pag
from typer.testing import CliRunner

import mgraph
from mgraph.cli import app


@pytest.fixture(scope="module")
def result():
    """The chain a --> b --> c --> d --> e, with made-up evidence."""
    data = linear(np.random.default_rng(0), 100, **{name: {} for name in "abcde"})
    data.attrs["labels"] = {"a": "Age in years", "b": "Score", "c": "Score"}
    edges = pd.DataFrame({"source": [*"abcd"], "target": [*"bcde"], "mark": "-->"}).assign(
        p_value=0.0, given=[()] * 4, n=100, sign=[1, -1, 0, 1], strength=[0.1, 0.6, 0.3, 0.9],
        stability=[1, 0.9, 0.3, 0.6], mark_stability=[0.33, 0.6, 0.3, 0.48],
    )  # fmt: skip
    return dataclasses.replace(mgraph.discover(data, search="pc"), edges=edges)


def edges_in(figure):
    return {"".join(sorted(edge[:2])) for edge in drawn_edges(figure)}


def test_each_quantity_reads_in_greyscale(result):
    figure = mgraph.plot_graph(result)
    lines, found = [edge[3] for edge in drawn_edges(figure)], parts(figure)
    assert np.argsort([line.get_linewidth() for line in lines]).tolist() == [0, 2, 1, 3]
    greys = [np.dot(to_rgb(line.get_edgecolor()), [0.3, 0.59, 0.11]) for line in lines]
    assert np.argsort(greys).tolist() == [0, 1, 3, 2]
    styles = [line.get_linestyle() for line in lines]
    assert styles[0] == styles[3] == "solid"
    assert styles[1][1][0] > 1 > styles[2][1][0]  # Dashes, and dots.
    # The surest edge has the least sure arrow, and the least sure edge has the surest.
    heads = [f"edge-{i}-{i + 1}-target" for i in range(4)]
    assert [found[head].get_facecolor()[0] < 1 for head in heads] == [False, False, True, True]
    assert [f"{head}-half" in found for head in heads] == [False, True, False, False]
    assert {"negative", "Strength", "Edge found in", "Arrow kept in"} < set(labels(figure))


def test_thresholds_and_focus_say_what_they_leave_out(result):
    figure = mgraph.plot_graph(result, threshold=0.6, min_strength=0.2)
    assert edges_in(figure) == {"bc", "de"}
    assert "2 edges found in under 60% of resamples or weaker than 0.2" in " ".join(labels(figure))
    plain = dataclasses.replace(result, edges=result.edges.iloc[:, :-2])
    assert edges_in(mgraph.plot_graph(plain, threshold=0.3)) == {"bc", "cd", "de"}
    figure = mgraph.plot_graph(result, focus="b", tiers=[["a"], ["b", "c"], ["e"]])
    assert (set(boxes(figure)), edges_in(figure)) == ({*"abc"}, {"ab", "bc"})
    assert "3 of 5 nodes" in " ".join(labels(figure))
    assert set(boxes(mgraph.plot_graph(result, focus="b", radius=3, threshold=0.5))) == {*"abc"}
    truth = mgraph.MGraph([("x", "w"), ("w", "z")], {"x": ["z"]})
    assert set(boxes(mgraph.plot_mgraph(truth, focus="x"))) == {"x", "w", "z", "R_x"}


def test_an_undirected_edge_keeps_its_evidence_in_any_focus(result):
    undirected = dataclasses.replace(result, edges=result.edges.assign(mark="---"))
    for focus, text in zip("abcd", ["+0.10", "−0.60", "0.30", "+0.90"], strict=True):
        assert text in labels(mgraph.plot_graph(undirected, focus=focus, edge_labels=True))


def test_labels(result):
    from_file = set(labels(mgraph.plot_graph(result, labels=True)))
    assert {"Age in years", "Score (b)", "Score (c)", "d"} < from_file
    own = mgraph.plot_graph(result, labels={"a": "$1\n<b>$", "gone": "x"}, edge_labels=True)
    assert {"$1", "<b>$", "+0.10", "−0.60", "0.30"} < set(labels(own))
    assert "90%" in labels(mgraph.plot_graph(result, edge_labels="stability", legend=False))


@pytest.mark.parametrize(("size", "edges", "width"), [(10, 16, 3.4), (30, 45, 7), (78, 390, 7)])
def test_a_figure_fits_a_journal(size, edges, width):
    figure = mgraph.plot_graph(random_pag(size, edges), figsize=(width, 9.5))
    assert figure.get_size_inches() == pytest.approx([width, 9.5])
    assert len(labels(figure)) > size
    assert min(text.get_fontsize() for text in figure.axes[0].texts) >= 6


def test_the_matrix_reads_back_as_the_graph():
    graph = random_pag(25, 120)
    found = parts(mgraph.plot_graph(graph))
    names = [found[f"node-{i}-label0"] for i in range(25)]
    names.sort(key=lambda text: text.get_position()[1])
    x, y = np.array([text.get_position() for text in names]).T
    read, order = set(), [text.get_text() for text in names]
    for gid, symbol in found.items():
        if gid and gid.startswith("edge") and gid.endswith("symbol"):
            across, down = symbol.get_path().vertices[:-1].mean(axis=0)
            above = np.flatnonzero(abs(x - across) < 3)[-1]
            ends = order[above], order[abs(y - 3 - down).argmin()]
            assert graph.mark(*ends) in ("-->", "o->", "--o", "<->", "o-o", "---")
            assert (symbol.get_facecolor()[0] < 1) == (graph.mark(*ends) == "-->")
            read.add(pair(*ends))
    assert read == pairs(graph)


def test_size_and_font(result, tmp_path):
    options = {"figsize": (3.4, None), "fontsize": 7, "fontfamily": "serif"}
    figure = mgraph.plot_graph(result, tmp_path / "graph.svg", **options)
    assert figure.get_figwidth() == pytest.approx(3.4)
    styles = [
        t.get("style") for t in ElementTree.parse(tmp_path / "graph.svg").findall(".//{*}text")
    ]
    assert len(styles) > 5
    assert all("7px" in style and "DejaVu Serif" in style for style in styles)
    with pytest.warns(UserWarning, match="labels were shrunk to"):
        labels(mgraph.plot_graph(result, figsize=(1, 1), fontsize=9))


def test_the_callers_axes_may_be_moved_afterwards(result, tmp_path):
    with matplotlib.rc_context({"font.size": 30}):
        figure = Figure(figsize=(9, 5))
        left, right = figure.subplots(1, 2)
        right.set(xticks=[], yticks=[])
        path, text = tmp_path / "panels.svg", {"a": "$x$"}
        assert mgraph.plot_graph(result, path, ax=left, fontsize=8, labels=text) is figure
        assert {text.get_fontsize() for text in left.texts} == {8}
        assert "$x$" in [one.text for one in ElementTree.parse(path).findall(".//{*}text")]
        left.set_position((0.1, 0.1, 0.2, 0.3))
        assert len(labels(figure)) == len(left.texts)
    for text in left.texts:
        assert all(left.bbox.padded(2).contains(*end) for end in text.get_window_extent().corners())


def test_the_command(result, tmp_path):
    saved = dataclasses.replace(result, edges=result.edges.iloc[:, :-2])
    saved.save(tmp_path / "result.json")
    typed = "--labels --label d=Dee --focus c,d --threshold 0.2 --figsize 3.4 --fontsize 8"
    out = tmp_path / "graph.svg"
    CliRunner().invoke(
        app, ["plot", str(tmp_path / "result.json"), "--out", str(out), *typed.split()]
    )
    svg = ElementTree.parse(out)
    assert svg.getroot().get("width") == "244.8pt"
    texts = {text.text for text in svg.findall(".//{*}text")}
    assert texts & {"Age in years", "Dee", "e"} == {"Dee", "e"}


def test_refusals(result):
    refused = {
        "from 0 to 1": {"threshold": 50},
        "Unknown column in focus": {"focus": "z"},
        "Unknown column in labels": {"labels": {"z": "Z"}},
        "Unknown font": {"fontfamily": "No Such Font"},
        "Unknown layout": {"layout": "spring"},
        "figsize is": {"figsize": 3},
        "not both": {"figsize": (3, 3), "ax": Figure().subplots()},
        "one matplotlib Axes": {"ax": Figure().subplots(2)},
        "no room for `edge_labels`": {"layout": "matrix", "edge_labels": True},
    }
    for message, options in refused.items():
        with pytest.raises(mgraph.MGraphError, match=message):
            mgraph.plot_graph(result, **options)
    for options in ({"threshold": 0.1}, {"labels": True}, {"edge_labels": True}):
        with pytest.raises(mgraph.MGraphError, match=r"needs a result|have no strength"):
            mgraph.plot_graph(result.graph, **options)
    circle = mgraph.Graph([(*ends, "o->") for ends in itertools.pairwise("abca")])
    with pytest.raises(mgraph.MGraphError, match="round a cycle"):
        mgraph.plot_graph(circle, layout="matrix")
