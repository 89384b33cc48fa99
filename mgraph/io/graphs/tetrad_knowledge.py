"""Knowledge in Tetrad's text format.

After `/knowledge` come sections. Under `addtemporal`, a line is a tier's number and its names; a
`*` after the number forbids edges within the tier, and a `-` lets it cause only the next tier.
Under `forbiddirect` and `requiredirect`, a line is a cause and an effect. Under `forbiddengroup`
and `requiredgroup`, a line of causes is followed by a line of effects.
"""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from mgraph._runtime.errors import MGraphError, Name, unknown
from mgraph.graph.knowledge import Knowledge

SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_TIER = re.compile(r"(\d{1,9})([*-]*)(?:\s+(.*))?")

MOST_ARROWS = 4_000_000
"""Groups and flagged tiers multiply, so a short file could otherwise stand for billions."""

Arrow = tuple[Name, Name]
Block = tuple[list[Name], list[Name]]
"""Causes and effects. It stands for an arrow from each of the first to each of the second."""


def parse_tetrad_knowledge(
    lines: Iterable[str], path: str, expand: Callable[[Name], list[Name]]
) -> Knowledge:
    """`expand` gives the columns that a name or a wildcard stands for."""
    sections, separator = _split_sections(lines, path)

    def names(text: str) -> list[list[Name]]:
        spaced = text.replace("\t", " ")
        try:
            cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise MGraphError(f"{path} has a line that is not a list of names: {error}.") from error
        return [expand(cell.strip()) for cell in cells if cell.strip()]

    def blocks(direct: str, grouped: str) -> list[Block]:
        sides = []
        for place, line in sections[direct]:
            if len(pair := names(line)) != 2:
                raise MGraphError(f"{place} must hold a cause and an effect, not {line!r}.")
            sides += pair
        if len(sections[grouped]) % 2:
            raise MGraphError(f"{sections[grouped][-1][0]} needs a line of effects after it.")
        sides += [[*itertools.chain(*names(line))] for _, line in sections[grouped]]
        return list(zip(sides[::2], sides[1::2], strict=True))

    tiers: dict[int, list[Name]] = {}
    flags: set[tuple[int, str]] = set()
    for place, line in sections["addtemporal"]:
        if not (tier := _TIER.fullmatch(line)):
            raise MGraphError(f"{place} must start with the number of a tier, not {line!r}.")
        tiers.setdefault(int(tier[1]), []).extend(itertools.chain(*names(tier[3] or "")))
        flags.update((int(tier[1]), flag) for flag in tier[2])

    def flagged() -> Iterator[Block]:
        for number, flag in sorted(flags):
            beyond_next = [name for later in tiers if later > number + 1 for name in tiers[later]]
            yield tiers[number], tiers[number] if flag == "*" else beyond_next

    forbidden = _arrows(itertools.chain(blocks("forbiddirect", "forbiddengroup"), flagged()), path)
    required = _arrows(blocks("requiredirect", "requiredgroup"), path)
    # A required edge is an exception to a starred tier or a forbidden wildcard.
    still_forbidden = [arrow for arrow in forbidden if arrow not in required]
    return Knowledge([tiers[number] for number in sorted(tiers)], required, still_forbidden)


def _arrows(blocks: Iterable[Block], path: str) -> dict[Arrow, None]:
    """The arrows of all the blocks, in order and each once."""
    kept, count = [], 0
    for causes, effects in blocks:
        kept.append(itertools.product(causes, effects))
        if (count := count + len(causes) * len(effects)) > MOST_ARROWS:
            raise MGraphError(
                f"{path} stands for more than {MOST_ARROWS:,} arrows, which is the limit. Use "
                "plain tiers where you can."
            )
    return dict.fromkeys((a, b) for a, b in itertools.chain(*kept) if a != b)


def _split_sections(
    lines: Iterable[str], path: str
) -> tuple[dict[str, list[tuple[str, str]]], str]:
    """Each section's lines, with their place in the file, and what separates the names."""
    sections: dict[str, list[tuple[str, str]]] = {section: [] for section in SECTIONS}
    current, separator = None, " "
    for number, line in enumerate(map(str.strip, lines), start=1):
        if not line or line.startswith("//"):
            continue
        if line.lower().startswith("/knowledge"):
            separator = "," if "comma" in line.lower() else " "
        elif line.lower() in sections:
            current = sections[line.lower()]
        elif current is None or (current is sections["addtemporal"] and line.isalpha()):
            raise MGraphError(f"Line {number} of {path}: {unknown('section', line, SECTIONS)}")
        else:
            current.append((f"Line {number} of {path}", line))
    return sections, separator
