"""Random intercepts, against statsmodels and against the bias of centring."""

import numpy as np
import pytest
from statsmodels.regression.mixed_linear_model import MixedLM

from mgraph.stats.levels import fit_random_intercepts, slopes, within


def test_one_response_agrees_with_a_linear_mixed_model():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 6, 60)
    subject = np.repeat(range(60), sizes)
    x = np.column_stack([np.ones(len(subject)), rng.normal(size=len(subject))])
    y = x @ [1, 0.5] + rng.normal(size=60)[subject] + rng.normal(size=len(subject))
    ours = fit_random_intercepts(x, y[:, None], sizes, np.ones(60), rng)
    theirs = MixedLM(y, x, subject).fit(reml=False)
    assert ours.slopes[:, 0] == pytest.approx(theirs.fe_params, abs=2e-3)
    assert ours.noise.item() == pytest.approx(theirs.scale, rel=0.02)


def test_lagged_slopes_escape_the_bias_of_centring():
    rng, true = np.random.default_rng(0), np.array([[0.5, 0.3], [0, 0.4]])
    levels, visits = rng.normal(size=(4000, 1)), [np.zeros((4000, 2))]
    for _ in range(20):
        visits.append(visits[-1] @ true + levels + rng.normal(size=(4000, 2)))
    cells, sizes = np.stack(visits[-5:], axis=1), np.full(4000, 4)
    past, now = cells[:, :-1].reshape(-1, 2), cells[:, 1:].reshape(-1, 2)
    x = np.hstack([past, cells[:, 0].repeat(4, axis=0)])
    assert fit_random_intercepts(x, now, sizes, np.ones(4000), rng).slopes[:2] == pytest.approx(
        true, abs=0.06
    )
    assert np.abs(slopes(within(past, sizes), within(now, sizes)) - true).max() > 0.2
