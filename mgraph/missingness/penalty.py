"""Scores over imputations, in which each edge pays for the information that was lost.

Imputed cells add noise that looks like evidence: a likelihood ratio on the mean of the imputed
statistics is some f times what it should be. So a pair is worth n/f rows, and its edge costs
f times what it would on a complete table of that size.
"""

import numpy as np
from scipy import special

from mgraph._runtime.notes import Note
from mgraph._runtime.threads import gram, in_parallel, slices
from mgraph.families.gaussian_score import GaussianScore
from mgraph.families.multinomial_score import MultinomialScore
from mgraph.families.scores import Score
from mgraph.missingness.shapes import CLEAR_MISFIT, centred_features
from mgraph.missingness.strategies.imputed import MOST_GAIN, Imputed
from mgraph.table.table import Table

PER_LOG_ROWS = 1.5
"""An edge costs this many times BIC's log n."""
FALSE_EDGES = 0.25
"""Or more, if that is needed to expect no more edges than this among independent columns."""
PER_PARAMETER = 3.0
"""The price of each further parameter. BIC's log n would bar all but the strongest big tables."""
MOST_VERSIONS = 5
"""Imputations that the multinomial score counts, since each costs a pass over the rows."""
MOST_LOSS = 3.0
"""The inflation of a pair is at most this many times what deleting its missing rows would give."""
SOME_MISFIT, MOST_FOR_SKEW = 1.4, 2.0
STRONG = 0.1
"""A partial R² that is an edge however badly the linear model fits."""


def choose_score(imputed: Imputed, notes: list[Note]) -> tuple[str, Score]:
    table = imputed.table
    if table.is_discrete.all() and not len(table.incomplete) and not table.is_ordinal.any():
        return "multinomial", multinomial_score(imputed)
    name = "block-Gaussian" if table.is_discrete.any() else "Gaussian"
    return name, gaussian_score(imputed, notes)


def affordable(table: Table) -> np.ndarray:
    """The pairs with few enough parameters that some dependence could pay for an edge."""
    widths = np.diff(table.feature_starts)
    return PER_PARAMETER * np.outer(widths, widths) < table.rows


def _edge_prices(
    imputed: Imputed, rows: np.ndarray, inflation: np.ndarray, extra: np.ndarray | float
) -> np.ndarray:
    inflation = np.maximum(inflation, rows / (MOST_GAIN * np.maximum(imputed.overlap, 1)))
    inflation = np.minimum(inflation, np.maximum(rows / np.e, 1))
    pairs = len(inflation) * (len(inflation) - 1) / 2
    least = special.chdtri(1, min(FALSE_EDGES / pairs, 0.005))
    return inflation * (np.maximum(PER_LOG_ROWS * np.log(rows / inflation), least) + extra)


def gaussian_score(imputed: Imputed, notes: list[Note]) -> GaussianScore:
    table = imputed.table
    starts, rows = table.feature_starts - 1, table.masks.sum(axis=1)[table.mask_of].astype(float)
    total, each = 0.0, []
    for completed in imputed.tables():
        covariances = _covariances(completed)
        total += covariances
        # Partial correlations given all the rest, but for their sign.
        each.append(_correlation(_precision(_correlation(covariances[0]), table.rows)))
    correlations = np.array([_correlation(covariance) for covariance in np.asarray(total)])

    inflation = np.ones((len(table), len(table)))
    if imputed.m > 1:
        between = np.var(np.arctanh(np.clip(each, -0.999999, 0.999999)), axis=0, ddof=1)
        inflation += (1 + 1 / imputed.m) * table.rows * _block_means(between, starts)
        # One very sparse column among "all the rest" must not price every other edge out.
        inflation = np.minimum(
            _smoothed(inflation), MOST_LOSS * table.rows / np.maximum(imputed.overlap, 1)
        )
    inflation *= _tail_weight(imputed, correlations[0], starts)
    widths = np.diff(starts)
    extra = PER_PARAMETER * (np.outer(widths, widths) - 1)
    prices = _edge_prices(imputed, np.minimum.outer(rows, rows), inflation, extra)
    curved, uneven = imputed.misfit
    # It is measured among continuous columns, and counts as far as those make up the table.
    curved **= np.mean(~table.is_discrete) ** 2
    if curved > CLEAR_MISFIT:
        text = f"Most relations are curved, so an edge cost up to {curved:.0f} times as much."
        notes.append(Note("curved", text, factor=float(curved)))
        prices = np.maximum(prices, np.minimum(prices * curved, STRONG * table.rows))
    elif imputed.m > 1 and uneven > SOME_MISFIT:
        # A linear imputer is then a little biased, and its bias shows as weak edges.
        factor = min(uneven, MOST_FOR_SKEW)
        text = f"Some relations are curved, so an edge cost {factor:.1f} times as much."
        notes.append(Note("curved", text, factor=float(factor)))
        prices = prices * factor
    return GaussianScore(correlations, table.mask_of, rows, starts, prices)


