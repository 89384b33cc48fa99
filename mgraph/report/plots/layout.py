"""From rows and their order to boxes and curves, in points, with y running down the page.

Each end of an edge has a port of its own on the top or bottom of a box, and leaves it straight, so
marks never meet. Edges bend only in the gaps between rows, so they never cross a box.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgraph.report.plots.layers import Layers, Link, arrange
from mgraph.report.plots.linear_program import LinearProgram

Point = tuple[float, float]
Size = tuple[float, float]

PORT_GAP, WIDEST_PORT_GAP = 7.5, 13.0
NODE_GAP, LANE_GAP, SHELF_GAP = 9.0, 5.5, 5.0
STRAIGHT = 8.0
"""How far edges run straight above and below a row: room for a mark."""
SPREAD_FOR_LABELS, HEADROOM_FOR_LABELS = 2.0, 11.0
BAND_PADDING, USUAL_SHELF, USUAL_COLUMN = 9.0, 300.0, 100.0


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2


@dataclass(frozen=True)
class Layout:
    boxes: dict[int, Box]
    #: For each edge, from source to target: its start, four points for each Bézier bend, its end.
    curves: list[list[Point]]
    #: The top and bottom of each tier that has a node.
    bands: dict[int, tuple[float, float]]
    width: float
    height: float


class Arrangement:
    """Where everything stands across the page. The heights are set afterwards, by `placed`."""

    def __init__(
        self,
        sizes: Sequence[Size],
        links: Sequence[Link],
        tier_of: Sequence[int],
        per_row: int,
        has_edge_labels: bool,
    ) -> None:
        spread = SPREAD_FOR_LABELS if has_edge_labels else 1.0
        self.headroom = HEADROOM_FOR_LABELS * has_edge_labels
        self.sizes, self.links, self.tier_of = sizes, links, tier_of
        self.layers = arrange(links, tier_of, per_row)
        self.widths, self.ports = _ports(self.layers, sizes, spread)
        self.x = _across(self.layers, self.widths, self.ports, spread)
        self.width = max((self.x[n] + self.widths[n] / 2 for n in self.x), default=0.0)
        rows = self.layers.rows
        self.longest_row = max((sum(n < len(sizes) for n in row) for row in rows), default=0)

    def placed(self, stretch: float, room: float, has_bands: bool) -> Layout:
        """`stretch` multiplies the gaps between rows. Nodes with no edge keep to `room` across."""
        sizes, tier_of, widths, ports, x = self.sizes, self.tier_of, self.widths, self.ports, self.x
        width = self.width
        isolated = [node for node in range(len(sizes)) if node not in x]
        tiers, padding = sorted(set(tier_of)), BAND_PADDING if has_bands else 1.0

        boxes: dict[int, Box] = {}
        spans: dict[int, tuple[float, float]] = {}
        bands = {}
        y = 0.0
        for tier in tiers:
            top = y
            rows = [row for row in self.layers.rows if tier_of[min(row)] == tier]
            for row in rows:
                nodes = [node for node in row if node < len(sizes)]
                height = max(sizes[node][1] for node in nodes)
                steps = {end for end in ports if end[1] in spans and end[0] in row}
                before = self._gap(steps, stretch)
                y += max(before / 2, padding) if row is rows[0] else max(before, NODE_GAP)
                spans |= dict.fromkeys(row, (y - STRAIGHT, y + height + STRAIGHT))
                for node in nodes:
                    down = (height - sizes[node][1]) / 2
                    left = x[node] - widths[node] / 2
                    boxes[node] = Box(left, y + down, widths[node], sizes[node][1])
                y += height
            last = rows[-1] if rows else []
            steps = {end for end in ports if end[1] not in spans and end[0] in last}
            shelved = {node: sizes[node] for node in isolated if tier_of[node] == tier}
            if len(tiers) > 1:  # Beside the tier, where no edge runs.
                beside = width + NODE_GAP * bool(self.links)
                boxes |= _shelf(shelved, beside, top + padding, height=y - top - padding)
            else:
                across = max(width, min(room, USUAL_SHELF))
                boxes |= _shelf(shelved, 0, y + (NODE_GAP if rows else padding), width=across)
            ends = [boxes[node].top + boxes[node].height + padding for node in shelved]
            y = max([y + max(self._gap(steps, stretch) / 2, padding), *ends])
            bands[tier] = top, y
        right = max(box.left + box.width for box in boxes.values())
        return Layout(boxes, self._curves(boxes, spans), bands, max(right, width), y)

    def _gap(self, steps: set[tuple[int, int]], stretch: float) -> float:
        """Edges that travel far sideways need a taller gap, or they would run together."""
        if not steps:
            return 0
        x, ports = self.x, self.ports
        travel = sum(abs(x[a] + ports[a, b] - x[b] - ports[b, a]) for a, b in steps)
        return 2 * STRAIGHT + self.headroom + stretch * (4 + 0.8 * math.sqrt(travel))

    def _curves(
        self, boxes: dict[int, Box], spans: dict[int, tuple[float, float]]
    ) -> list[list[Point]]:
        bends, curves = _bends(self.layers, self.x, self.ports, spans), []
        for (source, _, _), route in zip(self.links, self.layers.routes, strict=True):
            first, final = boxes[route[0]], boxes[route[-1]]
            points = [point for step in itertools.pairwise(route) for point in bends[step]]
            points = [(points[0][0], first.top + first.height), *points, (points[-1][0], final.top)]
            curves.append(points if route[0] == source else points[::-1])
        return curves


def _ports(
    layers: Layers, sizes: Sequence[Size], spread: float
) -> tuple[dict[int, float], dict[tuple[int, int], float]]:
    """Each box's width, and how far from its middle the edge to each neighbour leaves it."""
    place = {node: index for row in layers.rows for index, node in enumerate(row)}
    sides = defaultdict(list)
    for route in layers.routes:
        for a, b in itertools.pairwise(route):
            sides[a, "bottom"].append(b)
            sides[b, "top"].append(a)
    widths = dict.fromkeys(place, 0.0)
    for (node, _), others in sides.items():
        if node < len(sizes):
            widths[node] = max(widths[node], sizes[node][0], spread * PORT_GAP * len(others) + 2)
    ports = {}
    for (node, _), others in sides.items():
        gap = min(spread * WIDEST_PORT_GAP, (widths[node] - 2) / len(others))
        for index, other in enumerate(sorted(others, key=place.__getitem__)):
            ports[node, other] = gap * (index - (len(others) - 1) / 2)
    return widths, ports


