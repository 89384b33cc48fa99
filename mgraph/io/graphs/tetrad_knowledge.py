"""Knowledge in Tetrad's text format.

After `/knowledge` come sections. Under `addtemporal`, a line is a tier's number and its names; a
`*` after the number forbids edges within the tier, and a `-` lets it cause only the next tier.
Under `forbiddirect` and `requiredirect`, a line is a cause and an effect. Under `forbiddengroup`
and `requiredgroup`, a line of causes is followed by a line of effects.
"""

import csv
import itertools
import re
from collections.abc import Callable, Iterable

from mgraph._runtime.errors import MGraphError, Name, unknown
from mgraph.graph.knowledge import Knowledge

SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_TIER = re.compile(r"(\d{1,9})([*-]*)(?:\s+(.*))?")

Arrow = tuple[Name, Name]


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

    def arrows(direct: str, grouped: str) -> list[Arrow]:
        sides = []
        for place, line in sections[direct]:
            if len(pair := names(line)) != 2:
                raise MGraphError(f"{place} must hold a cause and an effect, not {line!r}.")
            sides += pair
        if len(sections[grouped]) % 2:
            raise MGraphError(f"{sections[grouped][-1][0]} needs a line of effects after it.")
        sides += [[*itertools.chain(*names(line))] for _, line in sections[grouped]]
        return [a for i in range(0, len(sides), 2) for a in _between(sides[i], sides[i + 1])]

    tiers: dict[int, list[Name]] = {}
    flags: set[tuple[int, str]] = set()
    for place, line in sections["addtemporal"]:
        if not (tier := _TIER.fullmatch(line)):
            raise MGraphError(f"{place} must start with the number of a tier, not {line!r}.")
        tiers.setdefault(int(tier[1]), []).extend(itertools.chain(*names(tier[3] or "")))
        flags.update((int(tier[1]), flag) for flag in tier[2])
    forbidden = arrows("forbiddirect", "forbiddengroup")
    for number, flag in sorted(flags):
        beyond_next = [name for later in tiers if later > number + 1 for name in tiers[later]]
        forbidden += _between(tiers[number], tiers[number] if flag == "*" else beyond_next)
    required = dict.fromkeys(arrows("requiredirect", "requiredgroup"))
    # A required edge is an exception to a starred tier or a forbidden wildcard.
    forbidden = [arrow for arrow in dict.fromkeys(forbidden) if arrow not in required]
    return Knowledge([tiers[number] for number in sorted(tiers)], required, forbidden)


def _between(causes: list[Name], effects: list[Name]) -> list[Arrow]:
    return [(cause, effect) for cause in causes for effect in effects if cause != effect]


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
