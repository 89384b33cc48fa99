"""Which row each node stands in, and in what order: the first half of Sugiyama's method.

An edge that skips rows gets a waypoint in each, which keeps a lane free of nodes. Nodes are
numbered by name, and waypoints take the numbers after them.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from mgraph.report.plots.crossings import order_rows
from mgraph.report.plots.linear_program import LinearProgram
from mgraph.report.plots.sheet import TooLargeError

Link = tuple[int, int, str]

MOST_STEPS = 4000


@dataclass(frozen=True)
class Layers:
    #: The nodes and waypoints of each row, from left to right.
    rows: list[list[int]]
    #: For each edge, its nodes and waypoints, from the top down.
    routes: list[list[int]]


def arrange(links: Sequence[Link], tier_of: Sequence[int], room: int) -> Layers:
    """Lay out the nodes that have an edge. No two in a row are adjacent, and tiers keep apart.

    A row holds at most `room` nodes.
    """
    if not links:
        return Layers([], [])
    downward = _downward(links, tier_of)
    row_of = _narrowed(_shortest(downward, tier_of), downward, tier_of, room)
    if sum(abs(row_of[a] - row_of[b]) for a, b, _ in links) > MOST_STEPS:
        raise TooLargeError(
            f"This graph is too deep to read: its edges span over {MOST_STEPS:,} rows in all. "
            "Choose fewer columns."
        )
    waypoints = itertools.count(len(tier_of))
    routes = []
    for a, b, _ in links:
        top, bottom = sorted((a, b), key=row_of.__getitem__)
        between = {next(waypoints): row for row in range(row_of[top] + 1, row_of[bottom])}
        row_of |= between
        routes.append([top, *between, bottom])
    steps = [step for route in routes for step in itertools.pairwise(route)]
    return Layers(order_rows(steps, row_of), routes)


def _downward(links: Sequence[Link], tier_of: Sequence[int]) -> nx.DiGraph:
    """Give each edge a direction on the page: that of the tiers, or else of its arrowhead."""
    arrows = nx.DiGraph()
    skeleton = nx.Graph(link[:2] for link in links)
    arrows.add_nodes_from(skeleton)
    for wanted in ("-->", "o->", "--o"):
        for a, b, mark in links:
            if mark == wanted and tier_of[a] == tier_of[b] and not nx.has_path(arrows, b, a):
                arrows.add_edge(a, b)
    depth: dict[int, int] = {}
    for node in nx.lexicographical_topological_sort(arrows, lambda n: (-skeleton.degree[n], n)):
        taken = {depth.get(other) for other in skeleton[node] if tier_of[other] == tier_of[node]}
        first = max((depth[parent] + 1 for parent in arrows.pred[node]), default=0)
        depth[node] = next(row for row in itertools.count(first) if row not in taken)
    return nx.DiGraph(sorted(link[:2], key=lambda n: (tier_of[n], depth[n])) for link in links)


def _shortest(downward: nx.DiGraph, tier_of: Sequence[int]) -> dict[int, int]:
    """The rows that make the edges shortest (Gansner et al., 1993)."""
    program = LinearProgram()
    for top, bottom in downward.edges:
        program.keep_apart(top, bottom, 1)
        program.penalise_span(top, bottom, 1)
    for node in downward:
        program.keep_apart(("fence", tier_of[node]), node, 0)
        program.keep_apart(node, ("fence", tier_of[node] + 1), 1)
    for tier in range(max(tier_of) + 1):
        program.keep_apart(("fence", tier), ("fence", tier + 1), 0)
        program.penalise_span(("fence", tier), ("fence", tier + 1), 2)
    rows = program.solve()
    return {node: round(rows[node]) for node in downward}


def _narrowed(
    row_of: dict[int, int], downward: nx.DiGraph, tier_of: Sequence[int], room: int
) -> dict[int, int]:
    """Keep each row to `room` nodes."""
    parts = sorted(map(sorted, nx.weakly_connected_components(downward)), key=len, reverse=True)
    filled: Counter[tuple[int, int]] = Counter()
    place: dict[int, tuple[int, int]] = {}
    for part in parts:
        needed = Counter((tier_of[node], row_of[node]) for node in part)
        drop = 0  # A separate part moves down within its tier until there is room for it.
        while any(
            filled[tier, row + drop] and filled[tier, row + drop] + count > room
            for (tier, row), count in needed.items()
        ):
            drop += 1
        place |= {node: (tier_of[node], row_of[node] + drop) for node in part}
        filled.update(place[node] for node in part)
    # A row that is still too full is split, with those that have most edges upward on top.
    narrowed: dict[int, int] = {}
    rows = itertools.count()
    for key in sorted(filled):
        nodes = [node for node in place if place[node] == key]
        nodes.sort(key=lambda node: downward.out_degree[node] - downward.in_degree[node])
        for some in np.array_split(nodes, math.ceil(len(nodes) / room)):
            narrowed |= dict.fromkeys(some.tolist(), next(rows))
    return narrowed
