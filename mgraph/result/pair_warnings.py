"""The warnings about pairs of columns that the data could not settle.

A search gives them, and so does `load` for a result that was saved before they existed.
"""

from collections.abc import Iterator

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note

Pairs = list[tuple[Name, Name]]


def pair_warnings(disputed: Pairs, untested: Pairs) -> Iterator[Note]:
    if disputed:
        text = (
            f"The data reject {len(disputed):,} of the required edges, listed in `disputed`. "
            "Check the knowledge, or search again without that requirement."
        )
        yield warning_about(disputed, "disputed", text)
    if untested:
        text = (
            f"No test could judge {len(untested):,} of the pairs of columns, listed in `untested`. "
            "Do not read the lack of an edge there as independence."
        )
        yield warning_about(untested, "untested", text)


def warning_about(pairs: Pairs, code: str, text: str) -> Note:
    columns = dict.fromkeys(name for pair in pairs for name in pair)
    return Note(code, text, columns, "warning", count=len(pairs))
