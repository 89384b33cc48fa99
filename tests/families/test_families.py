import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import around, hide, linear, nodes_of, scores_of
from scipy import interpolate, stats

import mgraph
from mgraph.families import registry
from mgraph.families.evidence import ObservedTest, observed_information
from mgraph.families.gaussian import Gaussian
from mgraph.families.gaussian_score import Bonuses, pair_gains
from mgraph.families.nodes import Cells
from mgraph.families.penalty import on_one_degree
from mgraph.families.registry import family_for
from mgraph.families.terms import Term, choose_terms
from mgraph.imputation.graph_chain import GraphChain
from mgraph.stats.splines import natural_spline


def neighbours(score, child, parents):
    parents = np.array(sorted(parents), int)
    return np.maximum(*(around(score, child, parents, adds) for adds in (True, False)))


def flipped(parents, column):
    return sorted({*parents} ^ {column})


def curve(nodes, j):
    return nodes.scales[j].basis[: nodes.curves[j], nodes.scales[j].codes].T


def log_left(nodes, child, parents):
    """The log-determinant of the residuals of a multivariate regression."""
    design = np.hstack([np.ones((nodes.rows, 1)), *(curve(nodes, j) for j in parents)])
    left = curve(nodes, child) - design @ np.linalg.lstsq(design, curve(nodes, child))[0]
    return np.linalg.slogdet(left.T @ left / nodes.rows)[1]


@pytest.fixture
def four(rng):
    data = linear(rng, 600, a={}, b={"a": 1}, y={"a": 1, "b": 1})
    return nodes_of(data.assign(g=rng.choice([*"uvw"], 600)))


def test_the_spline_spans_scipys_natural_splines(rng):
    points, knots = np.linspace(-2, 2, 50), np.linspace(-2, 2, 5)
    wanted = interpolate.CubicSpline(knots, rng.normal(size=5), bc_type="natural")(points)
    assert sm.OLS(wanted, sm.add_constant(natural_spline(points, knots).T)).fit().ssr < 1e-18


def test_the_gaussian_score_is_a_regressions_likelihood_ratio(four):
    score, _ = scores_of(four)
    for parents in ([], [0], [0, 2], [0, 1, 2]):
        found = neighbours(score, 3, parents)
        for column in range(4):
            chosen = parents if column == 3 else flipped(parents, column)
            expected = -600 * log_left(four, 3, chosen) - 12 * len(chosen)
            if found[column] == -np.inf:  # Only an addition that is no gain may be passed over.
                assert column not in parents
                assert expected < found[3]
            else:
                assert found[column] == pytest.approx(expected, abs=0.2)


def test_a_pairs_gain_is_given_the_later_ones_other_parents(four):
    arrows = np.zeros((4, 4), bool)
    arrows[[0, 1], 3] = True
    gains = pair_gains(scores_of(four)[0], four.lines, np.arange(4), arrows)
    expected = 600 * (log_left(four, 3, [1]) - log_left(four, 3, [0, 1]))
    assert gains[1, 1, 0, 3] == gains[1, 1, 3, 0] == pytest.approx(expected, abs=0.2)


def test_a_bonus_counts_only_with_both_parents(four):
    plain, _ = scores_of(four)
    bonuses = Bonuses(np.array([0, 0, 0, 0, 1]), np.array([[0, 1]]), np.array([50.0]))
    for parents, extra in [([0], [0, 50, 0]), ([0, 1], [0, 0, 50])]:
        found = [
            neighbours(s, 3, parents)[[0, 1, 3]] for s in (plain._replace(bonuses=bonuses), plain)
        ]
        assert found[0] - found[1] == pytest.approx(extra)


def test_the_multinomial_score_counts_each_stratum(rng):
    data = pd.DataFrame(rng.integers(0, [2, 3, 4], (900, 3)))
    data[3] = (data[0] * data[1] + (rng.random(900) < 0.3)) % 3
    _, score = scores_of(nodes_of(data))
    for parents in ([], [1], [0, 2]):
        found = neighbours(score, 3, parents)
        for column in range(4):
            chosen = parents if column == 3 else flipped(parents, column)
            cell = data.groupby([*chosen, 3])[3].transform("size")
            stratum = data.groupby(chosen)[3].transform("size") if chosen else 900
            penalty = score.per_parameter * 2 * data[chosen].nunique().prod()
            penalty += score.penalties[3, chosen].sum()
            assert found[column] == pytest.approx(2 * np.log(cell / stratum).sum() - penalty)


@pytest.mark.parametrize(("columns", "which"), [("mixed", 0), ("discrete", 1)])
def test_equivalent_dags_score_alike(columns, which):
    data = mgraph.simulate(3, 500, columns=columns, curves=0.9, mechanism="none", seed=1).data
    score = scores_of(nodes_of(data))[which]
    totals = [
        sum(neighbours(score, child, order[:i])[child] for i, child in enumerate(order))
        for order in itertools.permutations(range(3))
    ]
    assert totals == pytest.approx([totals[0]] * 6)


def test_one_degree_keeps_the_p_value():
    statistics, degrees = np.array([3.0, 40, 400, 900]), np.array([1, 5, 12, 99])
    found = on_one_degree(statistics, degrees)
    assert stats.chi2.logsf(found, 1) == pytest.approx(stats.chi2.logsf(statistics, degrees))


