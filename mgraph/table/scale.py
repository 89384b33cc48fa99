"""The scale on which a column is modelled, and the features that stand for it there.

A number that is skewed or has outliers may be replaced by the normal score of its rank. Each cell
is then stored as a code: a label's level, or a number's place on a fine grid. Any function of the
column, such as a fitted curve, is a short table in which the codes are looked up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mgraph.stats.paths import components
from mgraph.stats.splines import linear_spline, natural_spline, orthonormal
from mgraph.table.column import Column

GRID = 2048
"""Rounding to this many steps adds a few millionths to the variance of a number."""
MARGIN = 0.5
"""Imputed numbers may lie this many standard deviations beyond the observed ones."""
MOST_DUMMIES = 255
"""Beyond this many levels, the rarest labels share a dummy."""
CLASSES = 12
"""A number with heaps is drawn as one of this many classes, and then as a value in its class."""
CLEAR, WILD = 30.0, 12.0
"""The χ² of a correlation that is no chance, and the z-score of a value that no line should see."""
SLIGHT = 0.2
"""Ranks hardly help a column if they add less than this share to its correlations' χ²."""
HEAP = 0.15
"""No normal law fits a number that has this share of its cells at one value."""


@dataclass(frozen=True, eq=False)
class Scale:
    """One column's codes, and what each code stands for."""

    #: The code of each row, or -1 where the cell is missing.
    codes: np.ndarray
    #: Each code's value in the column's own units.
    values: np.ndarray
    #: Features by codes. One further code, `closed`, marks the cells behind a gate.
    basis: np.ndarray
    #: The first `line` features make a line, or are a label's dummies. The first `curve` make a
    #: smooth curve. The rest can follow sharper bends.
    line: int
    curve: int
    #: For a column that is drawn level by level, the class of each code. Otherwise None.
    classes: np.ndarray | None
    is_discrete: bool
    is_nominal: bool

    @property
    def closed(self) -> int:
        return len(self.values)

    @classmethod
    def of(cls, column: Column, is_ranked: bool = False, is_straight: bool = False) -> "Scale":
        """The column's scale, on which a number `is_ranked` or is only standardised.

        A number that `is_straight` gets no curve, unless it has heaps.
        """
        observed = column.observed
        codes = np.full(len(observed), -1)
        if column.is_discrete:
            codes[observed], values = column.codes[observed], column.levels
            points = np.empty(len(values))
            points[codes[observed]] = normal_scores(column)
        else:
            scores = normal_scores(column) if is_ranked else _standardised(column)
            points = np.linspace(scores.min() - MARGIN, scores.max() + MARGIN, GRID)
            codes[observed] = np.rint((scores - points[0]) / (points[1] - points[0]))
            knots, ends = (scores.min(), scores.max()), (column.profile.low, column.profile.high)
            # Beyond the observed cells, the values go on at their average slope.
            beyond = (points - points.clip(*knots)) * ((ends[1] - ends[0]) / (knots[1] - knots[0]))
            if is_ranked:
                values = np.interp(points, np.sort(scores), column.values[column.order]) + beyond
            else:
                values = np.interp(points, knots, ends) + beyond
        shares = np.bincount(codes[observed], minlength=len(values)) / column.count

        classes: np.ndarray | None = np.arange(len(values))
        if column.kind == "nominal":
            commonest = np.argsort(-shares, kind="stable")[:MOST_DUMMIES]
            basis = orthonormal(np.equal.outer(commonest, range(len(values))) * 1.0, shares)
            line = curve = len(basis)
        else:
            if np.count_nonzero(shares) > CLASSES or not column.is_discrete:
                is_smooth = shares.max() < HEAP and not column.is_discrete
                classes = None if is_smooth else _classes(shares)
            line, curve = 1, curve_size(column.count)
            if is_straight and classes is None:
                basis = orthonormal(points[None], shares)
            else:
                basis = _curves(points, shares, column.count)
        basis = np.hstack([basis, np.zeros((len(basis), 1))])
        is_nominal = column.kind == "nominal"
        return cls(
            codes, values, basis, line, min(curve, len(basis)), classes, column.is_discrete,
            is_nominal,
        )  # fmt: skip

    def straightened(self) -> "Scale":
        """The same scale of a number, without its curve."""
        return replace(self, basis=self.basis[:1], curve=1)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The nearest code to each of these values, which are in the column's own units."""
        seen = np.unique(self.codes[self.codes >= 0])
        usable = np.arange(self.closed) if self.classes is None else seen
        known = self.values[usable]
        return usable[np.searchsorted((known[:-1] + known[1:]) / 2, values)]

    def steps(self, count: int) -> np.ndarray:
        """A basis that can follow a jump at any of `count` quantiles."""
        if self.is_discrete:
            return self.basis
        seen = self.codes[self.codes >= 0]
        knots = np.unique(np.quantile(seen, np.linspace(0, 1, count + 1)))
        ramps = linear_spline(np.arange(self.closed), knots)
        return np.pad(ramps - ramps[:, seen].mean(axis=1, keepdims=True), [(0, 0), (0, 1)])


