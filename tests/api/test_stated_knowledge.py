"""Exogenous columns, pairs with no edge and tiers with none inside, from every way in."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import linear, pair, pairs
from typer.testing import CliRunner

import mgraph
from mgraph import Knowledge, MGraphError
from mgraph.cli import app
from mgraph.report.methods import methods_paragraph

SEARCHES = ["boss", "pc", "fci"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    return linear(rng, 800, z={}, m={"z": 1}, a={"m": 1}, b={"a": 1}, c={"b": 1})


@pytest.mark.parametrize("search", SEARCHES)
def test_an_exogenous_column_directs_its_chain(data, search):
    found = mgraph.discover(data, search=search, knowledge=Knowledge(exogenous="z"))
    assert set(found.graph.arrows) == set(itertools.pairwise("zmabc"))
    assert "z is exogenous" in found.why("z", "m")


@pytest.mark.parametrize("search", SEARCHES)
def test_knowledge_holds_against_the_data(data, search, tmp_path):
    knowledge = Knowledge(
        [["z", "m"], ["a", "b", "c"]], exogenous=["a"], no_edge=[("c", "b")], forbidden_within=[0]
    )
    found = mgraph.discover(data, search=search, knowledge=knowledge)
    assert not pairs(found.graph) & {pair("z", "m"), pair("b", "c"), pair("m", "a")}
    assert found.graph.mark("a", "b") == "-->"
    assert not mgraph.violated_knowledge(found.graph, knowledge)
    broken = mgraph.Graph([("z", "m", "---"), ("b", "c"), ("a", "b", "<->")])
    assert len(mgraph.violated_knowledge(broken, knowledge)) == 3
    assert "1 exogenous variable, 1 pair with no edge and 1 tier with" in methods_paragraph(found)
    found.save(tmp_path / "result.json")
    assert mgraph.load(tmp_path / "result.json").knowledge == knowledge


def test_the_matrix_agrees_with_the_objections(rng):
    names = list("abcdefg")
    for _ in range(50):
        a, b, c, d, e, f, g = rng.permutation(names).tolist()
        knowledge = Knowledge(
            [[a, b, c], [d, e]], [(a, b)], [(g, d)],
            exogenous=[f, d], no_edge=[(g, a)], forbidden_within=True,
        )  # fmt: skip
        forbidden = knowledge.constraints(names).forbidden
        for (i, x), (j, y) in itertools.permutations(enumerate(names), 2):
            assert forbidden[i, j] == bool(knowledge.objection(x, y) or (x, y) == (b, a))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b")], "exogenous": ["b"]}, "required, but b is exogenous"),
        ({"required": [("a", "b")], "no_edge": [("b", "a")]}, "may have no edge"),
        ({"tiers": [["a"]], "forbidden_within": [1]}, "positions from 0 among the 1 tiers"),
        ({"no_edge": ["a", "b"]}, "pairs of columns"),
        ({"exogenous": [["a"]]}, "names of columns"),
        ({"exogeneous": ["a"]}, "Did you mean 'exogenous'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(MGraphError, match=message):
        Knowledge(**options)


def test_a_study_file_and_the_command_line_add_up(data, tmp_path):
    data.to_csv(tmp_path / "table.csv", index=False)
    (study := tmp_path / "study.toml").write_text(
        'file = "table.csv"\ntiers = [["z", "m"]]\nexogenous = ["z*", "c"]\n'
        'no_edge = [["a", "b"], ["a", "c"]]\nforbidden_within = [0]'
    )
    typed = "--columns z,m,a,b --exogenous m --no-edge z,b --required a,b --forbidden-within z,a"
    out = str(tmp_path / "result.json")
    CliRunner().invoke(app, ["discover", str(study), *typed.split(), "--out", out])
    assert mgraph.load(out).knowledge == Knowledge(
        [["z", "m"]], [("a", "b")],
        exogenous=["z", "m"], no_edge=[("z", "b")], forbidden_within=[0, ["z", "a"]],
    )  # fmt: skip


def test_a_tetrad_file_can_say_the_same(tmp_path):
    text = "/knowledge\naddtemporal\n1* a b\nforbiddirect\n* z\nb c\nc b"
    (tmp_path / "knowledge.txt").write_text(text)
    read = mgraph.read_knowledge(tmp_path / "knowledge.txt", columns=list("abcz"))
    stated = Knowledge([["a", "b"]], exogenous="z", no_edge=[("b", "c")], forbidden_within=0)
    assert (read.constraints("abcz").forbidden == stated.constraints("abcz").forbidden).all()


@pytest.mark.parametrize("search", ["boss", "pc"])
def test_a_long_table(rng, search):
    x, y = rng.normal(size=(2, 400))
    for t in range(1, 400):
        x[t] += 0.5 * x[t - 1]
        y[t] += 0.6 * x[t] - 0.8 * x[t - 1]
    table = pd.DataFrame({"t": range(400), "x": x, "y": y})

    def discover(**options):
        return mgraph.discover(table, time="t", search=search, knowledge=Knowledge(**options))

    own_past, lagged = pair("x(t-1)", "x"), pair("x(t-1)", "y")
    within = discover(forbidden_within=["x", "y"])
    assert pairs(within.graph) & {own_past, lagged, pair("x", "y")} == {own_past, lagged}
    assert not pairs(discover(no_edge=[("y", "x")]).graph) & {lagged, pair("x", "y")}
    assert {("x(t-1)", "x"), ("x", "y")} <= set(discover(exogenous=["x"]).graph.arrows)
    assert "x" not in discover(exogenous=["y"]).graph.parents("y")
    assert "comes from time" in within.why("x(t-1)", "x")
    assert "No edge was sought" in within.why("x(t-1)", "y(t-1)")