def fitted(nodes, child, parents, is_tabular=False):
    terms = [Term.of(nodes.scales, j, nodes.lines[j]) for j in parents]
    family, cells = (
        family_for(child, nodes.scales[child], terms, is_tabular),
        Cells(nodes.as_observed()),
    )
    family.fit(cells)
    return family.log_likelihood(cells).ravel()


def test_the_families_fit_as_statsmodels_does(rng):
    data = linear(rng, 2000, a={}, b={"a": 0.5}, y={"a": 1, "b": -1})
    design = sm.add_constant(data[["a", "b"]])
    fit = sm.OLS(data["y"], design).fit()
    assert fitted(nodes_of(data), 2, [0, 1]) == pytest.approx(
        -(fit.resid**2) / fit.scale / 2, abs=0.03
    )
    for cuts in ([0.5], [-1, 0, 1]):
        level = np.digitize(data["y"], cuts)
        nodes = nodes_of(data.assign(y=np.array([*"cadb"])[level]))
        best = sm.MNLogit(level, design).fit(disp=False).llf
        assert fitted(nodes, 2, [0, 1]).sum() == pytest.approx(best, abs=3)
    levels = (data > 0).astype(int)
    shares = levels.groupby(["a", "b"])["y"].transform(
        lambda y: y.map(y.value_counts(normalize=True))
    )
    assert np.exp(fitted(nodes_of(levels), 2, [0, 1], True)) == pytest.approx(shares, abs=0.005)


def test_a_family_is_one_class_and_one_registration(rng, monkeypatch):
    fits = []

    class Counting(Gaussian):
        def fit(self, cells):
            fits.append(self.child)
            super().fit(cells)

    monkeypatch.setattr(registry, "FAMILIES", [Counting, *registry.FAMILIES])
    data = linear(rng, 300, x={}, y={"x": 1})
    assert mgraph.discover(data.mask(rng.random(data.shape) < 0.2)).graph.is_adjacent("x", "y")
    assert {*fits} == {0, 1}


def test_terms_are_kept_only_where_the_rows_support_them(rng):
    data = linear(rng, 4000, a={}, b={}, c={}, y={})
    data["y"] += 0.3 * (data["a"] ** 2 + data["b"] + data["b"] * data["c"])
    nodes = nodes_of(data)
    terms = choose_terms(nodes.scales, 3, [0, 1, 2], Cells(nodes.as_observed()), is_rich=True)
    assert [term.width > 1 for term in terms[:3]] == [True, False, False]
    assert (1, 2) in [term.parents for term in terms]
    assert len(terms) < 6  # One term in fifty is kept by chance.


@pytest.mark.parametrize("shape", [np.positive, np.square, lambda x: (x > 0) * 2.0])
def test_the_chain_recovers_values_that_their_own_child_hides(rng, shape):
    """w follows x and hides it, and w is incomplete too, so the cells are not missing at random."""
    x = rng.normal(size=6000)
    truth = pd.DataFrame({"w": shape(x) + rng.normal(size=6000), "x": x})
    data = truth.mask(rng.random((6000, 2)) < [0.4, 0])
    data["x"] = hide(rng, data["x"], truth["w"] < truth["w"].median())
    nodes = nodes_of(data)
    chain = GraphChain(nodes, [(data["x"].isna().to_numpy(float), [0])], 0)
    terms = [Term.of(nodes.scales, 1, None)]
    families = [family_for(0, nodes.scales[0], terms), family_for(1, nodes.scales[1], [])]
    for _ in range(60):
        chain.sweep(families)
    drawn = pd.DataFrame(
        {n: s.values[c] for n, s, c in zip("wx", nodes.scales, chain.table(), strict=True)}
    )
    assert drawn.mean().to_numpy() == pytest.approx(truth.mean(), abs=0.1)
    assert drawn.std().to_numpy() == pytest.approx(truth.std(), rel=0.08)
    both = data.isna().all(axis=1)
    assert drawn["w"][both].mean() == pytest.approx(truth["w"][both].mean(), abs=0.15)


def test_the_information_of_independent_columns_is_their_share_of_rows(rng):
    data = pd.DataFrame(rng.normal(size=(8000, 2))).mask(rng.random((8000, 2)) < [0.2, 0.5])
    nodes = nodes_of(data)
    draws = [GraphChain(nodes, [], seed).table() for seed in (1, 2)]
    information = observed_information(nodes, np.zeros((2, 2), bool), draws)
    assert information[0, 1] == pytest.approx(0.4, abs=0.03)


def test_the_observed_test_holds_its_level_beside_an_interaction(rng):
    p_values = []
    for _ in range(100):
        data = linear(rng, 800, a={}, b={}, x={"a": 1}, y={"b": 1})
        data[["x", "y"]] = data[["x", "y"]].add(data["a"] * data["b"], axis=0)
        nodes = nodes_of(data)
        p_values.append(ObservedTest(nodes, nodes.as_observed())(np.array([[2, 3, 0, 1]]))["p"][0])
    assert np.mean(np.array(p_values) < 0.05) <= 0.1
