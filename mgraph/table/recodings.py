"""Columns that are recodings of each other, or that share one code such as "not asked"."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import Name
from mgraph.table.column import Column

MIN_ROWS = 20
"""With fewer rows, two columns can match by chance."""
MIN_UNUSUAL = 5
"""So they can if fewer rows than this differ from the commonest value."""


def find_recodings(
    columns: Sequence[Column], named: Collection[Name], stated: Collection[Name]
) -> dict[Name, Name]:
    """Map each one-to-one recoding to the column that stays. A `named` column always stays."""
    alike = defaultdict(list)
    for column in columns:
        if column.count >= MIN_ROWS:
            # A recoding splits the rows into the same groups, and has the same two extremes.
            profile = column.profile
            ends = None if profile.has_ties else frozenset((profile.low_row, profile.high_row))
            alike[column.count, profile.ties, ends].append(column)

    recodings = {}
    for group in (group for group in alike.values() if len(group) > 1):
        # Labels go before numbers, which may be codes in no real order.
        group.sort(
            key=lambda c: (
                c.name not in named,
                c.name not in stated,
                c.kind != "ordinal" or c.guessed,
                c.kind != "nominal",
                str(c.name),
            )
        )
        kept: dict[bytes, Name] = {}
        for column in group:
            signatures = _signatures(column)
            original = next((kept[one] for one in signatures if one in kept), None)
            if original is None:
                kept |= dict.fromkeys(signatures, column.name)
            elif column.name not in named:
                recodings[column.name] = original
    return recodings


def _signatures(column: Column) -> list[bytes]:
    """Two columns recode each other if they share one of these.

    Labels and codes need only group the rows alike. Amounts must also have the same order, since
    any amount that is constant within groups pairs off with the groups' names.
    """
    if column.count - np.bincount(column.codes[column.observed]).max() < MIN_UNUSUAL:
        return []
    found = []
    if column.kind != "nominal":
        rising = np.where(column.observed, column.codes, -1)
        falling = np.where(column.observed, column.level_count - 1 - column.codes, -1)
        found.append(b"order" + min(rising.tobytes(), falling.tobytes()))
    # Codes are whole numbers that leave few gaps, unlike a count of each group's members.
    profile = column.profile
    are_codes = profile.is_whole and profile.high - profile.low < 2 * column.level_count + 10
    names_groups = are_codes or column.kind == "nominal" or column.labels is not None
    if column.level_count == 2 or (names_groups and 2 * column.level_count <= column.count):
        found.append(b"groups" + pd.factorize(column.values)[0].tobytes())
    return found


def find_shared_codes(columns: Sequence[Column]) -> list[tuple[Any, int, list[Name]]]:
    """Each code that several columns hold on exactly the same rows, with their count."""
    holders = defaultdict(list)
    for column in columns:
        profile = column.profile
        is_heaped = column.is_discrete or max(profile.at_low, profile.at_high) >= MIN_ROWS // 2
        if not is_heaped or not 2 < column.level_count <= column.count - MIN_ROWS // 2:
            continue
        # Among measurements, a code lies outside the range of the real values.
        few = column.is_discrete and column.level_count <= 100
        for value in column.levels if few else column.levels[[0, -1]]:
            rows = column.values == value
            if (count := int(rows.sum())) >= MIN_ROWS // 2:
                holders[column.label(value), count, np.packbits(rows).tobytes()].append(column.name)
    return [(code, count, names) for (code, count, _), names in holders.items() if len(names) > 1]
