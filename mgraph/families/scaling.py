"""Which columns the default model takes by rank, and which it gives a curve.

A curve that nothing follows only adds noise and work, so a linear table keeps one feature a column.
"""

from collections.abc import Sequence

from mgraph._runtime.threads import in_parallel
from mgraph.independence.screen import find_bends
from mgraph.independence.shapes import ranked
from mgraph.table.column import Column
from mgraph.table.scale import Scale, needs_ranks
from mgraph.table.table import Table

SCREEN_WORK = 10**10
"""The search costs far more than one test, so it can afford to screen many more rows."""


def scales_of(columns: Sequence[Column]) -> list[Scale]:
    is_ranked = needs_ranks(columns)
    lines = Table([ranked(c) if is_ranked[j] else c for j, c in enumerate(columns)])
    bent = {bend.column for bend in find_bends(lines, SCREEN_WORK)}
    return in_parallel(
        lambda j: Scale.of(columns[j], is_ranked[j], j not in bent), range(len(columns))
    )
