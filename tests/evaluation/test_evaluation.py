import math

import numpy as np
import pandas as pd
import pytest

import mgraph
from mgraph import Graph, Knowledge, MGraphError, simulate
from mgraph.evaluation import benchmark


@pytest.mark.parametrize("mechanism", ["mar", "mnar"])
@pytest.mark.parametrize("seed", range(5))
def test_the_protocol(mechanism, seed):
    simulation = simulate(20, 4000, mechanism=mechanism, seed=seed)
    causes = simulation.mgraph.missingness
    assert simulation.mgraph.mechanism == mechanism.upper()
    assert simulation.mgraph.spurious_edges()
    assert not simulation.mgraph.broken_assumptions()
    assert set(causes) == set(simulation.data.columns[simulation.data.isna().any()])
    assert len(causes) == 10
    for name, (cause,) in causes.items():
        hidden = simulation.data[name].isna().to_numpy()[simulation.complete[cause].argsort()]
        assert hidden[:400].mean() == pytest.approx(0.9, abs=0.06)
        assert hidden[-1200:].mean() == pytest.approx(0.1, abs=0.04)
    pd.testing.assert_frame_equal(simulation.data, simulation.complete.mask(simulation.data.isna()))


def test_the_variations():
    assert np.mean(
        [len(simulate(30, 2, degree=4, seed=s).dag.edges) for s in range(30)]
    ) == pytest.approx(60, abs=4)
    assert simulate(mechanism="mcar").mgraph.mechanism == "MCAR"
    assert not simulate(mechanism="none").data.isna().any().any()
    assert len(simulate(mechanism="self-masking").mgraph.broken_assumptions()) == 10
    assert {len(found) for found in simulate(causes=3).mgraph.missingness.values()} == {3}
    assert simulate(noise="exponential").complete.skew().min() > 0.4
    hidden = simulate(latents=2)
    assert (hidden.mgraph.latent, hidden.data.shape) == (["L1", "L2"], (1000, 20))
    assert simulate(columns="discrete").complete.nunique().max() <= 4
    assert len(set(mgraph.discover(simulate(columns="mixed").data).kinds.values())) == 4
    sparse = simulate(mechanism="mnar", incomplete=1, missing_rate=0.7).data
    assert sparse.isna().mean().mean() == pytest.approx(0.7, abs=0.02)
    pd.testing.assert_frame_equal(simulate(seed=4).data, simulate(seed=4).data)
    with pytest.raises(MGraphError, match="Under MAR every cause is complete"):
        simulate(incomplete=1)


def test_scores():
    truth = Graph([("a", "b"), ("c", "b"), ("c", "d", "---"), ("d", "e", "---")])
    learned = Graph([("a", "b"), ("b", "c"), ("d", "c", "---"), ("a", "e"), ("a", "d", "---")])
    scores = mgraph.compare_graphs(learned, truth)
    assert (scores.shd, scores.skeleton_errors) == (4, 3)
    assert (scores.adjacency_precision, scores.adjacency_recall) == (3 / 5, 3 / 4)
    assert (scores.arrow_precision, scores.arrow_recall) == (1 / 3, 1 / 2)
    assert math.isnan(mgraph.compare_graphs(Graph(), truth).arrow_precision)


def test_violated_knowledge():
    graph = Graph([("b", "a"), ("b", "c"), ("c", "d", "---"), ("a", "d", "---")])
    forbidden = [("b", "c"), ("c", "d"), ("d", "c"), ("a", "d")]
    assert mgraph.violated_knowledge(graph, Knowledge([["a"], ["b"]], [("a", "c")], forbidden)) == [
        "a --> c is required",
        "b --> a runs against the tiers",
        "b --> c is forbidden",
        "c --- d is forbidden",
    ]


def test_a_peers_crashes_are_counted_and_left_out_of_the_ratios(monkeypatch):
    real, calls = benchmark.causal_learn, []

    def flaky(*args, **options):
        calls.append(1)
        if len(calls) == 2:  # The first call is the warm-up.
            raise ValueError("singular")
        return real(*args, **options)

    monkeypatch.setattr(benchmark, "causal_learn", flaky)
    methods = ["mvpc", "causal-learn-mvpc"]
    runs = mgraph.benchmark(variables=8, rows=400, mechanisms="mar", methods=methods, graphs=3)
    assert runs["crash"].dropna().tolist() == ["ValueError: singular"]
    summary = benchmark.summarise_runs(runs)
    assert summary["crashes"].tolist() == [0, 1]
    shd = runs.pivot(index="seed", columns="method", values="shd").dropna().sum()
    assert summary["shd_ratio"].tolist() == [shd[methods[0]] / shd[methods[1]], 1]
