"""The figures, checked by the geometry of what matplotlib really draws."""

import dataclasses
import itertools
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import hide, linear
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from matplotlib.text import Text
from matplotlib.transforms import Bbox

import mgraph
from mgraph.graph.graph import MARKS
from mgraph.report.plots import lettering
from mgraph.report.roc_plot import plot_roc

ODD_NAMES = ["<script>", 'a"b', "=1+1", "$x$", "소득", 7]


def random_pag(size, edges):
    rng = np.random.default_rng(size + edges)
    names = [f"v{i}" + "w" * rng.integers(12) for i in rng.permutation(size)]
    pairs = list(itertools.combinations(names, 2))
    chosen = rng.permutation(len(pairs))[:edges]
    return mgraph.Graph([(*pairs[i], MARKS[i % 6]) for i in chosen], names)


def parts(figure):
    return {artist.get_gid(): artist for artist in figure.axes[0].get_children()}


def boxes(figure):
    """Each node's outline, by the text in it."""
    found = parts(figure)
    return {
        found[f"{gid}-label0"].get_text(): artist.get_bbox()
        for gid, artist in found.items()
        if gid and gid.startswith("node") and "label" not in gid
    }


def drawn_edges(figure):
    """(source, target, mark, line), read from where each line ends and what stands there."""
    found, outlines = parts(figure), boxes(figure)
    for gid, line in found.items():
        if gid and gid.startswith("edge") and gid.endswith("line"):
            ends = line.get_path().vertices[[0, -1]]
            nodes = [min(outlines, key=lambda n: distance(outlines[n], end)) for end in ends]
            symbols = ["-", "-"]
            for side in ("source", "target"):
                if mark := found.get(gid.replace("line", side)):
                    point = mark.center if isinstance(mark, Circle) else mark.get_xy()[0]
                    end = int(np.argmin(np.linalg.norm(ends - point, axis=1)))
                    symbols[end] = "<>"[end] if isinstance(mark, Polygon) else "o"
                    # For an arrowhead this is its tip, so the head points at the node.
                    assert distance(outlines[nodes[end]], point) < 4
            yield *nodes, "-".join(symbols), line


def distance(box, point):
    return np.linalg.norm(point - np.clip(point, box.min, box.max))


def assert_apart(extents):
    for index, extent in enumerate(extents):
        assert not extent.count_overlaps(extents[:index])


def labels(figure):
    """Draw, check that the labels are apart and on the page, and return them."""
    shown = {}

    class Recorder:
        def __getattr__(self, name):
            return getattr(renderer, name)

        def draw_text(self, *args, mtext, **kwargs):
            shown[mtext] = mtext.get_window_extent(renderer).padded(-0.5)

    renderer = FigureCanvasAgg(figure).get_renderer()
    with lettering.without_glyph_warnings():
        figure.draw(Recorder())
    assert_apart(list(shown.values()))
    assert all(figure.bbox.contains(*end) for box in shown.values() for end in box.get_points())
    return [text.get_text() for text in shown]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    table = linear(rng, 400, a={}, b={"a": 1}, c={"b": 1}, d={"c": 1}, e={"d": 1}, f={})
    table["d"] = np.where(table["d"] > 0, "$high$", "low")
    for name in "cdef":
        table[name] = hide(rng, table[name], table["a"] < -0.5)
    return table.set_axis(ODD_NAMES, axis=1)


@pytest.fixture(scope="module")
def result(data):
    return mgraph.discover(data, search="pc", imputer="chained", m=2)


