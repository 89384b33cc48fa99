"""Numbers, names and lists, as they stand in a sentence or a table of text."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from rich.cells import cell_len

from mgraph._runtime.errors import Name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float, decimals: int = 1) -> str:
    """Write a share as a percentage, never rounding it to 0% or to 100%."""
    least = 0.01 / 10**decimals
    if share in (0, 1):
        return f"{share:.0%}"
    if share < least / 2:
        return f"<{least:.{decimals}%}"
    return f">{1 - least:.{decimals}%}" if share > 1 - least / 2 else f"{share:.{decimals}%}"


def listed(items: Iterable[object]) -> str:
    """Join items as in "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def with_commas(names: Iterable[object]) -> str:
    return ", ".join(map(str, names))


def p_value(p: float) -> str:
    return "untested" if p != p else "<1e-99" if p < 1e-99 else f"{p:.2g}"


def p_equals(p: float) -> str:
    text = p_value(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def two_places(number: float) -> str:
    """Write a number with two decimals, or nothing if it is missing."""
    return f"{number:.2f}" if number == number else ""


def printable(line: str) -> str:
    """Escape control codes, which a column's name must not send to a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Pad the cells of a table so that its columns line up in a terminal."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell + " " * (width - cell_len(cell))
                  for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]  # fmt: skip


def determinations(
    derived: Mapping[Name, Iterable[Iterable[Name]]],
    join: Callable[[Iterable[Name]], str] = with_commas,
) -> list[str]:
    """Write a line for each derived column, with the sets of columns that determine it."""
    return [f"{n} is determined by {'; or by '.join(map(join, derived[n]))}" for n in derived]
