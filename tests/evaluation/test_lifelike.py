import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mgraph
from mgraph import MGraphError, simulate
from mgraph.evaluation.peer import causal_learn


def unexplained(target, *features):
    design = np.column_stack([np.ones(len(target)), *features])
    return np.var(target - design @ np.linalg.lstsq(design, target)[0]) / np.var(target)


def test_skew_changes_the_scale_alone():
    plain, skewed = simulate(), simulate(skew=1)
    assert skewed.complete.skew().abs().min() > 1
    assert skewed.complete.skew().min() < 0
    pd.testing.assert_frame_equal(plain.data.rank(), skewed.data.rank())


def test_curves_bend_and_take_either_sign():
    truth = simulate(40, 4000, curves=1)
    assert truth.dag.edges == simulate(40, 2).dag.edges
    slopes, gains = [], []
    for parent, child, _ in truth.dag.edges:
        x, y = stats.zscore(truth.complete[[parent, child]].to_numpy()).T
        slopes.append(x @ y / len(x))
        gains.append(unexplained(y, x) - unexplained(y, *(x**k for k in range(1, 7))))
    assert min(slopes) < -0.3 and max(slopes) > 0.3
    assert np.median(gains) > 0.03


def test_interactions_are_products_of_parents():
    truth = simulate(20, 4000, interactions=1)
    scores = (truth.complete - truth.complete.mean()) / truth.complete.std()
    children = [name for name in scores if len(truth.dag.parents(name)) == 2]
    assert children
    for child in children:
        a, b = (scores[parent] for parent in truth.dag.parents(child))
        assert unexplained(scores[child], a, b, a * b) < 0.95 * unexplained(scores[child], a, b)


def test_gates_and_totals_are_added_to_the_same_table():
    plain, truth = simulate(mechanism="mnar"), simulate(mechanism="mnar", gates=2, totals=2)
    pd.testing.assert_frame_equal(truth.data[plain.data.columns], plain.data)
    assert list(truth.data.columns[20:]) == ["Q1", "F1", "Q2", "F2", "T1", "T2"]
    assert truth.data["F2"].isna().equals(truth.data["Q2"] == "no")
    assert truth.mgraph.missingness["F2"] == ["Q2"]
    for table in (truth.data, truth.complete):
        a, b, c = (table[part] for part in truth.dag.parents("T1"))
        np.testing.assert_allclose(table["T1"], a + b + c)
    assert set(truth.mgraph.missingness) == set(truth.data.columns[truth.data.isna().any()])


@pytest.fixture(scope="module")
def real():
    """Six labelled answers that all follow one trait, among columns that must be left out."""
    rng = np.random.default_rng(0)
    answers = np.digitize(rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 6)), [-0.5, 0.7])
    table = pd.DataFrame(np.array(["low", "mid", "high"])[answers], columns=list("abcdef"))
    table["a"] = table["a"].mask(rng.random(2000) < 0.2)
    return table.assign(
        id=range(2000), sparse=np.where(rng.random(2000) < 0.1, rng.normal(size=2000), np.nan)
    )


def conditional_p_value(table, x, y, given):
    strata = [part for _, part in table.groupby(given)] if given else [table]
    tests = [stats.chi2_contingency(pd.crosstab(s[x], s[y]), correction=False) for s in strata]
    return stats.chi2.sf(sum(t.statistic for t in tests), sum(t.dof for t in tests))


def test_a_resampled_table_is_markov_to_its_graph_and_shows_each_edge(real):
    truth = simulate(rows=20_000, like=real, seed=1)
    table, dag = truth.complete, truth.dag
    assert list(table) == list("abcdef")
    assert set(table.to_numpy().ravel()) == {"low", "mid", "high"}
    assert len(dag.edges) >= 5
    assert dag.edges == simulate(rows=10, like=real, seed=1).dag.edges
    for x, y in itertools.permutations(table, 2):
        given = [parent for parent in dag.parents(y) if parent != x]
        if dag.mark(x, y) == "-->":
            assert conditional_p_value(table, x, y, given) < 1e-20
        elif truth.mgraph.is_d_separated(x, y, given):
            assert conditional_p_value(table, x, y, given) > 1e-3


def test_a_derived_column_is_not_resampled():
    parts = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
    assert simulate(like=parts.assign(d=parts["a"] + parts["b"])).data.shape[1] == 3


def test_the_peer_takes_labels_of_any_type(real):
    data = simulate(like=real).data
    typed = data.astype({"a": "category", "b": "string"}).assign(c=(data["c"] == "low"))
    assert causal_learn(typed.astype({"c": "boolean"}), 0.01, "mvpc")
    methods = ["testwise", "causal-learn-testwise"]
    runs = mgraph.benchmark(rows=500, graphs=1, methods=methods, variation={"like": real})
    assert runs["shd"].notna().all()


def test_refusals(real):
    for options, message in [
        ({"skew": 2}, "skew"),
        ({"gates": -1}, "gates"),
        ({"totals": 7}, "Each total needs 3 columns"),
        ({"like": real, "curves": 0.5}, "leave `curves` out"),
        ({"like": real.head(20)}, "needs two usable columns"),
        ({"like": real.rename(columns={"a": "Q1"}), "gates": 1}, "named Q1"),
    ]:
        with pytest.raises(MGraphError, match=message):
            simulate(**options)
