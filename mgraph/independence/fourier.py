"""The Fourier features on which RCoT regresses x and y, within one block of rows.

Each function takes columns that vary in those rows, and returns a row for each feature.
"""

import itertools
import zlib
from collections.abc import Sequence

import numpy as np

from mgraph.table.column import Column

MOST_WAVES = 32
"""The most cosine features of each continuous column."""
MOST_FREQUENCIES = 64
"""Random frequencies of all columns together. Each gives a sine and a cosine."""
MOST_STRATA, MOST_PRODUCTS, MOST_TURNS = 256, 28, 24
RANK_KNOTS = np.linspace(0, 1, 11)


def random_stream(column: Column, seed: int) -> np.random.Generator:
    """Keyed by name, so that a column draws the same numbers in any table and any question."""
    return np.random.default_rng([seed, zlib.crc32(ascii(str(column.name)).encode())])


def fixed_features(given: Sequence[Column], rows: np.ndarray, size: float, seed: int) -> np.ndarray:
    """Return as many features of the given columns as `size` rows can support."""
    ones = np.ones((1, len(rows)))
    if not given:
        return ones
    if all(column.is_discrete for column in given):
        strata = np.zeros(len(rows), int)
        for column in given:
            strata = _renumbered(strata * column.level_count + column.codes[rows])
        if strata.max() < min(size / 4, MOST_STRATA):
            return _dummies(strata)

    supported = min(1.5 * size**0.5 / len(given) ** 0.7, size / 10 / len(given))
    waves = int(np.clip(supported, 1, MOST_WAVES))
    frequencies = int(min(size / 32, MOST_FREQUENCIES)) if len(given) > 1 else 0
    # From long waves to short ones, since the scale of an interaction is not known.
    scales = np.linspace(3, 9, frequencies)[:, None] / len(given) ** 0.5
    features, lines = [ones], []
    angles = np.zeros((frequencies, len(rows)), np.float32)
    for column in given:
        draws = random_stream(column, seed)
        if column.is_discrete:
            codes = _renumbered(column.codes[rows])
            features.append(_dummies(codes)[1:])
        if column.kind == "nominal":
            angles += draws.normal(size=(frequencies, codes.max() + 1)).astype(np.float32)[:, codes]
            continue
        lines.append(line := _centred(column.values[rows]))
        place = _place(line, column.quantiles[rows])
        slopes = scales * draws.normal(size=(frequencies, 1))
        angles += slopes.astype(np.float32) * place.astype(np.float32)
        if not column.is_discrete:
            features += [np.stack([line, line * line, line * line * line]), cosines(place, waves)]
    pairs = itertools.islice(itertools.combinations(lines, 2), frequencies)
    products = [(a * b)[None] for a, b in pairs]
    return np.concatenate([*features, *products, np.cos(angles), np.sin(angles)])


def indices(given: Sequence[Column], rows: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return two indices for a single-index model: a quadratic fit, and its linear part."""
    lines = np.array([_centred(column.values[rows]) for column in given])
    pairs = itertools.combinations_with_replacement(lines, 2)
    products = [a * b for a, b in itertools.islice(pairs, min(len(rows) // 10, MOST_PRODUCTS))]
    design = np.array([*lines, *products, np.ones(len(rows))])
    slopes = np.linalg.lstsq(design @ design.T, design @ target, rcond=1e-10)[0]
    return np.stack([slopes[: len(lines)] @ lines, slopes @ design])


def index_features(
    given: Sequence[Column], rows: np.ndarray, index: np.ndarray, size: float
) -> np.ndarray:
    """Return cosine features along an index, which must not be constant."""
    place = _place(index, np.interp(index, np.quantile(index, RANK_KNOTS), RANK_KNOTS))
    waves = cosines(place, int(np.clip(size**0.5 / 2, 2, MOST_WAVES // 2)))
    # The direction of the index is an estimate. These let the fit turn it.
    count = int(min(size / 200, MOST_TURNS / len(given)))
    return np.concatenate([waves, *(_centred(c.values[rows]) * waves[:count] for c in given)])


def step_feature(column: Column, rows: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return the step that best explains the residuals, since cosines cannot follow a jump."""
    codes = _renumbered(column.values[rows])
    return codes <= np.abs(np.bincount(codes, residuals).cumsum()[:-1]).argmax()


def cosines(place: np.ndarray, count: int) -> np.ndarray:
    """The first waves on [0, 1]. In single precision, NumPy takes several at a time."""
    multiples = np.pi * np.arange(1, count + 1, dtype=np.float32)
    return np.cos(multiples[:, None] * place.astype(np.float32))


def _renumbered(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]


def _dummies(codes: np.ndarray) -> np.ndarray:
    return (codes == np.arange(codes.max() + 1)[:, None]).astype(float)


def _centred(values: np.ndarray) -> np.ndarray:
    return (values - np.median(values)) / np.ptp(values)


def _place(values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Map to [0, 1]. Ranks resolve the crowded middle, and values the sparse tails."""
    return ((values - values.min()) / np.ptp(values) + (ranks - ranks.min()) / np.ptp(ranks)) / 2
