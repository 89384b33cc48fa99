"""Small tables and slow, obvious references that several test files share."""

import dataclasses
import itertools

import numpy as np
import pandas as pd

import mgraph
from mgraph.families import scores
from mgraph.families.nodes import Nodes
from mgraph.families.penalty import gaussian_score, multinomial_score
from mgraph.families.scaling import scales_of
from mgraph.table.intake import take_in

STRATEGIES = ["listwise", "testwise", "permc", "drw", "mvpc", "impute"]


def pairs(graph):
    return {frozenset(edge[:2]) for edge in graph.edges}


def pair(a, b):
    return frozenset((a, b))


def subsets(items):
    return itertools.chain.from_iterable(
        itertools.combinations(items, size) for size in range(len(items) + 1)
    )


def random_dag(rng, size, chance):
    names = [f"v{i}" for i in rng.permutation(size)]
    arrows = [edge for edge in itertools.combinations(names, 2) if rng.random() < chance]
    return mgraph.Graph(arrows, names)


def linear(rng, rows, **parents):
    """A linear Gaussian table: linear(rng, 100, x={}, y={"x": 0.8})."""
    table = {}
    for name, weights in parents.items():
        table[name] = sum(w * table[p] for p, w in weights.items()) + rng.normal(size=rows)
    return pd.DataFrame(table)


def hide(rng, column, low):
    """Hide 90% of the cells where `low`, and 10% of the others."""
    return column.mask(rng.random(len(column)) < np.where(low, 0.9, 0.1))


def with_oracle(graph, **options):
    """Discover with a perfect test. The table only says which columns there are."""
    oracle = mgraph.Oracle(graph)
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.normal(size=200) for name in oracle.graph.variables})
    for name in oracle.graph.missingness:
        data[name] = data[name].mask(rng.random(200) < 0.15)
    return mgraph.discover(data, test=oracle, **options)


def assert_same(a, b):
    for field in dataclasses.fields(a):
        first, second = getattr(a, field.name), getattr(b, field.name)
        if isinstance(first, pd.DataFrame):
            pd.testing.assert_frame_equal(first, second, check_dtype=len(first) > 0)
        else:
            assert first == second
    assert (a.graph, a.mgraph, a.summary()) == (b.graph, b.mgraph, b.summary())


def nodes_of(data):
    """The columns of a table with no gates, in order of name, as the families see them."""
    scales = scales_of(take_in(data).usable)
    return Nodes(scales, np.ones((len(scales), len(data)), bool))


def scores_of(nodes):
    """The two scores of a complete table, with a penalty of 12 for an edge."""
    ones, draws = np.ones((len(nodes), len(nodes))), [nodes.as_observed()]
    by_tables = multinomial_score(nodes, draws, ones > 0, 12.0, ones)
    return gaussian_score(nodes, draws)._replace(penalties=12 * ones), by_tables


@mgraph.kernel
def around(score, child, parents, adds):
    """Only a kernel can call a score."""
    return scores.around(score, child, parents, adds)
