"""The legend under a graph: what it says, and how its entries flow into lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mgraph.report.plots.canvas import Canvas
from mgraph.report.plots.layers import Link
from mgraph.report.plots.layout import Box
from mgraph.report.plots.lettering import Lettering
from mgraph.report.plots.matrix import CELL, draw_symbol
from mgraph.report.plots.sheet import MUTED
from mgraph.report.plots.strokes import FULL, HALF, Look, Pen, draw_edge, draw_node

LINE, ABOVE, SAMPLE, BESIDE, BETWEEN, SPACE = 12.0, 7.0, 17.0, 2.5, 7.0, 3.0
SIGNS = {1: "positive", -1: "negative", 0: "no single sign"}

#: A sample is an edge, a node, or nothing before a title.
Entry = tuple[tuple[str, Pen] | Look | None, str]
#: A group is a list of entries, which are kept on one line if possible, or a remark.
Group = Sequence[Entry] | str


def keys_to_pens(pens: Mapping[Link, Pen], is_matrix: bool) -> Iterator[Group]:
    """Explain each thing that the edges show, and nothing that they do not."""
    plain = "-->" if is_matrix else "---"
    signs = {pen.sign for pen in pens.values()}
    yield [((plain, Pen(sign)), text) for sign, text in SIGNS.items() if sign in signs]
    if strengths := [pen.strength for pen in pens.values() if pen.strength >= 0]:
        steps = (0.1, 0.4, 0.8) if max(strengths) > 0.5 else (0.1, 0.3, 0.5)
        yield [(None, "Strength"), *(((plain, Pen(strength=s)), f"{s:g}") for s in steps)]
    if any(pen.stability >= 0 for pen in pens.values()):
        shades = [((plain, Pen(None, 0.4, share)), f"{share:.0%}") for share in (0.2, 0.6, 1)]
        yield [(None, "Edge found in"), *shades]
    if any(pen.agreement >= 0 and mark[2] == ">" for (_, _, mark), pen in pens.items()):
        heads = {0.0: f"<{HALF:.0%}", HALF: f"<{FULL:.0%}", 1.0: f"≥{FULL:.0%}"}
        heads = {0.0: f"<{HALF:.0%}", 1.0: f"≥{HALF:.0%}"} if is_matrix else heads
        yield [(None, "Arrow kept in"), *((("-->", Pen(agreement=s)), heads[s]) for s in heads)]


class _Placed(NamedTuple):
    x: float
    y: float
    entry: Entry


@dataclass(frozen=True)
class Legend:
    groups: Sequence[Group]
    lettering: Lettering
    is_matrix: bool

    def height(self, width: float) -> float:
        return max((one.y + LINE / 2 for one in self._flow(width)), default=0)

    @property
    def least_width(self) -> float:
        groups = [group for group in self.groups if not isinstance(group, str)]
        return max((self._length(entry) for group in groups for entry in group), default=0)

    def _sample_length(self, entry: Entry) -> float:
        is_symbol = self.is_matrix and not isinstance(entry[0], Look)
        return 0 if entry[0] is None else CELL if is_symbol else SAMPLE

    def _length(self, entry: Entry) -> float:
        sample = self._sample_length(entry)
        return sample + BESIDE * bool(sample) + self.lettering.measure(entry[1])[0]

    def _flow(self, width: float) -> Iterator[_Placed]:
        """Place the entries from left to right, in lines of at most `width`."""
        x, y = 0.0, ABOVE + LINE / 2
        for group in filter(None, self.groups):
            entries = self._wrapped(group, width) if isinstance(group, str) else group
            lengths = [self._length(entry) for entry in entries]
            if x and x + sum(lengths) + BETWEEN * (len(lengths) - 1) > width:
                x, y = 0, y + LINE
            for entry, length in zip(entries, lengths, strict=True):
                if x and (
                    x + length > width or (isinstance(group, str) and entry is not entries[0])
                ):
                    x, y = 0, y + LINE
                yield _Placed(x, y, entry)
                x += length + BETWEEN
            x += 1.5 * BETWEEN

    def _wrapped(self, remark: str, width: float) -> list[Entry]:
        lines: list[str] = []
        used = 0.0
        for word in remark.split():
            length = self.lettering.measure(word)[0]
            if lines and used + SPACE + length <= width:
                lines[-1], used = f"{lines[-1]} {word}", used + SPACE + length
            else:
                lines.append(word)
                used = length
        return [(None, line) for line in lines]

    def draw(self, canvas: Canvas, top: float, width: float) -> None:
        for number, (x, down, entry) in enumerate(self._flow(width)):
            (sample, text), y, name = entry, top + down, f"legend-{number}"
            if isinstance(sample, Look):
                draw_node(canvas, Box(x, y - 4.5, SAMPLE, 9), "", sample, name)
            elif sample and self.is_matrix:
                draw_symbol(canvas, x + CELL / 2, y, *sample, name)
            elif sample:
                draw_edge(canvas, [(x, y), (x + SAMPLE, y)], *sample, name)
            x += self._sample_length(entry) + BESIDE * bool(sample)
            canvas.text(x, y, text, f"{name}-text", color=MUTED)
