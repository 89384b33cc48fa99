"""The strength of an edge, against a partial correlation from least squares."""

import numpy as np
import pandas as pd
import pytest
from helpers import STRATEGIES, linear
from scipy import stats

import mgraph


def partial_correlation(data, edge, weights=None):
    columns = data[[edge.source, edge.target, *edge.given]].dropna()
    precision = np.linalg.inv(np.cov(columns.T, aweights=weights))
    return abs(precision[0, 1]) / np.sqrt(precision[0, 0] * precision[1, 1])


def assert_strengths(result, data, tolerance, weights=None):
    expected = [partial_correlation(data, edge, weights) for edge in result.edges.itertuples()]
    assert len(expected) == 3
    assert result.edges["strength"].tolist() == pytest.approx(expected, abs=tolerance)


def only_p(x, y, given):
    design = np.column_stack([np.ones(len(x)), given])
    return stats.pearsonr(*(v - design @ np.linalg.lstsq(design, v)[0] for v in (x, y))).pvalue


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    return linear(rng, 1500, a={}, b={}, c={"a": 2.5, "b": -0.7}, d={"c": 0.15})


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 0.01),
        ({"search": "pc"}, 1e-5),
        ({"search": "fci", "test": "mixed"}, 1e-5),
        ({"test": "rcot"}, 1e-5),
        ({"test": only_p}, 1e-5),
    ],
)
def test_every_search_and_test(data, options, tolerance):
    assert_strengths(mgraph.discover(data, **options), data, tolerance)


@pytest.mark.parametrize("missing", STRATEGIES)
def test_every_strategy(data, missing):
    holed = data.assign(c=data["c"].mask(np.arange(len(data)) % 10 == 0))
    result = mgraph.discover(holed, search="pc", missing=missing)
    assert_strengths(result, holed, 0.015 if missing == "impute" else 1e-5)


@pytest.mark.parametrize("search", ["boss", "pc"])
def test_weights_count(data, search):
    weights = np.where(data["c"] * data["d"] > 0, 2.0, 1.0)
    result = mgraph.discover(data.assign(w=weights), weights="w", search=search)
    assert_strengths(result, data, 0.025 if search == "boss" else 1e-5, weights)  # BOSS uses ranks.


@pytest.mark.parametrize("options", [{}, {"test": "gsq"}, {"test": "chisq"}])
def test_two_binary_columns_have_about_their_correlation(data, options):
    table = data[["c", "d"]] > 0
    (strength,) = mgraph.discover(table, **options).edges["strength"]
    assert strength == pytest.approx(table.corr().iloc[0, 1], abs=0.01)


def test_a_curve_has_a_strength_and_an_untested_edge_has_none(data):
    table = pd.DataFrame({"x": data["a"], "y": data["a"] ** 2 + data["b"], "z": 0})
    result = mgraph.discover(table, knowledge=mgraph.Knowledge(required=[("z", "y")]))
    curve, untested = result.edges["strength"]
    assert 0.6 < curve < 0.9
    assert np.isnan(untested)
