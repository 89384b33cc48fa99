"""Little's test that values are missing completely at random (JASA, 1988).

Under MCAR, the rows of each pattern are a random sample, so their means differ from the overall
means only by chance. The statistic adds up those Mahalanobis distances.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from mgraph._runtime.notes import Note, as_notes
from mgraph.imputation.drawing import as_incomplete_table
from mgraph.imputation.protocol import IncompleteTable
from mgraph.imputation.registry import get_imputer
from mgraph.table.column import Column
from mgraph.table.derived import Derivation
from mgraph.table.table import Table

MIN_OBSERVED = 10
ROWS_PER_FEATURE = 3
MOST_FEATURES = 150
MOST_ROWS = 50_000
MOST_WORK = 2e9
"""EM stops after about this many multiplications, which take a few seconds."""
HEAVY_TAILS = 1.1
"""Past this ratio of the statistic's variance to a chi-square's, the p-value allows for it."""


@dataclass(frozen=True)
class MCARTest:
    #: NaN if the test cannot be made. `notes` then says why.
    p_value: float = math.nan
    statistic: float = math.nan
    df: int = 0
    patterns: int = 0
    notes: tuple[Note, ...] = ()


def not_made(reason: str) -> MCARTest:
    return MCARTest(notes=(Note("mcar-not-made", reason),))


class _Group(NamedTuple):
    """The rows of one pattern."""

    seen: np.ndarray
    cells: np.ndarray


def little_test(table: Table, derivations: Sequence[Derivation], seed: int) -> MCARTest:
    """Run the test, or return a result whose note says why it cannot be made."""
    if not len(table.incomplete):
        return not_made("No usable column has a missing cell.")
    if table.rows < max(ROWS_PER_FEATURE * len(table), MIN_OBSERVED):
        reason = f"{table.rows} rows are too few for the covariances of {len(table)} columns."
        return not_made(f"{reason} Choose fewer columns.")
    rows, notes = np.arange(table.rows), []
    if table.rows > MOST_ROWS:
        rows = np.random.default_rng(seed).choice(rows, MOST_ROWS, replace=False)
        text = f"It used a random {MOST_ROWS:,} rows."
        notes.append(Note("mcar-sampled", text))
    columns = _compared_columns(table, derivations, rows, notes)
    if not columns:
        return not_made(f"No column has {MIN_OBSERVED} observed values.")
    incomplete = as_incomplete_table(columns)
    features = np.hstack([incomplete.encode(j, c) for j, c in enumerate(incomplete.values.T)])
    groups = list(_groups(features, table.masks[:, rows]))
    df = sum(len(group.seen) for group in groups) - features.shape[1]
    if df < 1:
        return not_made("No column is observed in more than one pattern.")
    sizes = np.array([len(group.cells) for group in groups])
    if sizes.max() == 1:
        return not_made("No two rows have the same pattern. Choose fewer columns.")
    if 2 * np.count_nonzero(sizes == 1) > sizes.sum():
        text = "Most rows have a pattern of their own, so the test has little power."
        notes.append(Note("mcar-low-power", text))

    statistic, variance = _distance(groups, _covariance(incomplete, features, len(groups)))
    scale = variance / (2 * df)
    if scale > HEAVY_TAILS:
        text = "The p-value allows for heavy tails, which would overstate the evidence."
        notes.append(Note("mcar-heavy-tails", text))
    else:
        scale = 1.0
    p_value = float(chdtrc(df / scale, statistic / scale))
    return MCARTest(
        p_value, statistic, df, len(groups), (*notes, *as_notes(incomplete.notes, "imputer"))
    )


def _compared_columns(
    table: Table, derivations: Sequence[Derivation], rows: np.ndarray, notes: list[Note]
) -> list[Column]:
    """The columns whose means are compared. The others still help to define the patterns."""
    columns = [replace(column, values=column.values[rows]) for column in table.columns]
    fullest_first = sorted(range(len(table)), key=lambda j: -len(columns[j].order))
    kept = {
        j
        for j, column in enumerate(columns)
        if len(column.order) >= MIN_OBSERVED and column.level_count > 1
    }
    # A column that others determine would make the covariance singular.
    for j in reversed(fullest_first):
        if any(one.column == j and kept >= {*one.sources} for one in derivations):
            kept.discard(j)
    room, widths = min(MOST_FEATURES, len(rows) // ROWS_PER_FEATURE), np.diff(table.feature_starts)
    for j in (j for j in fullest_first if j in kept):
        if widths[j] <= room:
            room -= widths[j]
        else:
            kept.remove(j)
    if left_out := [str(name) for j, name in enumerate(table.names) if j not in kept]:
        listed = ", ".join(left_out) if len(left_out) <= 12 else f"{len(left_out)} columns"
        text = f"Means were not compared for {listed} (derived, sparse or beyond the limit)."
        notes.append(Note("mcar-columns-left-out", text))
    return [columns[j] for j in sorted(kept)]


def _groups(features: np.ndarray, masks: np.ndarray) -> Iterator[_Group]:
    """Split the rows by their pattern of missingness, and keep the features that each observes."""
    _, pattern = np.unique(np.packbits(masks, axis=0).T, axis=0, return_inverse=True)
    order = np.argsort(pattern.ravel(), kind="stable")
    for cells in np.split(features[order], np.cumsum(np.bincount(pattern.ravel()))[:-1]):
        if len(seen := np.flatnonzero(~np.isnan(cells[0]))):
            yield _Group(seen, cells[:, seen])


def _covariance(table: IncompleteTable, features: np.ndarray, patterns: int) -> np.ndarray:
    """Estimate the covariance of the features by EM."""
    holes, width = np.isnan(features).sum(axis=1), features.shape[1]
    work = patterns * np.mean(holes**3.0) / 2 + np.sum((holes + width / 8) * (holes + width))
    # With few complete rows the likelihood has no maximum, so EM keeps its usual prior.
    ridge = 0 if np.count_nonzero(holes == 0) >= ROWS_PER_FEATURE * width else None
    iterations = int(np.clip(MOST_WORK / work, 10, 300))
    em: Any = get_imputer("em", ridge=ridge, max_iterations=iterations)
    return em.covariance(table)


def _distance(groups: Sequence[_Group], covariance: np.ndarray) -> tuple[float, float]:
    """Little's d², and its variance under MCAR for rows with tails like these."""
    # The means that minimise d² are EM's limit. Solving for them spares waiting for it.
    information, score = np.zeros_like(covariance), np.zeros(len(covariance))
    for seen, cells in groups:
        precision = np.linalg.inv(covariance[np.ix_(seen, seen)])
        information[np.ix_(seen, seen)] += len(cells) * precision
        score[seen] += precision @ cells.sum(axis=0)
    mean = np.linalg.solve(information, score)

    statistic, spread = 0.0, 0.0
    for seen, cells in groups:
        deviations = cells - mean[seen]
        weighted = np.linalg.solve(covariance[np.ix_(seen, seen)], deviations.T).T
        statistic += deviations.mean(axis=0) @ weighted.sum(axis=0)
        spread += np.sum(((deviations * weighted).sum(axis=1) - len(seen)) ** 2)

    # d² is a sum over pairs of rows within a pattern. A term of two different rows varies as for
    # normal data. A row's term with itself depends on the tails, and counts most in rare patterns.
    sizes, widths = np.array([group.cells.shape for group in groups], float).T
    of_pairs = 2 * (widths @ (1 - 1 / sizes) - len(mean))
    weights = sizes * widths / (sizes @ widths)
    of_rows = spread * weights @ (1 / sizes - weights @ (1 / sizes)) ** 2
    return float(statistic), float(of_pairs + of_rows)
