"""`compare_imputers`: hide cells whose values are known, and see which imputer gets them back."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    as_list,
    check_between,
    check_known,
    check_whole,
    checks_keywords,
)
from mgraph._runtime.threads import threads
from mgraph.api.impute import mgraph_for
from mgraph.imputation.drawing import choose, draw_cells
from mgraph.imputation.registry import Named
from mgraph.io.files import FilePath
from mgraph.io.frames import as_frame
from mgraph.table.column import Column
from mgraph.table.intake import take_in

MEASURES = ["bias", "mse", "accuracy", "g_mean", "auc", "total_loss"]


@dataclass(frozen=True, repr=False)
class Comparison:
    #: A row for each imputer and column. A measure that does not apply to its kind is NaN.
    table: pd.DataFrame
    #: By (imputer, column): true levels down, imputed levels across.
    confusion: dict[tuple[str, Name], pd.DataFrame]
    #: By (imputer, column): false and true positive rates for the column's rarest level.
    roc: dict[tuple[str, Name], pd.DataFrame]

    def plot_roc(self, path: FilePath | None = None) -> Any:
        """A matplotlib figure with a panel for each discrete column; saved if `path` is given."""
        from mgraph.report.roc_plot import plot_roc

        return plot_roc(self.roc, path)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, na_rep="", float_format="{:.3g}".format)


@checks_keywords
def compare_imputers(
    data: Any,
    imputers: Any = ("chained",),
    *,
    columns: Iterable[Name] | None = None,
    fraction: float = 0.2,
    repeats: int = 3,
    m: int = 10,
    kinds: Mapping[Name, str] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Hide observed cells at random, and measure how well each imputer gets them back.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    imputers : list or mapping
        The imputers, or a mapping from labels to them. Each sees the same hidden cells.
    columns : list, optional
        The columns to hide cells of. By default, all usable ones.
    fraction : float, default 0.2
        The share of their observed cells to hide.
    repeats : int, default 3
        How many times cells are hidden afresh.
    m : int, default 10
        The number of imputations each time.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    seed : int, default 0
        The seed of any random draws.
    n_jobs : int, optional
        The number of threads. By default every core is used. It does not affect the answer.

    Returns
    -------
    Comparison
        A `table` of measures for each imputer and column, with `confusion` matrices and `roc`
        curves for the discrete columns.
    """
    check_between("fraction", fraction, 0, 1)
    for option, value, least in [("repeats", repeats, 1), ("m", m, 1), ("seed", seed, 0)]:
        check_whole(option, value, least)
    frame = as_frame(data, kinds)
    wanted = None if columns is None else as_list(columns)
    check_known("column", wanted or (), dict.fromkeys(frame.columns))
    intake = take_in(frame, kinds, wanted or ())
    for name in intake.set_aside.keys() & set(wanted or ()):
        raise MGraphError(f"Column {name!r} is {intake.set_aside[name]}, so it cannot be scored.")
    usable = intake.table().columns
    targets = [c for c in intake.columns if c in usable and (wanted is None or c.name in wanted)]
    rng = np.random.default_rng(seed)
    hidden = [
        {
            c: np.sort(rng.permutation(np.sort(c.order))[: max(1, int(fraction * c.count))])
            for c in usable
            if c in targets
        }
        for _ in range(repeats)
    ]
    by_label = _by_label(imputers, [_with_hidden(c, hidden[0]) for c in usable])

    rows, confusion, roc = [], {}, {}
    for label, named in by_label.items():
        started = time.perf_counter()
        with threads(n_jobs):
            count = m if named.imputer.proper else 1
            drawn = [_draw(usable, holes, named, count, seed + i) for i, holes in enumerate(hidden)]
        seconds = (time.perf_counter() - started) / repeats
        for column in targets:
            truth = np.concatenate([column.values[holes[column]] for holes in hidden])
            draws = np.concatenate([one[column] for one in drawn], axis=1)
            scores: dict[str, float] = {}
            if column.is_discrete:
                key = label, column.name
                scores, confusion[key], roc[key] = class_scores(column, truth, draws)
                scores["total_loss"] /= repeats
            if column.kind != "nominal":
                errors = draws.mean(axis=0) - truth
                scores |= {"bias": errors.mean(), "mse": np.square(errors).mean()}
            rows.append({"imputer": label, "column": column.name, **scores, "seconds": seconds})
    table = pd.DataFrame(rows, columns=["imputer", "column", *MEASURES, "seconds"])
    return Comparison(table, confusion, roc)


def _with_hidden(column: Column, holes: Mapping[Column, np.ndarray]) -> Column:
    values = column.values.copy()
    values[holes.get(column, [])] = np.nan
    return replace(column, values=values)


def _by_label(imputers: Any, columns: list[Column]) -> dict[str, Named]:
    labelled = (
        imputers.items()
        if isinstance(imputers, Mapping)
        else ((None, i) for i in as_list(imputers))
    )
    by_label: dict[str, Named] = {}
    for label, imputer in labelled:
        named = choose(imputer, columns, pooled=False)
        label = str(label or named.name)
        by_label[f"{label} ({len(by_label) + 1})" if label in by_label else label] = named
    return by_label


def _draw(
    columns: list[Column], holes: Mapping[Column, np.ndarray], named: Named, m: int, seed: int
) -> dict[Column, np.ndarray]:
    """For each column with holes, an array of imputations by hidden cells."""
    holed = [_with_hidden(column, holes) for column in columns]
    draws = list(draw_cells(holed, named, m, seed, mgraph_for(named, holed), []))
    return {
        column: np.array([cells[j] for cells in draws])[:, column.observed[~holed[j].observed]]
        for j, column in enumerate(columns)
        if column in holes
    }


def class_scores(
    column: Column, truth: np.ndarray, draws: np.ndarray
) -> tuple[dict[str, float], pd.DataFrame, pd.DataFrame]:
    """Score the imputations of a discrete column. Also return a confusion matrix and ROC curve.

    The commonest draw is the prediction, and a level's share of the draws is its score.
    """
    from sklearn import metrics

    size = column.level_count
    true = np.searchsorted(column.levels, truth)
    votes = np.zeros((len(true), size))
    np.add.at(votes, (np.arange(len(true)), np.searchsorted(column.levels, draws)), 1)
    shares = np.bincount(column.codes[column.observed]) / column.count
    predicted = (votes + shares / 2).argmax(axis=1)  # A tie goes to the commoner level.
    counts = metrics.confusion_matrix(true, predicted, labels=range(size))
    present = np.flatnonzero(counts.sum(axis=1))
    recalls = counts.diagonal()[present] / counts.sum(axis=1)[present]
    scores = {
        "accuracy": np.mean(true == predicted),
        "g_mean": np.prod(recalls ** (1 / len(present))),
        # Kim, Kang and Song's: each error costs ten times the share of the other levels.
        "total_loss": 10 * (1 - shares[true[true != predicted]]).sum(),
    }
    curve = pd.DataFrame(columns=["false_positive_rate", "true_positive_rate"])
    if len(present) > 1:
        scores["auc"] = np.mean([metrics.roc_auc_score(true == k, votes[:, k]) for k in present])
        rarest = present[shares[present].argmin()]
        rates = metrics.roc_curve(true == rarest, votes[:, rarest])[:2]
        curve = pd.DataFrame(np.column_stack(rates), columns=curve.columns)
    labels = [column.label(level) for level in column.levels]
    confusion = pd.DataFrame(
        counts, pd.Index(labels, name="true"), pd.Index(labels, name="imputed")
    )
    return scores, confusion, curve