@pytest.mark.parametrize(
    ("size", "edges", "tiered"), [(5, 9, False), (25, 15, True), (25, 62, True), (80, 70, False)]
)
def test_the_drawing_reads_back_as_the_graph(size, edges, tiered):
    graph = random_pag(size, edges)
    tiers = [graph.nodes[:5], graph.nodes[5:12], graph.nodes[14:]] if tiered else None
    figure = mgraph.plot_graph(graph, tiers=tiers, layout="layers")
    outlines, drawn = boxes(figure), list(drawn_edges(figure))
    assert mgraph.Graph([edge[:3] for edge in drawn], outlines) == graph
    assert set(labels(figure)) > set(graph.nodes)

    marks = [
        artist.get_patch_transform().transform_path(artist.get_path()).get_extents()
        for artist in parts(figure).values()
        if isinstance(artist, Circle | Polygon)
    ]
    assert_apart([*outlines.values(), *marks])
    along = np.linspace(0, 1, 20)
    points = np.vstack([c(along) for *_, line in drawn for c, _ in line.get_path().iter_bezier()])
    assert not any(box.padded(-0.1).count_contains(points) for box in outlines.values())
    for earlier, later in itertools.pairwise(tiers or ()):
        assert max(outlines[n].ymax for n in earlier) < min(outlines[n].ymin for n in later)
    if not tiered:
        assert all(outlines[a].ymax < outlines[b].ymin for a, b in graph.arrows)


def test_tiers_come_from_the_knowledge_or_the_caller(result):
    known = dataclasses.replace(result, knowledge=mgraph.Knowledge([ODD_NAMES[:2], [7]]))
    assert {"Tier 1", "Tier 2", "No tier"} < set(labels(mgraph.plot_graph(known)))
    assert "Tier 1" not in labels(mgraph.plot_graph(known, tiers=None))
    assert "Baseline" in labels(mgraph.plot_graph(known, tiers={"Baseline": ODD_NAMES}))
    with pytest.raises(mgraph.MGraphError, match="Did you mean '=1"):
        mgraph.plot_graph(result, tiers=[["=1+2"]])


def test_the_mgraph_has_its_indicators():
    figure = mgraph.plot_mgraph(mgraph.MGraph([("x", "w")], {"x": ["w"], "y": []}))
    assert {edge[:3] for edge in drawn_edges(figure)} == {("x", "w", "-->"), ("w", "R_x", "-->")}
    assert set(boxes(figure)) == {"x", "w", "y", "R_x", "R_y"}


def test_patterns_agree_with_pandas(data, result):
    figure = mgraph.plot_patterns(data)
    texts, counts = labels(figure), data.isna().value_counts()
    assert texts[: len(counts)] == [str(count) for count in counts]
    names = [text for text in texts[len(counts) :] if text in map(str, ODD_NAMES)]
    orange = figure.axes[0].patches[0].get_path()
    grid = {
        tuple(orange.contains_point((13 * x + 6, 13 * y + 6)) for y in range(len(names))): count
        for x, count in enumerate(counts)
    }
    assert grid == data.rename(columns=str)[names].isna().value_counts().to_dict()
    assert labels(mgraph.plot_patterns(result)) == texts


def test_imputations_agree_with_pandas(data, result):
    tables = mgraph.impute(data, imputer="chained", m=2)
    figure = mgraph.plot_imputations(tables, data=data, columns="$x$")
    assert {"$x$", "$high$", "low"} < set(labels(figure))
    (axes,) = figure.axes
    observed = data["$x$"].value_counts(normalize=True).sort_index()
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(list(observed), abs=1e-4)
    filled = [
        t["$x$"][data["$x$"].isna()].value_counts(normalize=True).sort_index() for t in tables
    ]
    assert axes.lines[0].get_xdata() == pytest.approx(np.ravel(filled), abs=1e-4)
    assert {"=1+1", "$x$", "소득", "7"} < set(labels(mgraph.plot_imputations(result)))


