"""What `"auto"` picks, from the options, the table and its m-graph; and why."""

import numpy as np

from mgraph._runtime.errors import MGraphError
from mgraph.independence.questions import CITest
from mgraph.missingness.causes import Causes
from mgraph.missingness.penalty import affordable
from mgraph.missingness.strategies.imputed import MIN_OVERLAP
from mgraph.missingness.strategies.pooling import is_poolable
from mgraph.missingness.strategies.strategy import Strategy
from mgraph.table.derived import Derivation
from mgraph.table.table import Table

MOST_COLUMNS = 200
LEAST_ROWS, ROWS_PER_COLUMN = 30, 2
MOST_WORK = 4e9
"""Multiplications in one sweep of the imputer, or their worth in time: about a second."""


def from_options(search: str, for_pc: list[str], for_boss: list[str]) -> tuple[str, list[str]]:
    """`for_pc` and `for_boss` are the given options that only that search can use."""
    if search == "auto" and (for_pc or for_boss):
        search, given = ("pc", for_pc) if for_pc else ("boss", for_boss)
        notes = [f"The search is {search.upper()}, since {given[0]} was given."]
    else:
        notes = []
    if unusable := {"pc": for_boss, "fci": for_boss, "boss": for_pc}.get(search):
        raise MGraphError(f"The search {search!r} cannot use {unusable[0]}.")
    return search, notes


def from_table(
    search: str, strategy: Strategy, table: Table, derivations: list[Derivation], causes: Causes
) -> tuple[str, list[str]]:
    """Settle the search and the strategy, and say why."""
    notes = []
    is_open = strategy.name == "auto"
    if search == "auto":
        reason = _against_a_score(table, derivations, causes) or _against_imputing(table, is_open)
        search = "pc" if reason else "boss"
        notes.append(
            f"The search is PC, since {reason}."
            if reason
            else "The search is BOSS, which makes the fewest errors on a table like this."
        )
    if is_open:
        # Behind a gate nothing is imputed, and a model of the whole table gains little.
        suits = search == "fci" and not (causes.narrows.any() or _against_imputing(table, True))
        strategy.name, reason = strategy_for(search, strategy.test, suits)
        if len(table.incomplete):
            notes.append(f"The strategy is {strategy.name!r}, since {reason}.")
        strategy.choose_imputer(table)
    return search, notes


def strategy_for(search: str, test: CITest, suits_imputing: bool) -> tuple[str, str]:
    if search == "boss":
        return "impute", "a score needs every row"
    if suits_imputing and is_poolable(test):
        return "impute", "FCI makes the fewest errors with it"
    if test.takes_weights:
        return "mvpc", "it corrects the tests with no model of the whole table"
    return "testwise", "the test takes no weights, which a correction needs"


def _against_a_score(table: Table, derivations: list[Derivation], causes: Causes) -> str | None:
    if len(table) > MOST_COLUMNS:
        return f"order search is slow on more than {MOST_COLUMNS} columns"
    if len(follow_ups := np.flatnonzero(causes.narrows.any(axis=1))):
        return (
            f"{table.names[follow_ups[0]]} applies only to a subgroup, and a test can keep to the "
            "rows where it applies"
        )
    for one in (one for one in derivations if one.is_exact):
        return f"other columns determine {table.names[one.column]}, which would mislead a score"
    for a, b in np.argwhere(np.triu(~affordable(table), 1))[:1]:
        return f"{table.names[a]} and {table.names[b]} have too many levels for a score"
    return None


def _against_imputing(table: Table, is_open: bool) -> str | None:
    if table.rows < max(LEAST_ROWS, ROWS_PER_COLUMN * len(table)):
        return "there are too few rows to model all the columns at once"
    # Two well-observed columns that never meet, as in a split questionnaire.
    common = table.masks.mean(axis=1)[table.mask_of] > 0.2
    for a, b in np.argwhere((table.overlap < MIN_OVERLAP) & np.outer(common, common))[:1]:
        return f"{table.names[a]} and {table.names[b]} are hardly ever observed together"
    if is_open and _imputation_work(table) > MOST_WORK:
        return "imputing a table this large and this incomplete would take many minutes"
    return None


def _imputation_work(table: Table) -> float:
    width = len(table.features)
    if table.is_discrete[table.incomplete].any():  # A regression for each incomplete column.
        return len(table.incomplete) * table.rows * width * (width + 40) / 2
    holes = (~table.masks).T.astype(np.float32) @ np.bincount(table.mask_of).astype(np.float32)
    # A factorisation for each row. The chains are longer, and the arithmetic is not BLAS's.
    return 100 * float((holes**3 / 6 + holes * width).sum())