def _across(
    layers: Layers, widths: dict[int, float], ports: dict[tuple[int, int], float], spread: float
) -> dict[int, float]:
    """The middles that keep the edges upright, long ones above all, and the figure narrow."""
    if not layers.rows:
        return {}
    program = LinearProgram()
    for row in layers.rows:
        program.keep_apart("left", row[0], widths[row[0]] / 2)
        program.keep_apart(row[-1], "right", widths[row[-1]] / 2)
        for a, b in itertools.pairwise(row):
            gap = (LANE_GAP, (LANE_GAP + NODE_GAP) / 2, NODE_GAP)[bool(widths[a]) + bool(widths[b])]
            program.keep_apart(a, b, spread * gap + (widths[a] + widths[b]) / 2)
    for route in layers.routes:
        for a, b in itertools.pairwise(route):
            offset = ports[a, b] - ports[b, a]
            program.penalise_offset(a, b, offset, (6, 2, 1)[bool(widths[a]) + bool(widths[b])])
            if widths[a] and widths[b]:  # Two gentle slants read better than one that is flat.
                program.penalise_offset(a, b, offset, 1, free=30)
    program.penalise_span("left", "right", 1 + len(ports) / len(layers.rows) / 3)
    x = program.solve()
    return {node: x[node] - x["left"] for node in widths}


def _bends(
    layers: Layers,
    x: dict[int, float],
    ports: dict[tuple[int, int], float],
    spans: dict[int, tuple[float, float]],
) -> dict[tuple[int, int], list[Point]]:
    """The curve of each step. Those that travel side by side turn at different heights."""
    gaps = defaultdict(list)
    for route in layers.routes:
        for a, b in itertools.pairwise(route):
            gaps[spans[a][1], spans[b][0]].append((a, b))
    bends = {}
    for (top, bottom), steps in gaps.items():
        ends = np.array([(x[a] + ports[a, b], x[b] + ports[b, a]) for a, b in steps])
        for step, (start, end) in zip(steps, ends.tolist(), strict=True):
            way = math.copysign(1, end - start)
            starts, finishes = (way * (ends - start)).T
            travel = abs(end - start)
            alongside = (starts < finishes) & (starts < travel) & (finishes > 0)
            ahead = np.sum(alongside & (starts > 0) & (finishes > travel))
            behind = np.sum(alongside & (starts < 0) & (finishes < travel))
            turn = top + (bottom - top) * (ahead + 0.75) / (ahead + behind + 1.5)
            bends[step] = [(start, top), (start, turn), (end, turn), (end, bottom)]
    return bends


def _shelf(
    sizes: dict[int, Size], left: float, top: float, width: float = 0, height: float = 0
) -> dict[int, Box]:
    """Nodes with no edge, in rows that keep to a width, or in columns that keep to a height."""
    if not sizes:
        return {}
    boxes, x, y = {}, 0.0, 0.0
    if height > 0:  # If the columns would be many, they grow taller instead.
        area = sum((w + SHELF_GAP) * (h + SHELF_GAP) for w, h in sizes.values())
        turned = _shelf(
            {n: size[::-1] for n, size in sizes.items()},
            top,
            left,
            max(height, area / USUAL_COLUMN),
        )
        return {node: Box(box.top, box.left, box.height, box.width) for node, box in turned.items()}
    tallest = 0.0
    for node, size in sizes.items():
        if x and x + size[0] > width:
            x, y, tallest = 0, y + tallest + SHELF_GAP, 0
        boxes[node] = Box(left + x, top + y, *size)
        x, tallest = x + size[0] + SHELF_GAP, max(tallest, size[1])
    return boxes
