"""Keeping subjects' lasting levels, and trends that all share, out of the edges.

Both confound the columns, so every test and score is to be given them. A number has them
regressed out. Any other column keeps its values, and gets a hidden parent that holds their part.

The levels are drawn from a model of the same rows. So those rows hold less evidence than the
search believes, and each edge's evidence is afterwards divided by its design effect.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note
from mgraph.api.cohorts.window import Window, lagged_name
from mgraph.imputation.other_visits import OtherVisits, lasting_scores, scores_of, time_terms
from mgraph.stats.levels import (
    RandomIntercepts,
    fit_random_intercepts,
    null_variances,
    slopes,
    unexplained,
    within,
)
from mgraph.table.column import Column
from mgraph.table.design_columns import FEW_GROUPS
from mgraph.table.scale import HEAP

REPEATS_PER_FEATURE = 5
"""Levels can be told from lagged effects only in rows that follow another row of the window."""
MOST_FEATURES = 100
"""A step of the fit grows with the fourth power of this, and here takes about 0.1 seconds."""
HIDDEN_ALPHA = 1e-4
UNIT_ROOT = 29.5
"""Dickey and Fuller's 1% point, with a trend, for the rows times one less the autocorrelation."""
OF_WALKS = 2.0
"""The mean χ² of a lagged slope between independent random walks, given a trend, by simulation."""


