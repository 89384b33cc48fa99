"""The scores that a user gives to a column's levels, checked and matched to columns."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

import mgraph

Scores = Sequence[float] | Mapping[Any, Sequence[float]] | None


def checked_scores(scores: Scores) -> Scores:
    if scores is None:
        return None
    if isinstance(scores, Mapping):
        return {name: _increasing(f"scores[{name!r}]", each) for name, each in scores.items()}
    return _increasing("scores", scores)


def _increasing(option: str, scores: Sequence[float]) -> list[float]:
    try:
        numbers = np.asarray(scores, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    is_list = numbers.ndim == 1 and len(numbers) > 1 and np.isfinite(numbers).all()
    if not is_list or (np.diff(numbers) <= 0).any():
        hint = " 'linear' and 'quadratic' are values of `cost`." if isinstance(scores, str) else ""
        raise mgraph.MGraphError(
            f"{option} must be a list of two or more increasing numbers, not {scores!r}.{hint}"
        )
    return numbers.tolist()


def scores_for(variable: mgraph.Variable, scores: Scores) -> np.ndarray:
    """One score for each observed level, rescaled to run from 0 to 1."""
    count = len(variable.levels)
    given = scores.get(variable.name) if isinstance(scores, Mapping) else scores
    if given is not None and len(given) == count:
        return (np.array(given) - given[0]) / (given[-1] - given[0])
    if given is not None and isinstance(scores, Mapping):
        raise mgraph.MGraphError(
            f"scores[{variable.name!r}] must have {count} numbers, one for each of the observed "
            f"levels {list(variable.levels)}, not {given}."
        )
    # One list cannot suit every scale in a table. With two levels, all scores give the same tree.
    if given is not None and count > 2:
        variable.note(f"has {count} levels for {len(given)} scores, so they were spaced evenly.")
    return np.linspace(0, 1, count)


def note_unused_scores(table: mgraph.IncompleteTable, scores: Scores, ordered: Collection) -> None:
    """Note any scores that are given for no ordered column of the table.

    That is not an error, since a column that is constant or nearly empty never reaches an imputer.
    """
    for name in scores if isinstance(scores, Mapping) else ():
        try:
            mgraph.check_known("ordinal column", [name], ordered)
        except mgraph.MGraphError as error:
            table.note(f"Some scores were not used. {error}")