def test_names_stay_text(tmp_path):
    long = [f"{'a_long_question_' * 20}{ending}" for ending in (1, 2)]
    names = [*ODD_NAMES, "bell\a", *long]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        figure = mgraph.plot_graph(mgraph.Graph(itertools.pairwise(names)), tmp_path / "g.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "g.svg").findall(".//{*}text")]
    assert {*map(str, ODD_NAMES), r"bell\x07"} < set(texts) == set(labels(figure))
    assert {text[-2:] for text in texts} > {"_1", "_2"}
    found, to_page = parts(figure), figure.axes[0].transData
    for text in figure.findobj(lambda a: isinstance(a, Text) and "label" in (a.get_gid() or "")):
        outline = Bbox(to_page.transform(found[text.get_gid().rpartition("-")[0]].get_bbox()))
        with lettering.without_glyph_warnings():
            assert all(outline.contains(*end) for end in text.get_window_extent().get_points())


def test_fonts_fall_back_or_warn_once(tmp_path, monkeypatch):
    # matplotlib ships STIX, which has this letter. Its default font does not.
    graph = mgraph.Graph([("\N{SCRIPT SMALL G}", "b")])
    with warnings.catch_warnings(action="error"):
        assert len(mgraph.plot_graph(graph, tmp_path / "g.png").lettering.families) == 2
        monkeypatch.setattr(lettering, "_installed_fonts", list)
        mgraph.plot_graph(graph, tmp_path / "g.svg")
    with pytest.warns(UserWarning, match="No installed font has \N{SCRIPT SMALL G}") as caught:
        mgraph.plot_graph(graph, tmp_path / "g.png")
    assert len(caught) == 1


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?"), ("pdf", b"%P")])
def test_files_do_not_depend_on_the_time_or_the_order(tmp_path, monkeypatch, suffix, start):
    graph, path = random_pag(5, 6), tmp_path / f"graph.{suffix}"
    mgraph.plot_graph(graph, path)
    first = path.read_bytes()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    mgraph.plot_graph(mgraph.Graph(graph.edges[::-1], graph.nodes[::-1]), path)
    assert first.startswith(start)
    assert path.read_bytes() == first
    assert list(tmp_path.iterdir()) == [path]


def test_a_figure_shows_itself_and_leaves_matplotlib_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    before = matplotlib.rcParams.copy()
    figure = mgraph.plot_graph(mgraph.Graph([("a", "b")]))
    assert isinstance(figure, Figure)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    assert dict.__eq__(matplotlib.rcParams, before)


def test_refusals(data, result, tmp_path):
    chain = [(i, i + 1) for i in range(199)]
    refused = {
        "limits are 200 and 400": lambda: mgraph.plot_graph(mgraph.Graph(nodes=range(201))),
        "too deep": lambda: mgraph.plot_graph(
            mgraph.Graph(chain + [(i, i + 99) for i in range(99)])
        ),
        "no node": lambda: mgraph.plot_graph(mgraph.Graph()),
        "not a DataFrame": lambda: mgraph.plot_graph(data),
        "Unknown suffix": lambda: mgraph.plot_graph(result, tmp_path / "graph.jpg"),
        "Cannot write": lambda: mgraph.plot_graph(result, tmp_path / "no" / "graph.svg"),
        "No value is missing": lambda: mgraph.plot_patterns(data.dropna()),
        "no imputed values": lambda: mgraph.plot_imputations(
            dataclasses.replace(result, imputed={})
        ),
        "with `data=`": lambda: mgraph.plot_imputations([data]),
        "rows and columns": lambda: mgraph.plot_imputations([pd.DataFrame({"z": [1]})], data=data),
    }
    for message, call in refused.items():
        with pytest.raises(mgraph.MGraphError, match=message):
            call()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["roc", "roc.docx"])
def test_an_roc_plot_refuses_an_unknown_suffix(tmp_path, name):
    curves = {("forest", "y"): pd.DataFrame({"false": [0, 1], "true": [0, 1]})}
    with pytest.raises(mgraph.MGraphError, match="Unknown suffix"):
        plot_roc(curves, tmp_path / name)
    assert not list(tmp_path.iterdir())
