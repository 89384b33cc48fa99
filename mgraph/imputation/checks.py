"""`check_imputer`: the conformance suite for imputers. Each check is a small named function."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.conformance import run_checks
from mgraph._runtime.errors import MGraphError
from mgraph._runtime.threads import threads
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.drawing import as_incomplete_table, checked_draws
from mgraph.imputation.registry import Named, resolve
from mgraph.table.kinds import as_column

ROWS = 120
#: How a column of each kind is made from a normal variable.
MAKERS: dict[str, Callable[[np.ndarray], Any]] = {
    "continuous": lambda latent: latent,
    "binary": lambda latent: (latent > np.median(latent)) * 1.0,
    "ordinal": lambda latent: np.digitize(latent, [-1, 0, 1]) * 1.0,
    "nominal": lambda latent: np.array(["b", "c", "a"])[np.digitize(latent, [-0.6, 0.6])],
}
KNOWN_MODEL_ROWS = 2000
SLOPE_TOLERANCE, SPREAD_TOLERANCE = 0.35, 0.3
"""The relative errors that pass. The bundled imputers stay within half of each."""


def check_imputer(imputer: Any) -> list[str]:
    """Check that an imputer keeps its contract, and that its draws are valid on a known model.

    Parameters
    ----------
    imputer : str or Imputer
        Anything that `impute` takes as its `imputer`.

    Returns
    -------
    list of str
        The names of the checks, which depend on what the imputer declares. All have passed.

    Raises
    ------
    MGraphError
        At the first check that fails. The message names the imputer and the check.

    Examples
    --------
    >>> mgraph.check_imputer("mcmc")
    ['fills_each_of_its_kinds', ..., 'keeps_the_slopes', 'keeps_the_spread']
    """
    named = resolve(imputer)
    kinds = set(named.imputer.kinds)
    checks = {
        fills_each_of_its_kinds: True,
        one_seed_gives_one_answer: True,
        fills_a_single_column: True,
        copes_with_more_columns_than_rows: True,
        copes_with_collinear_columns: "continuous" in kinds,
        copes_with_large_values: "continuous" in kinds,
        copes_with_rare_levels: bool(kinds - {"continuous"}),
        proper_draws_vary: named.imputer.proper,
        keeps_the_slopes: True,
        keeps_the_spread: named.imputer.proper,
    }
    with threads(None):
        return run_checks(named.name, named, checks)


def _example(named: Named) -> pd.DataFrame:
    """A complete column of each kind, and one with holes of each kind that the imputer fills."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=ROWS)
    frame = pd.DataFrame()
    for shift, (kind, make) in enumerate(MAKERS.items()):
        frame[f"complete {kind}"] = make(signal + rng.normal(size=ROWS))
        if kind in named.imputer.kinds:
            cells = pd.Series(make(signal + rng.normal(size=ROWS)))
            frame[kind] = cells.mask(cells.index % 5 == shift)
    return frame


def _draw(named: Named, frame: pd.DataFrame, m: int = 1, seed: int = 0) -> np.ndarray:
    kinds = {name: name.split()[-1] for name in frame}
    table = as_incomplete_table([as_column(n, cells, kinds[n]) for n, cells in frame.items()])
    mgraph = None
    if named.imputer.wants_mgraph:
        incomplete = [name for name in frame if frame[name].isna().any()]
        causes = {name: [other for other in frame if other != name][-1:] for name in incomplete}
        mgraph = MGraph(missingness=causes, nodes=frame)
    draws = checked_draws(named, table, m, np.random.default_rng(seed), mgraph)
    return np.array([completed.copy() for completed in draws])


def fills_each_of_its_kinds(named: Named) -> None:
    """It gives m tables, with observed cells as they were and valid values in the others."""
    _draw(named, _example(named), m=3)


def _one_column(named: Named) -> pd.DataFrame:
    return _example(named)[["complete continuous", min(named.imputer.kinds)]]


def one_seed_gives_one_answer(named: Named) -> None:
    if not np.array_equal(_draw(named, _example(named)), _draw(named, _example(named))):
        raise MGraphError("Two runs differ. Take all randomness from `rng`, and keep no state.")


