"""`result.why`: each claim is checked against the data or against the true graph."""

import dataclasses
import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import hide, linear, random_dag, with_oracle
from scipy import stats
from typer.testing import CliRunner

import mgraph
from mgraph.api import gaps
from mgraph.cli import app
from mgraph.report import why

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    return linear(
        rng, 1000, a={}, b={}, c={"a": 0.8, "b": -0.8}, d={"c": 0.8}, e={}, f={"e": 0.8}
    ).assign(same=1)


@pytest.fixture(scope="module", params=["boss", "pc", "fci"])
def result(request, data):
    return mgraph.discover(data, search=request.param)


def residuals(data, name, given):
    design = np.column_stack([np.ones(len(data)), data[given]])
    return data[name] - design @ np.linalg.lstsq(design, data[name])[0]


def test_edges_marks_and_gaps(result):
    assert result.why("c", "b") == result.why("b", "c") == repr(result.why("b", "c"))
    assert re.search("(?s)negative, with a strength of 0.*collider: b and a", result.why("b", "c"))
    assert re.search(r"[ab] points at c and has no edge with d.*rule 1", result.why("c", "d"))
    assert "No collider" in result.why("e", "f")
    assert re.search(r"no edge\.\n.*given .*\bc\b.*p = 0\.\d+ on 1,000", result.why("a", "d"))
    assert "set aside (constant)" in result.why("a", "same")


def test_a_gap_has_the_p_value_of_least_squares(result, data):
    for x, y in itertools.combinations("abcdef", 2):
        if result.graph.is_adjacent(x, y):
            continue
        p, given, _ = result.reasons.gaps.between(x, y)
        assert f"p = {p:.2g}" in result.why(x, y)
        if result.options["search"] != "boss":
            found = stats.pearsonr(residuals(data, x, given), residuals(data, y, given))
            assert p == pytest.approx(found.pvalue, abs=0.01)
        elif y in "bcd":
            parents = [result.graph.parents(name) for name in (x, y)]
            assert set(given) == {*parents[0], *parents[1]}
            found = stats.pearsonr(residuals(data, x, parents[0]), residuals(data, y, parents[1]))
            assert stats.norm.isf(p / 2) == pytest.approx(stats.norm.isf(found.pvalue / 2), abs=0.4)


def test_a_loaded_result_says_the_same(result, tmp_path):
    result.save(path := tmp_path / "result.json")
    loaded = mgraph.load(path)
    assert all(
        loaded.why(*pair) == result.why(*pair) for pair in itertools.combinations("abcde", 2)
    )
    assert (
        CliRunner().invoke(app, ["why", str(path), "a", "d"]).output == result.why("a", "d") + "\n"
    )


@pytest.mark.parametrize("search", ["pc", "fci"])
def test_with_a_perfect_test_every_reason_is_true(search):
    rng, rules = np.random.default_rng(0), set()
    for _ in range(25):
        truth = random_dag(rng, 7, 0.45)
        result = with_oracle(truth, search=search)
        for a, b in itertools.combinations(truth.nodes, 2):
            assert not re.search("no reason|another column points", result.why(a, b))
            if not truth.is_adjacent(a, b):
                given = result.reasons.gaps.between(a, b).given
                assert mgraph.MGraph(truth.edges, nodes=truth.nodes).is_d_separated(a, b, given)
        for a, b, rule, by in result.reasons.marks:
            rules.add(rule)
            if rule == "a collider":
                assert {a, by[0]} <= set(truth.parents(b))
                assert not truth.is_adjacent(a, by[0])
            elif rule == "Meek's rule 1":
                assert by[0] in truth.parents(a)
                assert not truth.is_adjacent(b, by[0])
    assert len(rules) >= 4


def test_a_dependence_that_deletion_made():
    rng = np.random.default_rng(0)
    table = linear(rng, 6000, z={}, x={"z": 0.6}, y={"z": 0.6}, w={"x": 1, "y": 1})
    table["y"] = hide(rng, table["y"], table["w"] < 0)
    corrected = mgraph.discover(table, search="pc")
    assert re.search("deletion leaves.*corrects", corrected.why("x", "y"))
    # The default search must not quote the biased test as its evidence either.
    assert corrected.removed["uncorrected_p_value"].item() < 1e-5
    assert mgraph.discover(table).reasons.gaps.between("x", "y").p_value > 0.01


def test_knowledge_is_named(data):
    knowledge = mgraph.Knowledge([["e"], ["f"]], [("a", "e")], no_edge=[("c", "d")])
    result = mgraph.discover(data, knowledge=knowledge)
    assert "requires this arrow, but the data reject it" in result.why("a", "e")
    assert "e is in an earlier tier than f" in result.why("e", "f")
    assert re.search("may have no edge.*\n.*the data support it", result.why("c", "d"))


def test_no_test_is_claimed_that_is_not_held(result, data, monkeypatch):
    for module in (gaps, why):
        monkeypatch.setattr(module, "MOST_GAPS", 3)
    few = mgraph.discover(data, search=result.options["search"])
    assert all("p = " in few.why(*pair) for pair in ("ab", "ad", "bd"))
    assert re.search("holds no test|not this one", few.why("a", "f"))
    untested = dataclasses.replace(result, untested=[("a", "f")])
    assert "No test could judge" in untested.why("f", "a")
    assert "p = " not in few.why("a", "f") + untested.why("a", "f")


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_format_says_what_it_lacks(version):
    result = mgraph.load(SAVED / f"format-{version}.json")
    text = "\n".join(result.why(*pair) for pair in itertools.combinations(result.kinds, 2))
    for lacking in ("strengths", "the reasons for marks", "the tests of gaps"):
        assert f"did not keep {lacking}" in text


def test_resamples_give_each_mark():
    result = mgraph.load(SAVED / "format-3.json")
    marks = {"adjacency": [0.9], "-->": [0.6], "<--": [0.3]}
    shares = pd.DataFrame({"source": ["w"], "target": ["x"], **marks})
    text = dataclasses.replace(result, stability=shares).why("x", "w")
    assert "90% of 4 resamples: x --> w in 30% and x <-- w in 60%." in text


def test_refusals(result):
    with pytest.raises(mgraph.MGraphError, match="Did you mean 'same'"):
        result.why("a", "sane")
    with pytest.raises(mgraph.MGraphError, match="two different columns"):
        result.why("a", "a")
