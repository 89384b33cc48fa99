"""Drop-out in an m-graph: one chain of indicators, R(t-1) --> R(t), each link with its causes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mgraph._runtime.errors import Name
from mgraph.graph.indicators import Indicator


class Wave(NamedTuple):
    """Columns that are lost together when a subject leaves."""

    #: The fullest column comes first, and its indicator stands for the wave in the chain.
    columns: list[Name]
    #: The first column of the wave before, if someone had left by then.
    after: Name | None
    #: The causes of leaving, among those still present.
    causes: list[Name]
    #: The conditions, such as death, under which nobody goes on.
    gates: list[str]
    #: How many were still present and behind no gate, and how many of them left.
    at_risk: int
    left: int
    #: Whether the first column is always missing where `after` is.
    is_monotone: bool


def indicator_edges(waves: Sequence[Wave]) -> Iterator[tuple[Indicator, Indicator]]:
    for wave in waves:
        first, *others = map(Indicator, wave.columns)
        if wave.after is not None:
            yield Indicator(wave.after), first
        yield from ((first, other) for other in others)
