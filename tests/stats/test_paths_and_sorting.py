"""The small graph and sorting routines, against networkx, SciPy and NumPy."""

import networkx as nx
import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.sparse import csgraph

from mgraph.stats import noise, paths
from mgraph.table.column import Column
from mgraph.table.derived.sample import Sample
from mgraph.table.scale import is_near_normal


@pytest.mark.parametrize("density", [0, 0.05, 0.3])
def test_paths_agree_with_the_libraries(rng, density):
    order, ranks = rng.permutation(25), rng.integers(3, size=25)
    arrows = np.triu(rng.random((25, 25)) < density, 1)[np.ix_(order, order)]
    graph = nx.DiGraph(arrows)
    for node in graph:
        assert {*np.flatnonzero(paths.descendants(arrows, node))} == nx.descendants(graph, node)
    assert (paths.components(arrows) == csgraph.connected_components(arrows, False)[1]).all()
    assert [*paths.topological_order(arrows)] == [*nx.lexicographical_topological_sort(graph)]
    by_rank = nx.lexicographical_topological_sort(graph, ranks.item)
    assert [*paths.topological_order(arrows, ranks)] == [*by_rank]


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x.round(1),
        lambda x: x.round(),
        lambda x: (x * 1e6).round(),
        lambda x: (x * 1e17).round(),
        lambda x: x * 1e-310,
        lambda x: x.clip(-1.7, 1.7) * 1e308,
        lambda x: np.exp(40 * x),
        lambda x: x * 0,
        lambda x: x * np.nan,
    ],
)
def test_a_column_is_sorted_at_any_scale(rng, change):
    values = np.where(rng.random(500) < 0.2, np.nan, change(rng.normal(size=500)))
    column, held = Column("x", "continuous", values), ~np.isnan(values)
    assert (column.order == np.argsort(values, kind="stable")[: held.sum()]).all()
    assert np.array_equal(column.levels, np.unique(values[held]))
    ranks = (stats.rankdata(values[held]) - 0.5) / held.sum()
    np.testing.assert_allclose(column.quantiles[held], ranks, rtol=1e-6)


@pytest.mark.parametrize("missing", [0, 0.002, 0.3])
def test_a_samples_correlations_are_pairwise(rng, missing):
    values = 1e6 + rng.uniform(size=(6, 6)) @ rng.uniform(size=(6, 900))
    values[rng.random(values.shape) < missing] = np.nan
    columns = [Column(j, "continuous", own) for j, own in enumerate(values)]
    found = Sample(columns, np.arange(900), in_logs=False).correlations()
    for a, b in np.ndindex(6, 6):
        both = ~np.isnan(values[a] + values[b])
        assert found[a, b] == pytest.approx(np.corrcoef(values[[a, b]][:, both])[0, 1], abs=1e-5)


def test_near_normal_goes_by_skew_and_kurtosis(rng):
    verdicts = set()
    for shape in np.geomspace(4, 60, 15):
        for values in (rng.gamma(shape, size=800), 1e9 + rng.standard_t(shape, size=800)):
            expected = abs(stats.skew(values)) < 0.5 and stats.kurtosis(values) < 1.5
            assert is_near_normal(Column("x", "continuous", np.append(values, np.nan))) == expected
            verdicts.add(expected)
    assert len(verdicts) == 2


def test_the_density_of_noise_is_a_gaussian_filter(rng):
    residuals, per_unit = rng.exponential(size=2000) - 1, noise.STEPS / 2 / noise.REACH
    counts = np.bincount(noise._places(residuals), minlength=noise.STEPS) * per_unit / 2000
    expected = ndimage.gaussian_filter1d(counts, 0.6 * 2000**-0.2 * per_unit) + noise.FLOOR
    found = noise.Noise.unless_normal(residuals).log_densities
    np.testing.assert_allclose(found, np.log(expected), atol=1e-5)
