"""`pool` and `D1` beside mice 3.19.0, which read the same imputations with `as.mids`.

The files come from `benchmarks/mice_study.py pool --rows 40 --m 5 --keep tests/samples/mice`.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import mgraph

FOLDER = Path(__file__).parent.parent / "samples" / "mice"


@pytest.fixture(scope="module")
def tables():
    long = pd.read_csv(FOLDER / "long.csv")
    long["ill"] = 1 * (long["ill"] == "yes")
    return [table for number, table in long.groupby(".imp") if number]


@pytest.fixture(scope="module")
def ols(tables):
    return [smf.ols("y ~ x + group", table).fit() for table in tables]


@pytest.fixture(scope="module")
def logit(tables):
    return [smf.logit("ill ~ x + y", table).fit(disp=0) for table in tables]


def test_pool_equals_that_of_mice(ols, logit):
    theirs = pd.read_csv(FOLDER / "pooled.csv")
    theirs = theirs[["estimate", "std.error", "df", "p.value", "conf.low", "conf.high", "fmi"]]
    np.testing.assert_allclose(mgraph.pool(ols).iloc[[0, 3, 1, 2]], theirs[:4], rtol=1e-9)
    # R's glm takes its standard errors from its last step but one.
    np.testing.assert_allclose(mgraph.pool(logit), theirs[4:], rtol=1e-3)


def test_d1_equals_that_of_mice(tables, ols, logit):
    theirs = pd.read_csv(FOLDER / "tests.csv")
    smaller = (smf.ols("y ~ x", table).fit() for table in tables)
    ours = [mgraph.D1(ols, smaller), mgraph.D1(ols, "x"), mgraph.D1(ols)]
    np.testing.assert_allclose(ours, theirs[:3], rtol=1e-9)
    np.testing.assert_allclose(mgraph.D1(logit), theirs.iloc[3], rtol=1e-3)
    assert mgraph.D1(ols, "group").equals(ours[0])


def test_d1_of_one_parameter_in_a_large_sample_is_rubins_test(ols):
    single = mgraph.pool(ols, df_complete=math.inf).loc["x"]
    assert mgraph.D1(ols, "x", df_complete=math.inf)["p_value"] == pytest.approx(single["p_value"])


def test_d1_of_equal_fits_is_the_f_test(ols):
    assert mgraph.D1([ols[0]] * 3)["statistic"] == pytest.approx(ols[0].fvalue)


def test_clustered_fits_count_their_clusters(tables):
    groups = {"groups": np.arange(len(tables[0])) // 4}
    fits = [smf.ols("y ~ x", table).fit(cov_type="cluster", cov_kwds=groups) for table in tables]
    assert (mgraph.pool(fits)["df"] < 9).all()


def test_a_multinomial_fit_is_pooled_level_by_level(tables):
    coded = [table.assign(group=table["group"].factorize(sort=True)[0]) for table in tables]
    fits = [smf.mnlogit("group ~ x", table).fit(disp=0) for table in coded]
    pooled = mgraph.pool(fits)
    assert pooled.loc[(1, "x"), "estimate"] == pytest.approx(
        np.mean([f.params[1]["x"] for f in fits])
    )
    wald = fits[0].wald_test(np.eye(4)[[1, 3]], scalar=True).statistic
    assert mgraph.D1([fits[0]] * 2, "x")["statistic"] == pytest.approx(wald / 2)


def test_d1_refuses_what_it_cannot_test(ols, logit):
    for null, message in [(logit, "not nested"), (ols, "no parameter"), ("grop", "Did you mean")]:
        with pytest.raises(mgraph.MGraphError, match=message):
            mgraph.D1(ols, null)
    with pytest.raises(mgraph.MGraphError, match="different parameters"):
        mgraph.D1([ols[0], logit[0]])
