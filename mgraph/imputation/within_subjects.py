"""Imputing a long table with any imputer, so that a subject's visits inform each other."""

from collections.abc import Iterator, Sequence

import numpy as np

from mgraph._runtime.notes import Note
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.drawing import MIN_OBSERVED, draw_cells
from mgraph.imputation.instructions import Added, Instructions
from mgraph.imputation.other_visits import (
    SWEEPS,
    OtherVisits,
    lasting_scores,
    scores_of,
    time_terms,
)
from mgraph.imputation.registry import Named
from mgraph.table.cohort import for_each_visit
from mgraph.table.column import Column
from mgraph.table.design import Design
from mgraph.table.visits import Visits

MOST_RUNS = 5
"""The imputer starts anew at most this often, each time with the other visits redrawn."""
LEAST_AGREEMENTS = 10
"""With fewer repeated values than this, a column may have stayed the same by chance."""


def carried_over(column: Column, visits: Visits, is_timed: bool) -> Column:
    """If the column never changes within a subject, fill it from the subject's other visits."""
    values = None if column.is_complete else _lasting(column, visits, is_timed)
    return column if values is None else for_each_visit(column, values, visits)


def _lasting(column: Column, visits: Visits, is_timed: bool) -> np.ndarray | None:
    if (values := visits.lasting_values(column)) is None:
        return None
    repeats = column.count - np.count_nonzero(~np.isnan(values))
    is_baseline = is_timed and column.observed[visits.rows[visits.starts]].sum() == column.count
    return values if is_baseline or repeats >= min(LEAST_AGREEMENTS, len(values)) else None


def draw_within_subjects(
    visits: Visits,
    is_timed: bool,
    columns: Sequence[Column],
    named: Named,
    m: int,
    seed: int,
    mgraph: MGraph | None,
    notes: list[Note],
    design: Design | None,
    instructions: Instructions | None = None,
) -> Iterator[list[np.ndarray]]:
    """As `draw_cells`, with a further predictor for each column: what the other visits say."""
    usable = [column for column in columns if column.count >= MIN_OBSERVED]
    static = [column for column in usable if _lasting(column, visits, is_timed) is not None]
    varying = [column for column in usable if column not in static]
    rng, chain = np.random.default_rng(seed), None
    if is_timed and any(not column.is_complete for column in varying):
        parts = [scores_of(column)[visits.rows] for column in varying]
        owners = [c for c, own in zip(varying, parts, strict=True) for _ in range(own.shape[1])]
        given = np.hstack([time_terms(visits), lasting_scores(static, visits)])
        chain = OtherVisits(np.hstack(parts), given, visits, rng)
        chain.redraw()

    for part in np.array_split(np.arange(m), min(m, MOST_RUNS) if chain else 1):
        helpers, graph = [], mgraph
        if chain:
            chain.redraw(SWEEPS // 3)
            predicted = chain.predictions()[np.argsort(visits.rows)].T
            helpers = [
                Column(
                    Added.made_from(owner.name, f"{owner.name} at other visits ({number})"),
                    "continuous",
                    values,
                )
                for number, (owner, values) in enumerate(zip(owners, predicted, strict=True))
                if _is_informative(values, chain.filled[:, number])
            ]
        if mgraph:
            nodes = [*mgraph.variables, *(helper.name for helper in helpers)]
            graph = MGraph(missingness=mgraph.missingness, nodes=nodes)
        own_seed = int(rng.integers(2**32)) if chain else seed
        own_notes = notes if part[0] == 0 else []
        both = [*columns, *helpers]
        draws = draw_cells(both, named, len(part), own_seed, graph, own_notes, design, instructions)
        for cells in draws:
            yield [
                _one_for_each_subject(column, drawn, visits) if column in static else drawn
                for column, drawn in zip(columns, cells, strict=False)
            ]


def _is_informative(predicted: np.ndarray, scores: np.ndarray) -> bool:
    """A column that only keeps time is predicted exactly, so its prediction would be a copy."""
    return bool(0 < predicted.var() < 0.9999 * scores.var())


def _one_for_each_subject(column: Column, drawn: np.ndarray, visits: Visits) -> np.ndarray:
    values = column.values.copy()
    values[~column.observed] = drawn
    first = values[visits.rows[visits.starts]]
    return for_each_visit(column, first, visits).values[~column.observed]