def fills_a_single_column(named: Named) -> None:
    _draw(named, _one_column(named).iloc[:, 1:])


def copes_with_more_columns_than_rows(named: Named) -> None:
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(20, 30))).add_suffix(" continuous")
    _draw(named, pd.concat([_one_column(named)[:20], noise], axis=1))


def copes_with_collinear_columns(named: Named) -> None:
    frame = _example(named)[["complete continuous", "continuous"]]
    original = frame["complete continuous"]
    close = original + 0.02 * np.random.default_rng(1).normal(size=ROWS)
    more = {"copy continuous": 2 * original, "close continuous": close.mask(close.index % 7 == 0)}
    _draw(named, frame.assign(**more))


def copes_with_large_values(named: Named) -> None:
    frame = _example(named)[["complete continuous", "continuous"]]
    if np.abs(_draw(named, frame + 1e9) - 1e9).max() > 100:
        raise MGraphError("Values near 1e9 with unit spread were imputed far from there.")


def copes_with_rare_levels(named: Named) -> None:
    """A level seen once is missing from a third of all bootstrap samples."""
    for kind in sorted(set(named.imputer.kinds) - {"continuous"}):
        frame = _example(named)[["complete continuous", kind]].copy()
        if kind == "binary":
            frame[kind] *= 0
        frame.loc[4, kind] = {"binary": 1, "ordinal": 9, "nominal": "z"}[kind]
        _draw(named, frame, m=6)


def proper_draws_vary(named: Named) -> None:
    first, second = _draw(named, _one_column(named), m=2)
    if np.array_equal(first, second):
        raise MGraphError("It declares proper draws, but two tables are the same.")


def keeps_the_slopes(named: Named) -> None:
    """Imputed cells depend on the other columns as the values that they replace did.

    A best guess in place of a draw exaggerates a discrete column's slopes, so an imputer that is
    not proper has no upper bound.
    """
    most = 1 + SLOPE_TOLERANCE if named.imputer.proper else np.inf
    for kind, slopes, _ in _imputed_over_true(named):
        if not ((slopes > 1 - SLOPE_TOLERANCE) & (slopes < most)).all():
            raise MGraphError(
                f"The imputed {kind} cells have {slopes[0]:.0%} and {slopes[1]:.0%} of "
                "their true slopes on two other columns. Draw each cell given the rest of its row."
            )


def keeps_the_spread(named: Named) -> None:
    """Imputed cells scatter about their regression as the values that they replace did."""
    kind, _, spread = next(_imputed_over_true(named))
    if abs(spread - 1) > SPREAD_TOLERANCE:
        raise MGraphError(
            f"The imputed {kind} cells have {spread:.0%} of their true residual spread. Add the "
            "noise that the model leaves unexplained, and no more."
        )


def _imputed_over_true(named: Named) -> Iterator[tuple[str, np.ndarray, float]]:
    """For each kind, the slopes and residual spread of imputed cells, as shares of the true ones.

    The column is cut from a − b + noise, and half of it is missing completely at random.
    """
    a, b, noise, chance = np.random.default_rng(0).normal(size=(4, KNOWN_MODEL_ROWS))
    missing = chance > 0
    design = np.column_stack([a, b, np.ones(len(a))])[missing]
    for kind in (kind for kind in MAKERS if kind in named.imputer.kinds):
        # Numbered in the latent order, a nominal column's levels have a slope too.
        true = MAKERS["ordinal" if kind == "nominal" else kind](a - b + noise)
        cells = np.where(missing, np.nan, true)
        frame = pd.DataFrame({"b continuous": b, "a continuous": a, kind: cells})
        versions = np.vstack([true, _draw(named, frame, m=2)[:, :, 2]])[:, missing]
        slopes, squares, *_ = np.linalg.lstsq(design, versions.T)
        spread = np.sqrt(squares[1:].mean() / squares[0])
        yield kind, slopes[:2, 1:].mean(axis=1) / slopes[:2, 0], spread
