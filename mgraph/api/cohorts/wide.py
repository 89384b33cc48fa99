"""Adding the chain of drop-out to the result for a wide table."""

from dataclasses import replace

from mgraph._runtime.notes import Note
from mgraph.missingness.dropout import waves_in
from mgraph.missingness.strategies.protocol import Problem
from mgraph.result.result import Result


def with_dropout(result: Result, problem: Problem) -> Result:
    """Give each wave's columns the causes of leaving, in place of those found among all rows."""
    table = problem.table
    if not (waves := waves_in(table, problem.causes, problem.derivations)):
        return result
    causes = dict(result.missingness_causes)
    for wave in waves:
        fewest = result.missing_cells[wave.columns[0]]
        for name in wave.columns:
            # A column that lacks further cells keeps the causes of those too.
            own = causes[name] if result.missing_cells[name] > fewest else []
            causes[name] = list(dict.fromkeys([*own, *wave.causes]))
    text = (
        f"Whoever misses one of {len(waves)} waves misses the later ones, so those were taken for "
        "drop-out. Its causes were sought among those still present."
    )
    note = Note("dropout", text, [name for wave in waves for name in wave.columns])
    return replace(result, missingness_causes=causes, dropout=waves, notes=[*result.notes, note])
