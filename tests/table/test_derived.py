import numpy as np
import pandas as pd
import pytest
from helpers import linear, pair, pairs

from mgraph import discover
from mgraph.table.derived import as_factor, definitions, dummy_sets, find_derivations
from mgraph.table.intake import take_in

ROWS = 1500


def defined(data):
    """Each defined column's sources, after a check that they do compute it."""
    table = take_in(data, named=list(data)).table()
    values, found = [column.values for column in table.columns], {}
    for one in definitions(table, find_derivations(table)):
        error = np.abs(one.compute(values) - values[one.column])
        assert np.nanquantile(error, 0.98) <= 0.1 * np.nanstd(values[one.column])
        assert table.names[one.column] not in {s for names in found.values() for s in names}
        found[table.names[one.column]] = {table.names[j] for j in one.sources}
    return found


def body(rng):
    height = rng.normal(170, 9, ROWS)
    weight = np.exp(rng.normal(3.25, 0.18, ROWS)) * (height / 100) ** 2
    return pd.DataFrame({"height": height, "weight": weight})


@pytest.mark.parametrize("noise", [0.14, 0.03, 0.01])
@pytest.mark.parametrize("decimals", [3, 12])
def test_a_chain_of_precise_instruments_is_a_chain(rng, noise, decimals):
    steps = rng.normal(size=(ROWS, 3)) * [1, noise, noise]
    data = pd.DataFrame(10 + steps.cumsum(axis=1), columns=list("abc")).round(decimals)
    result = discover(data, search="pc")
    assert not result.derived
    assert pairs(result.graph) == {pair("a", "b"), pair("b", "c")}


@pytest.mark.parametrize("holes", [0, 0.15])
@pytest.mark.parametrize(("recorded", "shown"), [(1, 1), (1, 14), (14, 1), (14, 14), (0, 2)])
def test_bmi_is_defined_by_height_and_weight(rng, holes, recorded, shown):
    data = body(rng).round(recorded)
    data["bmi"] = (data["weight"] / (data["height"] / 100) ** 2).round(shown)
    data["size"] = pd.cut(data["bmi"], [0, 22, 30, 99], labels=False)
    found = defined(data.mask(rng.random(data.shape) < holes))
    assert found == {"bmi": {"height", "weight"}, "size": {"bmi"}}


@pytest.mark.parametrize("holes", [0, 0.1])
def test_sums_means_products_and_powers_are_defined_by_their_parts(rng, holes):
    data = linear(rng, ROWS, a={}, b={"a": 1}, c={}, x={}, u={}, v={}, r0={}, noisy={"a": 9})
    data = data.assign(c=data["c"] / 50, r1=data["r0"] + data["u"] / 9 + rng.normal(size=ROWS))
    data = data.round(3)
    items = {f"q{i}": rng.integers(1, 6, ROWS) for i in range(8)}
    data = data.assign(
        **items,
        score=sum(items.values()),
        total=data["a"] + data["b"] + data["c"],
        mean=data[["r0", "r1"]].mean(axis=1).round(2),
        square=data["x"] ** 2,
        product=data["u"] * data["v"],
    )
    assert defined(data.mask(rng.random(data.shape) < holes)) == {
        "score": set(items),
        "total": {"a", "b", "c"},
        "mean": {"r0", "r1"},
        "square": {"x"},
        "product": {"u", "v"},
    }


@pytest.mark.parametrize("decimals", [2, 14])
def test_a_logarithm_and_a_capped_copy_are_defined_by_their_number(rng, decimals):
    wage, hours = np.exp(rng.normal([[5], [3]], 0.6, (2, ROWS))).round(1)
    data = pd.DataFrame({"wage": wage, "log": np.log(wage).round(decimals), "hours": hours})
    data = data.assign(capped=hours.clip(max=40)).mask(rng.random((ROWS, 4)) < 0.1)
    assert defined(data) == {"log": {"wage"}, "capped": {"hours"}}


def test_subtotals_are_defined_once_and_without_a_cycle(rng):
    data = pd.DataFrame(rng.integers(0, 30, (ROWS, 4)), columns=list("abcd"))
    found = defined(data.eval("ab = a + b\ncd = c + d\nabcd = ab + cd"))
    assert found == {"ab": {"a", "b"}, "cd": {"c", "d"}, "abcd": {"ab", "cd"}}


def test_a_difference_is_known_by_where_it_is_missing(rng):
    data = linear(rng, ROWS, before={}, after={"before": 1}).mask(rng.random((ROWS, 2)) < 0.1)
    assert defined(data.eval("change = after - before")) == {"change": {"before", "after"}}


def test_a_few_mistyped_rows_do_not_hide_a_relation(rng):
    data = body(rng).round(1).eval("total = height + weight")
    data.loc[[3, 500], "total"] *= 10
    data.loc[[7, 900], "weight"] += 9
    assert defined(data) == {"total": {"height", "weight"}}


def test_a_class_that_was_read_with_a_little_noise_is_not_derived(rng):
    size = rng.normal(size=ROWS)
    data = pd.DataFrame({"size": size, "read": size + rng.normal(0, 0.015, ROWS) > 0})
    assert defined(data.assign(cut=size > 1)) == {"cut": {"size"}}


def test_highly_correlated_columns_hide_no_total_and_make_none(rng):
    size = np.exp(rng.normal(7, 1, (336, 1)))
    data = pd.DataFrame(size * np.exp(rng.normal(0, 0.05, (336, 33)))).round().add_prefix("x")
    assert defined(data.eval("total = x1 + x2 + x3")) == {"total": {"x1", "x2", "x3"}}


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("levels", [3, 30])
def test_dummies_are_one_factor(rng, drop_first, levels):
    region = pd.Series(rng.integers(0, levels, ROWS))
    dummies = pd.get_dummies(region, prefix="in", drop_first=drop_first, dtype=float)
    others = pd.DataFrame(rng.random((ROWS, 4)) < [0.5, 0.1, 0.002, 0.002]).add_prefix("other")
    data = dummies.join(others).mask(pd.Series(rng.random(ROWS) < 0.1), axis=0)
    table = take_in(data).table()
    (members,) = dummy_sets(table)
    assert {table.names[j] for j in members} == set(dummies)
    crossed = pd.crosstab(as_factor(table, members).values, region.to_numpy())
    assert crossed.shape == (levels, levels)
    assert np.count_nonzero(crossed) == levels
    assert defined(data) == {}


def test_dummies_beside_their_factor_are_defined_by_it(rng):
    region = pd.Series(rng.choice(list("nsew"), ROWS))
    data = pd.get_dummies(region, dtype=int).assign(region=region)
    assert dummy_sets(take_in(data).table()) == []
    assert defined(data) == {level: {"region"} for level in "nsew"}


def test_conditions_that_sex_keeps_apart_are_no_dummies(rng):
    is_male, is_ill = rng.random((2, ROWS)) < [[0.5], [0.3]]
    data = pd.DataFrame({"prostate": is_male & is_ill, "pregnant": ~is_male & is_ill})
    assert len(dummy_sets(take_in(data).table())) == 1
    sex = np.where(is_male, "male", rng.choice(["female", "other"], ROWS))
    assert dummy_sets(take_in(data.assign(sex=sex)).table()) == []


def test_rare_answers_that_never_meet_by_chance_are_no_dummies(rng):
    data = pd.DataFrame(rng.random((500, 120)) < 0.01)
    assert dummy_sets(take_in(data).table()) == []
