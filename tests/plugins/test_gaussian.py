import numpy as np
import pytest
from helpers import hide, linear
from mgraph_gaussian.conditional import Parameters
from mgraph_gaussian.em import fit_em
from mgraph_gaussian.mcmc import r_hat
from mgraph_gaussian.model import NormalModel
from scipy import optimize, stats

import mgraph


def model_of(values, ridge=0):
    variables = tuple(mgraph.Variable(i, "continuous") for i in range(values.shape[1]))
    return NormalModel(mgraph.IncompleteTable(values, variables), ridge)


@pytest.mark.parametrize("rows", [20, 900])  # Each row with its own holes; more than one tile.
def test_conditional_laws_equal_the_textbook_formula(rng, rows):
    model = model_of(np.where(rng.random((rows, 5)) < 0.4, np.nan, rng.normal(size=(rows, 5))))
    mean, covariance = rng.normal(size=5), np.cov(rng.normal(size=(5, 9)))
    parameters, weights = Parameters(mean, np.linalg.inv(covariance)), rng.random(rows)
    features, expected = model.start.copy(), np.zeros((5, 5))
    spread = model.holes.expect(features, parameters, weights)
    for row, m, weight in zip(features, model.missing, weights, strict=True):
        slopes = covariance[np.ix_(m, ~m)] @ np.linalg.inv(covariance[np.ix_(~m, ~m)])
        assert row[m] == pytest.approx(mean[m] + slopes @ (row - mean)[~m])
        expected[np.ix_(m, m)] += weight * (
            covariance[np.ix_(m, m)] - slopes @ covariance[np.ix_(~m, m)]
        )
    assert spread == pytest.approx(expected)

    drawn, total = features.copy(), np.zeros((5, 5))
    for _ in range(2000):
        model.holes.draw(drawn, parameters, rng)
        total += (drawn - features).T * weights @ (drawn - features) / 2000
    assert total == pytest.approx(expected, abs=0.02 * expected.max())


def test_em_maximises_the_observed_likelihood(rng):
    data = linear(rng, 400, a={}, b={"a": 0.8}).mask(rng.random((400, 2)) < 0.3).dropna(how="all")
    model = model_of(data.to_numpy())
    both, values = ~model.missing.any(axis=1), model.start

    def loss(theta):
        mean, root = theta[:2], np.array([[theta[2], 0], theta[3:]])
        covariance = root @ root.T
        total = stats.multivariate_normal(mean, covariance).logpdf(values[both]).sum()
        for j in (0, 1):
            alone = values[model.missing[:, 1 - j], j]
            total += stats.norm(mean[j], covariance[j, j] ** 0.5).logpdf(alone).sum()
        return -total

    best = optimize.minimize(loss, [0, 0, 1, 0, 1]).x
    fit = fit_em(model, 100)
    root = np.linalg.cholesky(np.linalg.inv(fit.parameters.precision))
    assert fit.converged
    assert [*fit.parameters.mean, root[0, 0], *root[1]] == pytest.approx(best, abs=0.005)


def test_parameter_draws_have_the_posteriors_moments(rng):
    model = model_of(linear(rng, 30, a={}, b={"a": 1}).to_numpy(), ridge=2)
    draws = [Parameters(np.ones(2), np.eye(2))]
    for _ in range(10_000):
        draws.append(model.draw_parameters(model.start, draws[-1], rng))
    means, precisions = zip(*draws[50:], strict=True)
    scatter = 30 * np.cov(model.start.T, bias=True) + model.prior
    assert np.mean(precisions, axis=0) == pytest.approx(
        stats.wishart(31, np.linalg.inv(scatter)).mean(), rel=0.03
    )
    assert np.var(precisions, axis=0) == pytest.approx(
        stats.wishart(31, np.linalg.inv(scatter)).var(), rel=0.12
    )
    assert np.cov(np.transpose(means)) == pytest.approx(
        stats.invwishart(31, scatter).mean() / 30, rel=0.1
    )


def test_r_hat_tells_chains_apart(rng):
    traces = rng.normal(size=(2, 500, 2))
    traces[1, :, 1] += 2
    mixed, stuck = r_hat(traces)
    assert mixed < 1.01
    assert stuck == pytest.approx(np.sqrt(1 + 4 / 3), rel=0.05)


@pytest.mark.parametrize(("imputer", "note"), [("mcmc", "R-hat is 1."), ("em", "EM converged")])
def test_draws_undo_missingness_at_random(rng, imputer, note):
    complete = linear(rng, 8000, x={}, y={"x": 1}).assign(g=rng.choice(list("abc"), 8000))
    complete["y"] += 2 * (complete["g"] == "b")
    tables = mgraph.impute(
        complete.assign(y=hide(rng, complete["y"], complete["x"] < 0)), imputer=imputer
    )
    found = np.mean([table.groupby("g")["y"].agg(["mean", "std"]) for table in tables], axis=0)
    assert found == pytest.approx(
        complete.groupby("g")["y"].agg(["mean", "std"]).to_numpy(), abs=0.07
    )
    assert note in tables.notes[0]
    assert tables.notes[0].severity == "info"


@pytest.mark.parametrize(
    ("name", "options", "code"),
    [("em", {"max_iterations": 2}, "not-converged"), ("mcmc", {"thin": 2}, "not-mixed")],
)
def test_an_imputer_that_has_not_settled_warns(rng, name, options, code):
    data = linear(rng, 4000, x={}, y={"x": 1})
    data.loc[data["x"] > -2.2, "y"] = np.nan
    result = mgraph.discover(data, search="pc", imputer=mgraph.get_imputer(name, **options))
    assert code in [note.code for note in result.warnings]


@pytest.mark.parametrize("imputer", ["mcmc", "em"])
def test_unrelated_columns_do_not_blur_a_close_relation(rng, imputer):
    data = linear(rng, 600, x={}, **{f"noise{j}": {} for j in range(48)})
    data["y"] = (data["x"] + 0.15 * rng.normal(size=600)).mask(hidden := rng.random(600) < 0.3)
    errors = [(t["y"] - t["x"])[hidden] for t in mgraph.impute(data, imputer=imputer, m=6)]
    assert np.std(errors) == pytest.approx(0.15, rel=0.25)
