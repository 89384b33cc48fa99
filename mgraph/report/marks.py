"""What each mark says, for the legend of a figure and for the report."""

from typing import NamedTuple


class Meaning(NamedTuple):
    short: str
    #: Read with A as the source and B as the target.
    full: str


_CPDAG = {
    "-->": Meaning("direct cause", "A is a direct cause of B, relative to the other columns."),
    "---": Meaning("direction unknown", "One causes the other, but the data cannot say which."),
}
_PAG = {
    "-->": Meaning(
        "cause",
        "A is a cause, perhaps indirect, of B or of selection into the sample. B does not cause A.",
    ),
    "---": Meaning("selection", "Each is a cause of the other, or of selection into the sample."),
    "<->": Meaning("hidden common cause", "Neither causes the other: a hidden cause links them."),
    "o->": Meaning(
        "cause or hidden common cause",
        "B is not a cause of A. A causes B, or a hidden cause links them, or both.",
    ),
    "o-o": Meaning(
        "both ends unknown", "Either may cause the other, or a hidden cause may link them."
    ),
    "--o": Meaning(
        "selection, one end unknown",
        "A is a cause of B, or of selection into the sample. The end at B is unknown.",
    ),
}


def meanings(marks: set[str], is_pag: bool = False) -> dict[str, Meaning]:
    """Return the meaning of each of `marks`. In a PAG, a tail says less than in a CPDAG."""
    known = _PAG if is_pag or marks - _CPDAG.keys() else _CPDAG
    return {mark: meaning for mark, meaning in known.items() if mark in marks}
