"""Checking a loaded result, so that a damaged file is refused at once and not when it is used."""

import dataclasses
import types
from collections.abc import Iterator
from typing import Any, get_args, get_origin, get_type_hints

import pandas as pd

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note, Severity
from mgraph.graph.dropout import Wave
from mgraph.graph.graph import MARKS
from mgraph.imputation.diagnostics import Comparison
from mgraph.result.reasons import GapTests, Reasons
from mgraph.result.result import EDGE_COLUMNS, REMOVED_COLUMNS, STABILITY_COLUMNS, Result
from mgraph.search.colliders import RULES
from mgraph.table.column import KINDS

#: The type of each option that a summary or a report reads.
_OPTIONS: dict[str, Any] = {
    **dict.fromkeys(["search", "missing", "test", "score", "imputer"], str),
    **dict.fromkeys(["seed", "m", "restarts", "resamples", "lags"], int),
    **dict.fromkeys(["weights", "strata", "clusters", "subject", "time"], Name),
    "alpha": float,
    "max_depth": int | None,
}
#: The type of the cells in each column of the frames. Any other column holds numbers or gaps.
_CELLS: dict[str, Any] = {"source": Name, "target": Name, "mark": str, "given": tuple[Name, ...]}


def first_flaw(result: Result) -> str | None:
    """The name of a field that has the wrong shape, or that disagrees with the others."""
    hints = get_type_hints(Result)
    for field in dataclasses.fields(result):
        if not _conforms(getattr(result, field.name), hints[field.name]):
            return field.name
    return next((name for name, is_sound in _relations(result) if not is_sound), None)


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a value has the type that an annotation gives it."""
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is types.UnionType:
        return any(_conforms(value, part) for part in parts)
    if hint in (int, float):
        return isinstance(value, int | hint) and abs(value) < 1e308
    if hint is Any or not isinstance(origin, type):
        return True
    if not issubclass(type(value), origin):
        return False
    if origin is dict:
        return all(_conforms(key, parts[0]) and _conforms(value[key], parts[1]) for key in value)
    if origin is tuple and ... not in parts:
        return len(value) == len(parts) and all(map(_conforms, value, parts))
    if origin is Comparison:
        return all(map(_conforms, value, get_type_hints(Comparison).values())) and _has_bins(value)
    if origin is Wave:
        return all(map(_conforms, value, get_type_hints(Wave).values()))
    if origin is Reasons:
        hints = get_type_hints(Reasons)
        return all(_conforms(getattr(value, name), hints[name]) for name in hints)
    if origin is GapTests:
        return _conforms(value.columns, list[Name]) and value.is_sound()
    if origin is Note:
        return isinstance(value.code, str) and value.severity in get_args(Severity)
    return not parts or all(_conforms(item, parts[0]) for item in value)


def _has_bins(comparison: Comparison) -> bool:
    bins = len(comparison.labels) or len(comparison.edges) - 1
    counts = {len(shares) for shares in (comparison.observed, *comparison.imputed)}
    return bins > 0 and counts == {bins} and len(comparison.imputed) > 0


def _relations(result: Result) -> Iterator[tuple[str, bool]]:
    """Each field, with whether it meets a condition that its type cannot state."""
    columns, options = set(result.kinds), result.options
    yield "kinds", len(columns) > 0 and set(result.kinds.values()) <= set(KINDS)
    yield "rows", result.rows > 0
    yield "edges", _is_frame_of(result.edges, EDGE_COLUMNS, columns)
    yield "edges", set(result.edges["mark"]) <= set(MARKS)
    yield "edges", result.edges["sign"].isin([-1, 0, 1]).all()
    shares = result.edges.filter(["strength", "stability", "mark_stability"]).astype(float)
    yield "edges", not ((shares < 0) | (shares > 1)).any(axis=None)
    yield "removed", _is_frame_of(result.removed, REMOVED_COLUMNS, columns)
    if result.stability is not None:
        yield "stability", _is_frame_of(result.stability, STABILITY_COLUMNS, columns)
    for name in ("untested", "unconfirmed", "disputed", "missing_together"):
        yield (
            name,
            all(len(set(some)) > 1 and columns >= set(some) for some in getattr(result, name)),
        )
    for name in ("missingness_causes", "gates", "derived", "set_aside", "missing_cells", "lags"):
        yield name, columns.issuperset(getattr(result, name))
    yield "missingness_causes", all(map(columns.issuperset, result.missingness_causes.values()))
    yield "missing_cells", all(0 < count <= result.rows for count in result.missing_cells.values())
    yield (
        "dropout",
        all(w.columns and result.missingness_causes.keys() >= {*w.columns} for w in result.dropout),
    )
    yield "patterns", all(0 < count <= result.rows for _, count in result.patterns)
    yield "imputed", result.imputed.keys() <= result.missing_cells.keys()

    by_tests = options.get("search") != "boss"
    needed = {"search", "missing", "seed"}
    needed |= {"test", "alpha", "colliders", "max_depth"} if by_tests else {"score", "restarts"}
    needed |= {"imputer", "m"} if result.imputed or "imputer" in options else set()
    needed |= {"resamples"} if result.stability is not None else set()
    needed |= {"time", "lags"} if result.lags else set()
    yield "options", needed <= options.keys() and options.get("colliders", RULES[0]) in RULES
    yield (
        "options",
        all(_conforms(options[name], _OPTIONS[name]) for name in _OPTIONS.keys() & options),
    )


def _is_frame_of(frame: pd.DataFrame, needed: list[str], nodes: set[Name]) -> bool:
    if not set(needed) <= set(frame):
        return False
    for name, cells in frame.items():
        present = cells if name in _CELLS else cells.dropna()
        if not all(_conforms(cell, _CELLS.get(name, float)) for cell in present.tolist()):
            return False
    return nodes.issuperset([*frame["source"], *frame["target"]])
