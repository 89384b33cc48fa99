import numpy as np
import pytest
from helpers import hide, linear

import mgraph

IMPUTERS = ["auto", "selection", "chained"]


@pytest.mark.parametrize("imputer", IMPUTERS)
@pytest.mark.parametrize("hidden", ["x", "y"])
def test_a_curve_holds_among_the_imputed_cells(rng, imputer, hidden):
    data = linear(rng, 1500, x={}, y={}, other={})
    data["y"] = data["x"] ** 2 + data["y"] / 2
    holes = rng.random(1500) < 0.4
    (table,) = mgraph.impute(
        data.assign(**{hidden: data[hidden].mask(holes)}), imputer=imputer, m=1
    )
    assert table.eval("y - x ** 2")[holes].std() == pytest.approx(0.5, abs=0.15)
    assert table[hidden].isin(data[hidden]).all()


@pytest.mark.parametrize("imputer", IMPUTERS)
def test_skewed_numbers_keep_their_relations(rng, imputer):
    logs = linear(rng, 2000, a={}, b={}, y={"a": 1, "b": -1}, c={"y": 1})
    data = np.exp(logs)
    holes = hide(rng, data["y"], logs["a"] < -0.5).isna()
    (table,) = mgraph.impute(data.assign(y=data["y"].mask(holes)), imputer=imputer, m=1)
    errors = np.log(table[holes]).eval("y - a + b")
    assert (errors.mean(), errors.std()) == pytest.approx((0, 1), abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_selection_that_skews_a_normal_column_brings_no_ranks(seed):
    data = mgraph.simulate(10, 3000, mechanism="mnar", seed=seed).data
    assert any("MCMC" in note for note in mgraph.impute(data, imputer="selection", m=2).notes)
