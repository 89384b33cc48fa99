"""Inputs that other tools get wrong, from end to end. Each stage's own file has more of them."""

import math
import tracemalloc

import mgraph_datasets
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import STRATEGIES, hide, linear, pair, pairs

import mgraph
from mgraph import Knowledge, ci_test, discover
from mgraph.report.output import SUFFIXES

SEARCHES = ["boss", "pc", "fci"]


@pytest.fixture
def chain(rng):
    return linear(rng, 1000, x={}, m={"x": 1}, y={"m": 1})


@pytest.fixture(scope="module")
def cohort():
    columns = ["age", "sex", "race", "ht", "wt71", "smokeyrs", "smokeintensity", "qsmk", "sbp"]
    return mgraph_datasets.load("nhefs")[0][columns]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_nearly_determined_column_is_not_derived_and_strips_no_edge(rng, search):
    data = linear(rng, 1000, age={}, months={"age": 8}, pressure={"age": 0.8})
    assert 0.98 < data["age"].corr(data["months"]) ** 2 < 0.99
    result = discover(data, search=search)
    assert (result.derived, result.set_aside) == ({}, {})
    assert pair("age", "pressure") in pairs(result.graph)


@pytest.mark.parametrize("search", SEARCHES)
def test_huge_values_and_near_copies_survive_a_search(rng, chain, search):
    chain["y"] = hide(rng, chain["y"], chain["x"] < -1)
    plain, shifted = (discover(data, search=search, m=3) for data in (chain, chain + 1e9))
    assert shifted.graph == plain.graph
    chain["copy"] = chain["x"] + 4e-4 * rng.normal(size=1000)
    assert chain["x"].corr(chain["copy"]) > 0.9999999
    assert pair("m", "y") in pairs(discover(chain, search=search, m=3).graph)


def test_string_dtypes_and_every_kind_of_gap_give_one_result(rng, chain):
    labels = pd.cut(chain["y"], [-99, -1, 1, 99], labels=list("abc")).astype(object)
    seen = rng.random(1000) > 0.2
    plain = discover(chain.assign(y=labels.where(seen)), search="pc")
    gaps = np.array([pd.NA, None, np.nan], object)[np.arange(1000) % 3]
    mixed = pd.Series(np.where(seen, labels, gaps), dtype=object)
    for dtype in (object, "string[python]", "string[pyarrow]", "category"):
        found = discover(chain.assign(y=mixed.astype(dtype)), search="pc")
        pd.testing.assert_frame_equal(found.edges, plain.edges)


def test_seven_columns_of_twenty_levels_need_no_full_table(rng):
    data = pd.DataFrame(np.repeat(rng.integers(0, 20, (100, 7)), 50, axis=0))
    data = data.assign(x=rng.integers(0, 2, 5000), y=rng.integers(0, 2, 5000))
    ci_test(data, "x", "y", range(7), test="gsq")  # Loading the kernels takes memory too.
    tracemalloc.start()
    found = ci_test(data, "x", "y", range(7), test="gsq")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not math.isnan(found.p_value)
    assert peak < 20 * data.memory_usage().sum()  # A byte for each stratum would be 1.3 GB.


def test_fci_reports_a_pair_never_seen_together(chain):
    chain.loc[:499, "x"] = chain.loc[500:, "y"] = np.nan
    assert ("x", "y") in discover(chain, search="fci").untested


def test_the_cohorts_code_for_not_asked_is_missing():
    data = mgraph_datasets.load("nhefs")[0][["age", "hbp", "diabetes"]]
    for name in ("hbp", "diabetes"):
        data = data.assign(**{name: data[name].astype(object).map({"no": 0, "yes": 1}).fillna(2)})
    result = discover(data)
    assert "The code 2 is on the same 791 rows of" in result.summary(details=True)
    assert result.missing_cells == {"hbp": 791, "diabetes": 791}


def test_none_is_a_level_from_the_file_to_the_graph(chain, tmp_path):
    mood = pd.cut(chain["y"], [-99, 1, 2, 99], labels=["None", "Several", "Most"])
    chain.assign(y=mood).to_csv(tmp_path / "t.csv", index=False)
    result = discover(tmp_path / "t.csv")
    assert (result.kinds["y"], result.missing_cells) == ("ordinal", {})
    assert result.graph.is_adjacent("m", "y")


@pytest.mark.parametrize(
    "options",
    [{"search": "fci"}, {"search": "boss"}, *({"search": "pc", "missing": s} for s in STRATEGIES)],
    ids=lambda options: "-".join(options.values()),
)
def test_a_rejected_required_edge_outlasts_every_phase(rng, options):
    data = linear(rng, 2000, x={}, y={}, w={"x": 1, "y": 1})
    data["y"] = hide(rng, data["y"], data["w"] < 0)
    result = discover(data, knowledge=Knowledge(required=[("x", "y")]), **options)
    assert result.graph.mark("x", "y") == "-->"
    # Deletion makes x and y dependent, so only the strategies that undo it can reject the edge.
    if options.get("missing") not in ("listwise", "testwise"):
        assert result.disputed == [("x", "y")]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_forbidden_pair_makes_no_collider(chain, search):
    knowledge = Knowledge(forbidden=[("x", "y"), ("y", "x")])
    graph = discover(chain, search=search, knowledge=knowledge).graph
    assert pairs(graph) == {pair("x", "m"), pair("m", "y")}
    assert not graph.mark("x", "m")[-1] == graph.mark("y", "m")[-1] == ">"


@pytest.mark.parametrize("search", SEARCHES)
def test_a_middle_tier_separates_its_neighbours(chain, search):
    graph = discover(chain, search=search, knowledge=Knowledge([["x"], ["m"], ["y"]])).graph
    assert pairs(graph) == {pair("x", "m"), pair("m", "y")}


def test_conflicting_colliders_in_a_real_table_are_listed_and_leave_no_cycle(cohort):
    result = discover(cohort, search="pc")
    assert result.conflicts
    assert all(conflict in result.summary(details=True) for conflict in result.conflicts[:3])
    assert nx.is_directed_acyclic_graph(nx.DiGraph(result.graph.arrows))


@pytest.mark.parametrize("search", SEARCHES)
def test_swapping_columns_of_a_real_table_changes_no_mark(cohort, search):
    swapped = cohort[cohort.columns[::-1]]
    assert discover(swapped, search=search).graph == discover(cohort, search=search).graph


def test_an_isolated_node_is_in_every_export_of_the_graph(rng, chain, tmp_path):
    result = discover(chain.assign(lonely=rng.normal(size=1000)))
    assert result.graph.neighbours("lonely") == []
    # The CSV file is a table of edges, and the other two are the SVG's drawing.
    for suffix in set(SUFFIXES) - {".csv", ".png", ".pdf"}:
        result.save(path := tmp_path / f"g{suffix}")
        assert "lonely" in path.read_text("utf-8"), suffix
    assert "lonely" in result.graph.to_networkx()
    assert "lonely" in result.graph.to_causal_learn().get_node_names()


@pytest.mark.parametrize("imputer", ["chained", "selection", "ordinal-logit"])
def test_nearly_equal_columns_leave_no_cell_missing(rng, imputer):
    data = linear(rng, 300, a={}, b={"a": 50}, c={"a": 1})
    data["c"] = pd.qcut(data["c"], 4, labels=False)
    data = data.mask(rng.random(data.shape) < 0.1)
    for table in mgraph.impute(data, imputer=imputer, m=2):
        assert np.isfinite(table.to_numpy(float)).all()
