import numpy as np
import pandas as pd
import pytest
from helpers import linear
from sklearn.impute import KNNImputer

from mgraph import impute

ROWS = 1200


def holed(rng, data, share=0.2):
    return data.mask(rng.random(data.shape) < share)


def completed(data, **options):
    """The last of two imputations, after a check that it keeps the observed cells."""
    table = impute(data, m=2, **options)[1]
    pd.testing.assert_frame_equal(table.mask(data.isna()), data)
    return table


@pytest.fixture
def survey(rng):
    data = pd.DataFrame({"age": rng.integers(5, 80, ROWS), "sex": rng.choice(["f", "m"], ROWS)})
    data["pregnancies"] = pd.Series(rng.poisson(2, ROWS)).where(data["sex"] == "f")
    data["smokes"] = pd.Series(rng.choice(["no", "yes"], ROWS)).where(data["age"] >= 18)
    data["cigarettes"] = pd.Series(rng.integers(1, 40, ROWS)).where(data["smokes"] == "yes")
    return data


@pytest.mark.parametrize("imputer", ["auto", "chained", KNNImputer()])
def test_a_follow_up_is_answered_exactly_where_its_gate_is_open(rng, survey, imputer):
    table = completed(holed(rng, survey, 0.15), imputer=imputer)
    assert table[["age", "sex"]].notna().all(axis=None)
    assert (table["pregnancies"].notna() == (table["sex"] == "f")).all()
    assert (table["smokes"].notna() == (table["age"] >= 18)).all()
    assert (table["cigarettes"].notna() == (table["smokes"] == "yes")).all()


def test_an_unanswered_follow_up_is_evidence_about_its_gate(rng, survey):
    data = survey.assign(sex=survey["sex"].mask(rng.random(ROWS) < 0.3))
    assert (completed(data)["sex"] == survey["sex"]).mean() > 0.98


def test_gated_cells_are_filled_on_request(survey):
    assert completed(survey, fill_gated=True).notna().all(axis=None)
    notes = impute(survey, m=1).notes
    assert ("pregnancies",) in [note.columns for note in notes if note.code == "gated-cells"]


@pytest.mark.parametrize("imputer", ["auto", "selection", KNNImputer()])
def test_bmi_and_its_class_agree_with_height_and_weight(rng, imputer):
    data = pd.DataFrame({"height": rng.normal(170, 9, ROWS).round(1)})
    data["weight"] = (np.exp(rng.normal(3.25, 0.18, ROWS)) * (data["height"] / 100) ** 2).round(1)
    data["bmi"] = data.eval("weight / (height / 100) ** 2").round(1)
    data["size"] = pd.cut(data["bmi"], [0, 23, 28, 99], labels=["low", "mid", "high"])
    data["sugar"] = data["bmi"] / 4 + rng.normal(size=ROWS)
    table = completed(holed(rng, data), imputer=imputer)
    assert table.eval("bmi - weight / (height / 100) ** 2").abs().max() < 0.1
    assert (
        table["size"] == pd.cut(table["bmi"], [0, 23, 28, 99], labels=["low", "mid", "high"])
    ).all()
    if not isinstance(imputer, str):
        return
    assert table["bmi"].corr(table["sugar"]) == pytest.approx(
        data["bmi"].corr(data["sugar"]), abs=0.04
    )
    assert table.std(numeric_only=True).tolist() == pytest.approx(
        data.std(numeric_only=True).tolist(), rel=0.06
    )


@pytest.mark.parametrize("skipped", [0.7, 0.99])
def test_a_skipped_questionnaire_does_not_shut_its_gate(rng, skipped):
    smokes = rng.random(4000) < 0.6
    data = pd.DataFrame({"smokes": 1.0 * smokes, "age": rng.normal(size=4000)})
    data["cigarettes"] = np.where(smokes, rng.gamma(4, 4, 4000), np.nan)
    lacks = rng.random(4000) < 0.25
    data.loc[lacks, "smokes"] = np.nan
    data.loc[lacks & (rng.random(4000) < skipped), "cigarettes"] = np.nan
    assert completed(data).loc[lacks, "smokes"].mean() == pytest.approx(0.6, abs=0.08)


def test_powers_and_products_agree_with_their_factors(rng):
    data = linear(rng, ROWS, x={}, u={"x": 1}, v={}).eval("square = x ** 2\nproduct = u * v")
    table = completed(holed(rng, data))
    assert np.allclose(table["square"], table["x"] ** 2)
    assert np.allclose(table["product"], table["u"] * table["v"])
    assert table["x"].corr(table["u"]) == pytest.approx(data["x"].corr(data["u"]), abs=0.05)


@pytest.mark.parametrize("total_is_known", [True, False])
def test_items_add_up_to_their_score_and_stay_on_their_scale(rng, total_is_known):
    trait = rng.normal(size=(ROWS, 1))
    items = pd.DataFrame((3 + trait + rng.normal(size=(ROWS, 5))).round().clip(1, 5))
    data = items.add_prefix("q").assign(score=items.sum(axis=1))
    seen = holed(rng, data)
    table = completed(seen.assign(score=data["score"]) if total_is_known else seen)
    assert (table.filter(like="q").sum(axis=1) == table["score"]).all()
    assert table.filter(like="q").isin(range(1, 6)).all(axis=None)
    assert np.abs(table.corr() - data.corr()).max(axis=None) < 0.06


def test_parts_that_are_missing_together_share_a_known_total(rng):
    data = pd.DataFrame(rng.gamma(2, 10, (ROWS, 4)).round(2), columns=list("abcd"))
    data = data.eval("ab = a + b\ntotal = ab + c + d")
    seen = data.copy()
    seen.loc[rng.random(ROWS) < np.where(data["total"] > 80, 0.6, 0.1), list("abcd")] = np.nan
    table = completed(seen.assign(ab=holed(rng, data["ab"])))
    assert np.allclose(table.eval("a + b"), table["ab"])
    assert np.allclose(table.eval("a + b + c + d"), table["total"])
    assert (table >= 0).all(axis=None)
    assert table.mean().tolist() == pytest.approx(data.mean().tolist(), rel=0.08)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("drop_first", [True, False])
def test_dummies_stay_one_hot(rng, together, drop_first):
    region = rng.integers(0, 4, ROWS)
    dummies = pd.get_dummies(region, prefix="in", drop_first=drop_first, dtype=float)
    seen = (
        dummies.mask(pd.Series(rng.random(ROWS) < 0.3), axis=0) if together else holed(rng, dummies)
    )
    table = completed(seen.assign(y=region + rng.normal(0, 0.2, ROWS)))[list(dummies)]
    assert set(table.sum(axis=1)) == ({0, 1} if drop_first else {1})
    assert (table == dummies).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("remarks", [1, 3, 8, 40])
def test_remarks_and_boxes_are_left_as_they_are(rng, remarks):
    data = linear(rng, ROWS, x={}, y={"x": 1})
    texts = ["moved away in May", "could not be reached", "unwell", "came with her son"]
    data = data.assign(
        y=holed(rng, data["y"]),
        remark=pd.Series([texts[i % 4] for i in range(remarks)]),
        box=np.where(data["x"] > 0, "yes", None),
    )
    data["details"] = pd.Series(rng.normal(size=ROWS)).where(data["box"].notna())
    with pytest.warns(UserWarning, match="remark is .* box is either one value or blank"):
        table = completed(data)
    assert table["y"].notna().all()
    pd.testing.assert_frame_equal(table.drop(columns="y"), data.drop(columns="y"))
