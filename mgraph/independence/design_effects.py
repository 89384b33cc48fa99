"""What each question's rows are worth under the table's sampling design."""

import numpy as np

from mgraph.independence.moments import features_of, for_each_chunk
from mgraph.independence.questions import Samples
from mgraph.stats.linearisation import Linearised, linearise
from mgraph.stats.moments import Moments
from mgraph.table.table import Table


def linearised(
    table: Table,
    questions: np.ndarray,
    samples: Samples,
    features: np.ndarray,
    owners: np.ndarray,
    moments: Moments,
) -> Linearised:
    """From the weighted moments of the features, which come in the order given, x, y."""
    assert table.design is not None
    found = linearise(
        table.features, table.mask_bits, samples.masks(table), samples.weights, samples.factors,
        features, owners, np.ascontiguousarray(questions, np.int32), moments.covariance,
        moments.mean, table.design.layout,
    )  # fmt: skip
    return Linearised(*found.T)


def design_effects(table: Table, questions: np.ndarray, samples: Samples) -> Linearised:
    """As `linearised`, for a test that has no moments of its own."""
    features = features_of(table, questions, first=2)
    found = np.zeros((len(Linearised._fields), len(questions)))

    def keep(chunk: np.ndarray, moments: Moments) -> None:
        own = features[chunk]
        found[:, chunk] = linearised(
            table, questions[chunk], samples[chunk], own, table.feature_owner[own], moments
        )

    for_each_chunk(table, features, samples, keep)
    return Linearised(*found)