@dataclass
class Levels:
    #: Each number's values on the window's rows, less its part from the levels and the trend.
    centred: dict[Name, np.ndarray] = field(default_factory=dict)
    hidden: list[Column] = field(default_factory=list)
    #: For each node that changes, the design effect of its edges to the present visit.
    effects: dict[Name, float] = field(default_factory=dict)
    #: For each column that changes, that of its edges with static columns.
    with_static: dict[Name, float] = field(default_factory=dict)
    #: The trend and the drawn levels themselves, with a row for each row of the window.
    nuisance: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(cls, window: Window, weights: np.ndarray | None, seed: int, as_levels: bool) -> "Levels":
        """`weights` are those of the window's rows. `as_levels` makes hidden columns discrete."""
        visits, varying, places = window.visits, window.cohort.varying, window.places
        rng, levels = np.random.default_rng(seed), cls()
        parts = [scores_of(column)[visits.rows] for column in varying]
        owners = [c for c, own in zip(varying, parts, strict=True) for _ in range(own.shape[1])]
        scores, static = np.hstack(parts), lasting_scores(window.cohort.static, visits)
        filled = OtherVisits(scores, np.hstack([time_terms(visits), static]), visits, rng).redraw()
        nuisance = time_terms(visits.only(places))
        if len(visits.sizes) > 1:
            given = np.hstack([nuisance, static[places]])
            drawn = levels._draw(window, owners, filled, given, static, weights, rng)
            nuisance = np.hstack([nuisance, drawn])

        levels.nuisance, given = nuisance, np.hstack([nuisance, static[places]])
        for lag in range(window.lags + 1):
            fitted = nuisance @ slopes(given, filled[places - lag])[: nuisance.shape[1]]
            for j, column in enumerate(owners):
                if not column.is_discrete and not _has_heap(column):
                    left = scores[places - lag, j] - fitted[:, j]
                    levels.centred[lagged_name(column.name, lag)] = left
                elif not lag:
                    name = f"level of {column.name}" + f" ({j})" * (owners.count(column) > 1)
                    levels._hide(name, fitted[:, j], nuisance.shape[1], as_levels)
        if len(visits.sizes) <= FEW_GROUPS:
            now, before = (filled[places - lag] for lag in (0, 1))
            levels._allow_for_wandering(window, owners, now, before - given @ slopes(given, before))
        return levels

    def _allow_for_wandering(
        self, window: Window, owners: list[Column], now: np.ndarray, before: np.ndarray
    ) -> None:
        """Raise the design effects of columns that may be random walks. `before` has no trend."""
        persistence = (now * before).sum(axis=0) / (np.square(before).sum(axis=0) + 1e-9)
        length = len(now) / len(window.visits.sizes)
        for j in np.flatnonzero(length * (1 - persistence) < UNIT_ROOT):
            for name in (lagged_name(owners[j].name, lag) for lag in range(window.lags + 1)):
                self.effects[name] = max(self.effects.get(name, 1), OF_WALKS)

    def _draw(
        self,
        window: Window,
        owners: list[Column],
        filled: np.ndarray,
        given: np.ndarray,
        static: np.ndarray,
        weights: np.ndarray | None,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The levels, on the window's rows. This also sets the design effects."""
        places, shown = window.places, window.visits.only(window.places)
        sizes, rows, count = shown.sizes, len(places), len(owners)
        is_few = rows - len(sizes) < REPEATS_PER_FEATURE * count * window.lags
        if is_few or count * window.lags > MOST_FEATURES:
            text = "Subjects' lasting levels could not be removed, so they may show as edges. "
            text += (
                f"That takes more subjects with {window.lags + 2} visits, or fewer columns."
                if is_few
                else f"Keep the lagged columns to {MOST_FEATURES}."
            )
            self.notes.append(Note("levels-not-removed", text, severity="warning"))
            return np.empty((rows, 0))

        # What the static columns explain of a level is their effect, which must stay.
        past = np.hstack([filled[places - lag] for lag in range(1, window.lags + 1)])
        fixed = np.column_stack([np.ones(len(sizes)), static[places[shown.starts]]])
        first = past[shown.starts] - fixed @ slopes(fixed, past[shown.starts])
        x, y = np.hstack([first[shown.subjects], past, given]), filled[places]
        shares = np.ones(len(sizes)) if weights is None else shown.means(weights)
        fit = fit_random_intercepts(x, y, sizes, shares, rng)
        levels = (first @ fit.slopes[: first.shape[1]] + fit.intercepts)[shown.subjects]

        self._set_design_effects(window, owners, past, y - x @ fit.slopes, levels, fit)
        text = "Subjects' lasting levels were estimated, and the edges are given those levels."
        self.notes.append(Note("levels-removed", text))
        return levels / levels.std(axis=0).clip(1e-12)

    def _set_design_effects(
        self,
        window: Window,
        owners: list[Column],
        past: np.ndarray,
        residuals: np.ndarray,
        levels: np.ndarray,
        fit: RandomIntercepts,
    ) -> None:
        """Compare the variances that the search will assume with those under the fitted model."""
        shown = window.visits.only(window.places)
        rows, sizes, noise, trend = len(past), shown.sizes, fit.noise.diagonal(), time_terms(shown)
        # A static column's slope rests on the subjects' means, which vary with their levels.
        precision = np.linalg.inv(fit.noise)
        lasting = np.maximum(
            levels.var(axis=0) / noise, (levels @ precision).var(axis=0) / precision.diagonal()
        )
        for j, column in enumerate(owners):
            own = past[:, j :: len(owners)]
            own = own - trend @ slopes(trend, own)
            ratio = fit.spread[j, j] / noise[j]
            real = null_variances(residuals[:, j] / np.sqrt(noise[j]), own, sizes, ratio)
            if real is None:  # Few subjects have many visits each, and then centring does as well.
                real = 1 / np.append(rows - len(sizes), unexplained(within(own, sizes), own[:, :0]))
            # The search has the levels as a draw, which adds noise for all that the rows lack.
            ratios = (real * np.append(rows, unexplained(own, levels))).clip(1)
            for lag, effect in enumerate((ratios + 1 - 1 / ratios).tolist()):
                name = lagged_name(column.name, lag)
                self.effects[name] = max(effect, self.effects.get(name, 1))
            effect = 1 + sizes @ sizes / rows * lasting[j]
            self.with_static[column.name] = max(effect, self.with_static.get(column.name, 1))

    def _hide(self, name: str, fitted: np.ndarray, degrees: int, as_levels: bool) -> None:
        """Add a hidden parent, unless it explains nothing or repeats an earlier one."""
        if len(fitted) * fitted.var() < special.chdtri(degrees, HIDDEN_ALPHA):
            return
        if any(abs(np.corrcoef(fitted, other.values)[0, 1]) > 0.99 for other in self.hidden):
            return
        column = Column(name, "continuous", fitted)
        if as_levels:
            column = Column(name, "ordinal", np.floor(4 * column.quantiles))
        self.hidden += [column] * (column.level_count > 1)

    def applied_to(self, column: Column) -> Column:
        if column.name not in self.centred:
            return column
        return replace(column, values=self.centred[column.name], origin=None)


def _has_heap(column: Column) -> bool:
    return bool(np.bincount(column.codes[column.observed]).max() >= HEAP * column.count)
