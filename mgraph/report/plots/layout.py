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

PORT_GAP, WIDEST_PORT_GAP = 9.0, 15.0
NODE_GAP, LANE_GAP, SHELF_GAP = 14.0, 7.0, 7.0
STRAIGHT = 9.0
"""How far edges run straight above and below a row: room for a mark."""
BAND_PADDING, WIDEST_EVEN_BOX = 12.0, 120.0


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


def lay_out(sizes: Sequence[Size], links: Sequence[Link], tier_of: Sequence[int]) -> Layout:
    layers = arrange(links, tier_of)
    widths, ports = _ports(layers, sizes)
    x = _across(layers, widths, ports)
    width = max((x[node] + widths[node] / 2 for node in x), default=0.0)
    tiers = sorted(set(tier_of))
    isolated = [node for node in range(len(sizes)) if node not in x]

    boxes: dict[int, Box] = {}
    spans: dict[int, tuple[float, float]] = {}
    bands = {}
    y = 0.0
    for tier in tiers:
        top = y
        rows = [row for row in layers.rows if tier_of[min(row)] == tier]
        for row in rows:
            nodes = [node for node in row if node < len(sizes)]
            height = max(sizes[node][1] for node in nodes)
            before = _gap({end for end in ports if end[0] in row and end[1] in spans}, x, ports)
            y += max(before / 2, BAND_PADDING) if row is rows[0] else before
            spans |= dict.fromkeys(row, (y - STRAIGHT, y + height + STRAIGHT))
            for node in nodes:
                down = (height - sizes[node][1]) / 2
                boxes[node] = Box(
                    x[node] - widths[node] / 2, y + down, widths[node], sizes[node][1]
                )
            y += height
        last = rows[-1] if rows else []
        after = _gap({end for end in ports if end[0] in last and end[1] not in spans}, x, ports)
        shelved = {node: sizes[node] for node in isolated if tier_of[node] == tier}
        if len(tiers) > 1:  # Beside the tier, where no edge runs.
            beside = width + 2 * NODE_GAP * bool(links)
            boxes |= _shelf(shelved, beside, top + BAND_PADDING, height=y - top - BAND_PADDING)
        else:
            boxes |= _shelf(shelved, 0, y + BAND_PADDING * (1 + bool(links)), width=width)
        ends = [boxes[node].top + boxes[node].height + BAND_PADDING for node in shelved]
        y = max([y + max(after / 2, BAND_PADDING), *ends])
        bands[tier] = top, y

    bends = _bends(layers, x, ports, spans)
    curves = []
    for (source, _, _), route in zip(links, layers.routes, strict=True):
        first, final = boxes[route[0]], boxes[route[-1]]
        points = [point for step in itertools.pairwise(route) for point in bends[step]]
        points = [(points[0][0], first.top + first.height), *points, (points[-1][0], final.top)]
        curves.append(points if route[0] == source else points[::-1])
    return Layout(boxes, curves, bands, max(b.left + b.width for b in boxes.values()), y)


def _ports(
    layers: Layers, sizes: Sequence[Size]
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
            widths[node] = max(widths[node], sizes[node][0], PORT_GAP * len(others) + 4)
    ports = {}
    for (node, _), others in sides.items():
        gap = min(WIDEST_PORT_GAP, (widths[node] - 4) / len(others))
        for index, other in enumerate(sorted(others, key=place.__getitem__)):
            ports[node, other] = gap * (index - (len(others) - 1) / 2)
    return widths, ports


def _across(
    layers: Layers, widths: dict[int, float], ports: dict[tuple[int, int], float]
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
            program.keep_apart(a, b, gap + (widths[a] + widths[b]) / 2)
    for route in layers.routes:
        for a, b in itertools.pairwise(route):
            offset = ports[a, b] - ports[b, a]
            program.penalise_offset(a, b, offset, (6, 2, 1)[bool(widths[a]) + bool(widths[b])])
            if widths[a] and widths[b]:  # Two gentle slants read better than one that is flat.
                program.penalise_offset(a, b, offset, 1, free=30)
    program.penalise_span("left", "right", 1 + len(ports) / len(layers.rows) / 3)
    x = program.solve()
    return {node: x[node] - x["left"] for node in widths}


def _gap(
    steps: set[tuple[int, int]], x: dict[int, float], ports: dict[tuple[int, int], float]
) -> float:
    """Edges that travel far sideways need a taller gap, or they would run together."""
    if not steps:
        return 2 * BAND_PADDING
    travel = sum(abs(x[a] + ports[a, b] - x[b] - ports[b, a]) for a, b in steps)
    return 2 * STRAIGHT + 8 + 0.9 * math.sqrt(travel)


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
    """Nodes with no edge, in a grid that keeps to a width or a height where that is reasonable."""
    if not sizes:
        return {}
    wide, tall = (max(lengths) for lengths in zip(*sizes.values(), strict=True))
    across, down = wide + SHELF_GAP, tall + SHELF_GAP
    columns = math.ceil(math.sqrt(len(sizes) * down / across))
    if height > 0:
        columns = min(columns, math.ceil(len(sizes) / ((height + SHELF_GAP) // down or 1)))
    else:
        columns = max(columns, int((max(width, 300) + SHELF_GAP) // across))
    boxes = {}
    for index, (node, size) in enumerate(sizes.items()):
        row, column = divmod(index, columns)
        # Boxes of one size look tidier, unless a long name would blow them all up.
        size = (wide, tall) if wide < WIDEST_EVEN_BOX else size
        boxes[node] = Box(left + column * across, top + row * down, *size)
    return boxes
