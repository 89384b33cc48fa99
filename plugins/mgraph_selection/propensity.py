"""The chance that each indicator is 1, given its causes: additive curves on the logit scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import mgraph
from mgraph_selection.skipping import skipped_rows, skipped_share

MOST_KNOTS = 24
ALWAYS = 0.95
"""A column that is skipped with its cause this often is no evidence about that cause."""
CERTAIN = 1e3
"""Log odds that no cause can move."""


class Curves(NamedTuple):
    """The indicators that are evidence about some incomplete cause, as kernels read them."""

    #: Indicators by rows: their values, and the part of their logit that complete causes give.
    missing: np.ndarray
    base: np.ndarray
    #: For each curve of an incomplete cause: its indicator, where the cause's values are, whether
    #: they are to be tilted, and where its knots and heights start.
    indicator: np.ndarray
    place: np.ndarray
    tilts: np.ndarray
    starts: np.ndarray
    knots: np.ndarray
    heights: np.ndarray


def fit_curves(
    table: mgraph.IncompleteTable,
    learned: mgraph.MGraph | None,
    rng: np.random.Generator,
    locate: Callable[[int, np.ndarray], tuple[int, np.ndarray]] = lambda *as_is: as_is,
) -> Curves | None:
    """`locate(column, values)` says where and in what units the sampler keeps them."""
    place = {variable.name: index for index, variable in enumerate(table.variables)}
    missing = np.isnan(table.values)
    bases: dict[bytes, np.ndarray] = {}
    curves, noted = [], set()
    luck = None

    def causes_of(column: int) -> list[int]:
        named = learned.missingness.get(table.variables[column].name, []) if learned else []
        return [j for name, j in place.items() if name in named and j != column]

    for column in place.values():
        if mgraph.should_hurry():
            break
        causes = causes_of(column)
        own, usable = missing[:, column], ~missing[:, causes].any(axis=1)
        shares = {c: skipped_share(table, own, c, causes_of(c)) for c in causes}
        tilted = [c for c in causes if shares[c] < ALWAYS]
        # Columns that are missing together count once.
        if not tilted or own[usable].all() or not own[usable].any() or own.tobytes() in bases:
            continue
        intercept, lines = _fit_indicator(table, own, causes, usable, rng)
        base = np.full(len(own), intercept)
        for cause, (knots, heights) in zip(causes, lines, strict=True):
            if missing[:, cause].any():
                curves.append((len(bases), cause in tilted, *locate(cause, knots), heights))
            else:
                base += np.interp(table.values[:, cause], knots, heights)
            if shares[cause] and missing[:, cause].any():
                luck = rng.random(len(own)) if luck is None else luck
                base[skipped_rows(own, missing[:, cause], shares[cause], luck)] = CERTAIN
        bases[own.tobytes()] = base
        noted.update(tilted)
    if not curves:
        return None
    names = ", ".join(str(table.variables[column].name) for column in sorted(noted))
    table.note(f"These were imputed in the light of the missingness that they cause: {names}.")
    indicator, tilts, places, all_knots, all_heights = zip(*curves, strict=True)
    return Curves(
        np.array([np.frombuffer(values, bool) for values in bases]),
        np.array([*bases.values()]),
        np.array(indicator),
        np.array(places),
        np.array(tilts),
        np.cumsum([0, *map(len, all_knots)]),
        np.concatenate(all_knots),
        np.concatenate(all_heights),
    )


def _fit_indicator(
    table: mgraph.IncompleteTable,
    missing: np.ndarray,
    causes: list[int],
    rows: np.ndarray,
    rng: np.random.Generator,
) -> tuple[float, list[tuple[np.ndarray, np.ndarray]]]:
    """The intercept, and each cause's knots and heights.

    It is fitted on the rows that hold every cause, which is right if no indicator causes another.
    """
    count = int(np.clip(np.sqrt(rows.sum() / len(causes)) / 3, 3, MOST_KNOTS))
    knots, hats = [], []
    for cause in causes:
        cells = table.values[rows, cause]
        is_discrete = bool(table.variables[cause].levels)
        own = np.unique(cells if is_discrete else np.quantile(cells, np.linspace(0, 1, count)))
        knots.append(own)
        steps = np.arange(len(own))
        hats.append(np.maximum(1 - np.abs(np.interp(cells, own, steps)[:, None] - steps), 0))
    model = mgraph.MultinomialLogit()
    model.fit(np.column_stack(hats), missing[rows], rng)
    assert model.slopes is not None
    slopes = model.slopes[:, 1] - model.slopes[:, 0]
    heights = np.split(slopes[1:], np.cumsum([len(own) for own in knots])[:-1])
    return slopes[0], list(zip(knots, heights, strict=True))
