"""The default test of PC and FCI on tables that are skewed, curved or coded."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mgraph
from mgraph.independence.factors import Factor, with_whole_factors
from mgraph.independence.questions import padded
from mgraph.independence.screen import _Screen
from mgraph.table.intake import take_in

ROWS = 3000
searches = pytest.mark.parametrize("search", ["pc", "fci"])
strategies = pytest.mark.parametrize(
    "missing", ["testwise", "listwise", "permc", "drw", "mvpc", "impute"]
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def joined(columns, search="pc", **options):
    result = mgraph.discover(pd.DataFrame(columns), search=search, **options)
    assert not result.set_aside
    return {"".join(sorted(edge[:2])) for edge in result.graph.edges}


def effects_of(cause, rng):
    return {name: cause + rng.normal(size=len(cause)) for name in "xy"}


def columns_of(result, code):
    return [name for note in result.notes if note.code == code for name in note.columns]


@searches
def test_a_chain_of_log_normal_measurements(search, rng):
    chain = dict(zip("abc", np.exp(rng.normal(size=(3, ROWS)).cumsum(axis=0)), strict=True))
    assert joined(chain, search) == {"ab", "bc"}


@searches
def test_a_square_is_an_edge_with_no_sign(search, rng):
    x = np.repeat(rng.normal(size=ROWS // 2), 2) * np.tile([1, -1], ROWS // 2)
    data = pd.DataFrame({"x": x, "y": x**2 + rng.normal(size=ROWS)})
    assert joined(data, search, test="fisherz") == set()
    result = mgraph.discover(data, search=search)
    assert len(result.edges) == 1
    assert result.edges["sign"][0] == 0
    assert columns_of(result, "tested-with-curves") == ["x"]
    assert columns_of(result, "tested-by-rank") == ["y"]


@searches
def test_a_curve_in_age_that_drives_two_columns(search, rng):
    age = rng.integers(18, 81, ROWS)
    data = {"a": age, **effects_of(((age - 45) / 20) ** 2, rng)}
    assert "xy" in joined(data, search, test="fisherz")
    assert joined(data, search) == {"ax", "ay"}


@searches
@pytest.mark.parametrize("factor", [10, 0.1, 1.08])
def test_a_slipped_decimal_point_in_two_columns(search, factor, rng):
    values = rng.normal(100, 10 if factor != 1.08 else 1, size=(2, 1000))
    values[:, 7] *= factor
    assert joined(dict(zip("xy", values, strict=True)), search) == set()


@searches
def test_two_rare_answers_on_the_same_row(search, rng):
    rare = np.where(np.arange(500) == 7, "yes", "no")
    data = {"x": rare, "y": np.where(np.arange(500) == 9, None, rare), "z": rng.normal(size=500)}
    assert joined(data, search) == set()


@searches
@pytest.mark.parametrize(("levels", "as_labels"), [(6, False), (20, False), (100, True)])
def test_a_common_cause_of_many_levels_separates(search, levels, as_labels, rng):
    site = rng.integers(levels, size=ROWS)
    cells = [f"site {number}" for number in site] if as_labels else site + 1
    data = {"s": cells, **effects_of(np.sin(site**2), rng)}
    assert "xy" in joined(data, search, test="mixed")
    assert joined(data, search) == {"sx", "sy"}


@searches
@pytest.mark.parametrize("drop_first", [False, True])
def test_a_factors_dummies_separate_as_one(search, drop_first, rng):
    """The dummies of the levels with an average effect are joined to neither x nor y."""
    level = np.repeat(np.arange(4), np.array([2, 3, 3, 2]) * ROWS)
    dummies = pd.get_dummies(np.array([*"abcd"])[level], drop_first=drop_first, dtype=int)
    data = dummies.assign(**effects_of(np.array([0.5, 0, 0, -0.5])[level], rng))
    assert ("xy" in joined(data, search, test="fisherz")) == drop_first
    assert "xy" not in joined(data, search)


def test_a_factor_is_completed_once_its_shared_neighbours_are_given():
    neighbours = np.zeros((6, 6), bool)
    neighbours[:2, 2:4] = True
    questions = padded([[0, 1, 2], [0, 1, 2, 3], [0, 4, 2, 3]])
    for is_full, whole in [(False, [0, 1, 5, 4, 3, 2]), (True, [0, 1, 5, 3, 2])]:
        found = with_whole_factors(questions, [Factor(np.arange(2, 6), is_full)], neighbours)
        np.testing.assert_array_equal(found, padded([[0, 1, 2], whole, [0, 4, 3, 2]]))


@searches
def test_ordinal_items_get_signs(search, rng):
    latent = rng.normal(size=(3, ROWS)).cumsum(axis=0) * [[1], [1], [-1]]
    items = pd.DataFrame(np.digitize(latent.T, [-1.5, -0.5, 0.3, 1]), columns=list("abc"))
    result = mgraph.discover(items, search=search, kinds=dict.fromkeys("abc", "ordinal"))
    signs = {"".join(sorted([e.source, e.target])): e.sign for e in result.edges.itertuples()}
    assert (signs["ab"], signs["bc"]) == (1, -1)


@strategies
def test_every_strategy_sees_a_curve(missing, rng):
    """y is a square of x, and w, their common effect with v, hides some of y."""
    x, v, *noise = rng.normal(size=(4, ROWS))
    y = x**2 + noise[0]
    w = v + y + noise[1]
    hidden = rng.random(ROWS) < np.where(w < 0.5, 0.4, 0.1)
    data = pd.DataFrame({"x": x, "y": np.where(hidden, np.nan, y), "v": v, "w": w})
    assert (
        mgraph.ci_test(
            data, "x", "y", missing=missing, m=5 if missing == "impute" else None
        ).p_value
        < 1e-20
    )
    assert joined(data, missing=missing) >= {"xy", "wy", "vw"}


@pytest.mark.parametrize("missing", ["permc", "drw", "mvpc"])
def test_a_correction_undoes_selection_given_a_curve(missing, rng):
    z = rng.normal(size=2 * ROWS)
    data = pd.DataFrame({"z": z, **effects_of(np.cos(1.5 * z), rng)})
    data["w"] = data["x"] + data["y"] + rng.normal(size=len(z))
    data["y"] = data["y"].mask(rng.random(len(z)) < np.where(data["w"] < 0.5, 0.8, 0.1))
    assert mgraph.ci_test(data, "x", "y", "z").p_value < 1e-4
    assert mgraph.ci_test(data, "x", "y", "z", missing=missing).p_value > 0.01


def test_the_level_holds_where_all_three_columns_are_curved(rng):
    p_values = []
    for _ in range(300):
        z, *noise = rng.normal(size=(3, 600))
        x, y = np.tanh(2 * z) + noise[0] / 2, np.exp(np.sin(1.5 * z) + noise[1] / 2)
        p_values.append(mgraph.ci_test(np.column_stack([x, y, z]), 0, 1, 2).p_value)
    assert 5 <= np.sum(np.array(p_values) < 0.05) <= stats.binom.isf(0.005, 300, 0.05)


def test_a_linear_gaussian_table_gets_fishers_z():
    data = mgraph.simulate(20, 2000, mechanism="mcar").data
    default, plain = (mgraph.discover(data, search="pc", test=t) for t in ("auto", "fisherz"))
    pd.testing.assert_frame_equal(default.edges, plain.edges)


def test_the_screen_fits_each_cubic_on_the_rows_of_its_pair():
    data = mgraph.simulate(5, 400, mechanism="mnar", curves=1).data
    screen = _Screen(take_in(data).table(), 10**8)
    by_line, beyond = screen._explained(np.arange(5))
    scores = ((data - data.mean()) / data.std(ddof=0)).to_numpy().T
    for i, j in np.argwhere(~np.eye(5, dtype=bool)):
        x, y = scores[[i, j]][:, ~np.isnan(scores[[i, j]]).any(axis=0)]
        line, cubic = (np.polyval(np.polyfit(x, y, k), x).var() * len(x) for k in (1, 3))
        assert (by_line[i, j], beyond[i, j]) == pytest.approx((line, cubic - line), abs=0.01)