def needs_ranks(columns: Sequence[Column]) -> np.ndarray:
    """Mark each number that is far from normal, unless it is straighter as it is.

    A sum of skewed noises is skewed too, and there ranks would bend relations that were lines.
    """
    is_ranked = np.array([not (c.is_discrete or is_near_normal(c)) for c in columns])
    if is_ranked.any():
        # Each column as it is, and then each by its ranks. Missing cells are 0.
        both = np.zeros((2, len(columns), len(columns[0].values)), np.float32)
        for j, column in enumerate(columns):
            if column.kind != "nominal":
                ranks = normal_scores(column)
                both[:, j, column.observed] = (
                    _standardised(column),
                    (ranks - ranks.mean()) / ranks.std(),
                )
        observed = np.array([column.observed for column in columns], np.float32)
        overlap = np.maximum(observed @ observed.T, 1)
        flat = both.reshape(-1, both.shape[2])
        # The χ² of each correlation, by the form of the one column and the form of the other.
        gains = (flat @ flat.T).reshape(2, len(columns), 2, -1).swapaxes(1, 2) ** 2 / overlap
        is_clear = (gains.max(axis=(0, 1)) > CLEAR) & ~np.eye(len(columns), dtype=bool)
        gains *= is_clear
        as_it_is, by_ranks = gains.max(axis=1).sum(axis=2)
        # A column that ranks hardly help follows the rest of its part of the table.
        part = components(is_clear)
        is_linear = np.bincount(part, (gains[0, 0] - gains[1, 1]).sum(axis=1))[part] > 0
        is_straighter = as_it_is > by_ranks * np.where(is_linear, 1 - SLIGHT, 1)
        is_ranked &= ~is_straighter | (np.abs(both[0]).max(axis=1) > WILD)
    return is_ranked


def curve_size(rows: int) -> int:
    """The degrees of freedom of a curve. The best number grows as the fifth root of the rows."""
    return max(2, round(0.65 * rows**0.2))


def is_near_normal(column: Column) -> bool:
    """Whether a number is best left as it is. Ranks would bend its straight relations."""
    # The moments are taken about the column's middle, where a missing cell adds nothing.
    scores = column.but(kind="continuous", coding=None).encode(column.values)[0]
    squares = scores * scores
    sums = np.array([scores.sum(), scores @ scores, squares @ scores, squares @ squares])
    mean, second, third, fourth = (sums / column.count).tolist()
    variance = second - mean**2
    skew = third - 3 * mean * second + 2 * mean**3
    kurtosis = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    return skew**2 < 0.25 * variance**3 and kurtosis < 4.5 * variance**2


def normal_scores(column: Column) -> np.ndarray:
    """The normal quantile of each observed cell's mid-rank."""
    return special.ndtri(column.quantiles[column.observed].astype(float))


def _standardised(column: Column) -> np.ndarray:
    values = column.values[column.observed]
    values = (values - values.mean()) / np.ptp(values)  # Squares of huge values would overflow.
    return values / values.std()


def _curves(points: np.ndarray, shares: np.ndarray, rows: int) -> np.ndarray:
    """A line, then a natural spline, then finer ramps; or a free value for each of a few levels."""
    cumulative, size = np.cumsum(shares), curve_size(rows)
    occurring = points[shares > 0]
    low, high = points[np.searchsorted(cumulative, [0.02, 0.98])]
    if low == high:
        low, high = occurring[[0, -1]]
    fine = round(rows ** (1 / 3) / 2)
    knots = occurring
    if len(occurring) > size + fine:
        knots = np.unique(points[np.searchsorted(cumulative, np.linspace(0.01, 0.99, fine + 1))])
        # A heap is a class of its own, which differs from the values just beside it.
        beside = np.searchsorted(occurring, points[shares >= HEAP])[:, None] + [-1, 1]
        knots = np.union1d(knots, occurring[beside.clip(0, len(occurring) - 1)])
    spline = natural_spline(points, np.linspace(low, high, size + 1))
    basis = orthonormal(np.vstack([spline, linear_spline(points, knots)]), shares)
    # No observed cell holds a bend in check beyond the data, so there it stays level.
    basis[1:] = basis[1:, np.arange(len(points)).clip(*np.flatnonzero(shares)[[0, -1]])]
    return basis


def _classes(shares: np.ndarray) -> np.ndarray:
    """Classes of about equal size. A heap is never split, and no class is empty."""
    middles = np.floor((np.cumsum(shares) - shares / 2) * CLASSES)
    occurring = np.unique(middles[shares > 0])
    return np.searchsorted(occurring, middles).clip(max=len(occurring) - 1)
