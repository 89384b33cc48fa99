import os
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import assert_same, hide, linear, pair, pairs

import mgraph
from mgraph import MGraphError


@pytest.fixture
def cohort(rng):
    data = linear(rng, 600, a={}, b={}, c={"a": 1, "b": 1}, d={"c": 1}, e={"d": 0.11})
    return data.assign(a=hide(rng, data["a"], data["c"] < -1))


def test_strong_edges_are_stable_and_the_result_survives_saving(cohort, tmp_path):
    result = mgraph.stability(cohort, resamples=10, n_jobs=1)
    assert result.graph == mgraph.discover(cohort).graph
    table = result.stability.set_index(["source", "target"])
    assert table.loc[[("a", "c"), ("b", "c"), ("c", "d")], "adjacency"].tolist() == [1, 1, 1]
    assert table.loc[("a", "c"), "-->"] >= 0.8
    assert np.allclose(table.iloc[:, 1:-1].sum(axis=1), table["adjacency"])
    assert (result.edges["mark_stability"] <= result.edges["stability"]).all()
    result.save(tmp_path / "result.json")
    assert_same(mgraph.load(tmp_path / "result.json"), result)


def test_resampling_does_not_inflate_the_edges_of_noise(rng):
    data = pd.DataFrame(rng.normal(size=(300, 20)))
    result = mgraph.stability(data, resamples=20, alpha=0.01, max_depth=0, n_jobs=1)
    # A plain bootstrap would reject in 7% of the pairs.
    assert result.stability["adjacency"].sum() / 190 < 0.025


def test_a_column_that_is_constant_in_a_resample_is_untested_there(rng):
    data = linear(rng, 100, a={}, b={"a": 1}).assign(rare=np.arange(100) == 7, id=range(100))
    table = mgraph.stability(data, resamples=20, search="pc", n_jobs=1).stability
    assert 0.1 < table.set_index(["source", "target"]).loc[("a", "rare"), "untested"] < 0.7
    assert "id" not in {*table["source"], *table["target"]}


def test_a_time_limit_ends_the_resampling(cohort):
    result = mgraph.stability(cohort, resamples=100_000, search="pc", time_limit=0.5, n_jobs=1)
    assert result.partial
    assert "Time ran out after" in result.summary()


def test_workers_give_the_single_process_result_even_if_one_is_stopped(cohort):
    options = {"resamples": 12, "search": "pc"}
    alone = mgraph.stability(cohort, n_jobs=1, **options)
    assert_same(mgraph.stability(cohort, n_jobs=2, **options), alone)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        seen = []

        def stop_a_worker(progress):
            if progress.stage == "resamples" and progress.done == 4:
                seen.extend(client.run(os.getpid).items())
                os.kill(seen[0][1], signal.SIGTERM)

        address = cluster.scheduler_address
        assert_same(mgraph.stability(cohort, scheduler=address, **options), alone)
        assert_same(
            mgraph.stability(cohort, scheduler=address, progress=stop_a_worker, **options), alone
        )
        assert len(seen) == 2
        assert seen[0][0] not in client.nthreads()


def test_a_sweep_shows_the_edge_that_deletion_makes(rng):
    data = linear(rng, 4000, x={}, y={}, w={"x": 1, "y": 1})
    data["y"] = hide(rng, data["y"], data["w"] < 0)
    table = mgraph.sweep(data, alphas=[0.001, 0.01], strategies=["testwise", "mvpc"], n_jobs=1)
    assert table.iloc[-1].tolist() == ["x", "y", 0.5, "---", "---", "", ""]
    assert table["share"].tolist() == [1, 1, 0.5]
    with pytest.raises(MGraphError, match="alphas"):
        mgraph.sweep(data, alpha=0.01)


@pytest.mark.parametrize("levels", [False, True])
def test_a_shift_ties_a_column_to_the_cause_of_its_missingness(rng, levels):
    data = linear(rng, 2000, w={}, x={}, y={"x": 1}, u={}, v={"u": 1})
    data["y"] = hide(rng, data["y"] > 0 if levels else data["y"], data["w"] < -0.5).astype(float)
    table = mgraph.self_masking(data, "y", shifts=[-1, 1], m=5, n_jobs=1)
    changed = {pair(a, b): marks for a, b, *marks in table.itertuples(index=False)}
    assert [bool(mark) for mark in changed[pair("w", "y")]] == [True, False, True]
    assert pair("u", "v") in pairs(mgraph.discover(data).graph) - changed.keys()


def test_only_an_ordered_incomplete_column_can_be_shifted(cohort):
    data = cohort.assign(colour=["red", "green", "blue", None] * 150)
    for column, reason in [("b", "none of its cells"), ("colour", "no order"), ("A", "Did you")]:
        with pytest.raises(MGraphError, match=reason):
            mgraph.self_masking(data, column)


def test_self_masking_keeps_the_recoding_that_the_knowledge_names(cohort):
    data, knowledge = cohort.assign(months=12 * cohort["a"]), mgraph.Knowledge([["months"], ["c"]])
    assert mgraph.self_masking(data, "months", shifts=[0.01], knowledge=knowledge, m=3).empty
    with pytest.raises(MGraphError, match="a one-to-one recoding of months"):
        mgraph.self_masking(data, "a", knowledge=knowledge)


def test_a_sweep_leaves_out_the_strategies_that_its_test_cannot_use(cohort):
    table = mgraph.sweep(cohort[["a", "c"]], alphas=0.01, test="rcot")
    assert list(table)[3:] == ["testwise 0.01", "mvpc 0.01"]


def test_refusals_name_what_was_given(cohort):
    with pytest.raises(MGraphError, match="Did you mean 'resamples'"):
        mgraph.stability(cohort, resample=3)
    with pytest.raises(MGraphError, match="`missing` must be 'impute'"):
        mgraph.self_masking(cohort, "a", missing="mvpc")
    with pytest.raises(MGraphError, match="which the test 'rcot' cannot"):
        mgraph.self_masking(cohort, "a", test="rcot")
