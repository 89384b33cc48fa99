import numpy as np
import pandas as pd
import pytest
from helpers import nodes_of

import mgraph
from mgraph.graph.knowledge import Knowledge
from mgraph.missingness.directions import best_fitting
from mgraph.missingness.learning import Learned, Learner
from mgraph.missingness.straightening import straightened


def learner_of(data):
    nodes = nodes_of(data)
    return Learner(nodes, Knowledge().constraints([*data]), nodes.judgeable, None, 0)


def curved_columns(data):
    learner = learner_of(data)
    nodes = straightened(learner, [learner.nodes.as_observed()]).nodes
    return {name for name, curve in zip(data, nodes.curves, strict=True) if curve > 1}


def test_a_linear_gaussian_table_gets_no_curve():
    assert nodes_of(mgraph.simulate(10, 3000, mechanism="none").data).curves.max() == 1


def test_skewed_noise_makes_no_curve_and_a_real_curve_stays_local(rng):
    a, b, c, x, y = rng.exponential(size=(5, 5000))
    data = pd.DataFrame({"a": a, "b": b, "c": 0.3 * c + a + 0.5 * b})
    assert nodes_of(data).curves.max() > 1  # The screen alone is misled.
    assert curved_columns(data) == set()
    x = rng.normal(size=5000)
    assert curved_columns(data.assign(x=x, y=y + x + x * x)) in ({"x"}, {"x", "y"})


@pytest.mark.parametrize("cause", ["a", "b"])
def test_imputation_turns_an_open_edge_the_way_that_skewed_noise_fits(rng, cause):
    first, noise = rng.exponential(size=(2, 3000))
    data = pd.DataFrame({"a": first + noise, "b": first + noise}).assign(**{cause: first})
    learner = learner_of(data)
    draws = [learner.nodes.as_observed()]
    arrows = best_fitting(learner, learner.draft(draws, Learned.empty(2)), draws[0])
    assert np.argwhere(arrows).tolist() == [[0, 1] if cause == "a" else [1, 0]]