def _covariances(table: Table) -> np.ndarray:
    """The covariance of the features on each mask's rows."""
    if not len(table.incomplete):
        mean = table.products[0, 1:] / table.rows
        return (table.products[1:, 1:] / table.rows - np.outer(mean, mean))[None]
    centred = centred_features(table)
    parts = (centred[:, mask] for mask in table.masks)
    return np.array(
        [gram(part - part.mean(axis=1, keepdims=True)) / part.shape[1] for part in parts]
    )


def _correlation(covariance: np.ndarray) -> np.ndarray:
    spread = np.sqrt(np.where(covariance.diagonal() > 1e-20, covariance.diagonal(), np.inf))
    return covariance / np.outer(spread, spread)


def _precision(correlation: np.ndarray, rows: int) -> np.ndarray:
    ridge = 1e-6 + min(1, len(correlation) / rows) ** 2
    return np.linalg.inv(correlation + ridge * np.eye(len(correlation)))


def _block_means(matrix: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sums = np.add.reduceat(np.add.reduceat(matrix, starts[:-1], axis=0), starts[:-1], axis=1)
    return sums / np.outer(np.diff(starts), np.diff(starts))


def _smoothed(inflation: np.ndarray) -> np.ndarray:
    """Twenty imputations give a rough variance, so lean on the product of each column's own."""
    logs, size = np.log(inflation), len(inflation)
    if size < 4:
        return inflation
    totals = logs.sum(axis=1) - logs.diagonal()
    own = (totals - totals.sum() / (2 * size - 2)) / (size - 2)
    return np.maximum(np.exp(0.2 * logs + 0.8 * (own[:, None] + own)), 1)


def _tail_weight(imputed: Imputed, correlation: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """How much more a pair's partial correlation varies than it would for normal columns.

    This is the sandwich variance. It is large where a few rows carry the whole association, as
    with two rare conditions that happen to meet in one patient.
    """
    table, centred = imputed.table, imputed.centred
    covariance = gram(centred) / table.rows
    slopes = _precision(correlation, table.rows) / np.sqrt(covariance.diagonal()).clip(1e-100)
    slopes /= np.sqrt((slopes @ covariance * slopes).sum(axis=1, keepdims=True).clip(1e-200))

    def powers(rows: slice) -> np.ndarray:
        residuals = slopes @ centred[:, rows]
        squares = residuals * residuals
        return np.stack([squares @ squares.T, (squares * residuals) @ residuals.T])

    parts = slices(table.rows, centred.size * len(centred) / 10)
    even, odd = sum(in_parallel(powers, parts), np.zeros(1)) / table.rows
    # These residuals are given each other, which would explain that one patient away. Given the
    # rest alone they are u − sv and v − su, and this is the mean square of their product.
    s = (slopes @ covariance @ slopes.T).clip(-0.999, 0.999)
    fourth = np.add.outer(even.diagonal(), even.diagonal()) + 2 * even
    product = (1 + s * s) ** 2 * even - 2 * s * (1 + s * s) * (odd + odd.T) + s * s * fourth
    weight = _block_means(product / ((1 - s * s) ** 2 * (1 + 2 * s * s)), starts)
    share = table.masks.mean(axis=1)[table.mask_of]
    # Two columns behind one gate are both 0 there, which is no heavy tail.
    weight *= np.maximum.outer(share, share)
    return np.maximum(weight - np.sqrt(8 / table.rows), 1)


def multinomial_score(imputed: Imputed) -> MultinomialScore:
    table, codes = imputed.table, imputed.codes
    inflation = np.ones(len(table))
    for column in range(len(table) if imputed.m > 1 else 0):
        # The share of information lost: how often two imputations differ, against two rows.
        differ = (codes[1:, column] != codes[:-1, column]).mean()
        lost = differ / (1 - np.sum((np.bincount(codes[0, column]) / table.rows) ** 2))
        inflation[column] += (1 + 1 / MOST_VERSIONS) * min(lost, 0.95) / (1 - min(lost, 0.95))
    prices = _edge_prices(
        imputed, np.array(table.rows), np.outer(inflation, inflation), -PER_PARAMETER
    )
    versions = codes[:: -(-imputed.m // MOST_VERSIONS)]
    stacked = np.concatenate(list(versions), axis=1).astype(np.uint32)
    return MultinomialScore(
        stacked, table.level_counts, table.rows, prices, PER_PARAMETER, inflation
    )
