"""Drawing a graph: its nodes and edges, a band for each tier, and a legend.

The labels are measured first, the layout places boxes of those sizes, and the figure is made just
large enough to hold them. All lengths are in points.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from mgraph._runtime.errors import MGraphError
from mgraph.graph.graph import Edge, Graph, Node, reverse
from mgraph.report.plots.layout import Box, Point, lay_out
from mgraph.report.plots.lettering import SMALL_SIZE, Lettering, label
from mgraph.report.plots.sheet import BLUE, MUTED, WASH, Sheet, TooLargeError, drawing
from mgraph.report.plots.strokes import Look, Pen, draw_edge, draw_node

MOST_NODES, MOST_EDGES = 200, 400
MARGIN, LEGEND_LINE, SAMPLE, NARROWEST_LEGEND = 10.0, 15.0, 26.0, 260.0
PLAIN = Look(BLUE)

#: A sample in the legend: an edge, a node, or nothing before a remark.
Sample = tuple[str, Pen] | Look | None


@dataclass
class Diagram:
    """A graph, with the style of any edge (`pens`) or node (`looks`) that is not plain."""

    graph: Graph
    pens: Mapping[Edge, Pen] = field(default_factory=dict)
    looks: Mapping[Node, Look] = field(default_factory=dict)
    #: The title and nodes of each tier. If there are any, they hold every node.
    tiers: Sequence[tuple[str, Sequence[Node]]] = ()
    #: Groups of entries. Each group starts a new line.
    legend: Sequence[Sequence[tuple[Sample, str]]] = ()

    def draw(self) -> Sheet:
        nodes = sorted(self.graph.nodes, key=lambda node: (str(node), type(node).__name__))
        if not nodes:
            raise MGraphError("The graph has no node to draw.")
        if len(nodes) > MOST_NODES or len(self.graph.edges) > MOST_EDGES:
            raise TooLargeError(
                f"A graph of {len(nodes):,} nodes and {len(self.graph.edges):,} edges is too large "
                f"to read: the limits are {MOST_NODES} and {MOST_EDGES}. Choose fewer columns, or "
                "save it as .graphml for an interactive viewer."
            )
        number = {node: index for index, node in enumerate(nodes)}
        links = {}
        for edge in self.graph.edges:
            ends = number[edge.source], number[edge.target]
            a, b = sorted(ends) if edge.mark == reverse(edge.mark) else ends
            links[a, b, edge.mark] = self.pens.get(edge, Pen())
        links = dict(sorted(links.items()))
        tier_of = {node: tier for tier, (_, some) in enumerate(self.tiers) for node in some}

        texts, titles = [label(n) for n in nodes], [label(title, 14, 2) for title, _ in self.tiers]
        lettering = Lettering([*texts, *titles])
        sizes = [(max(w + 14, 28), h + 8) for w, h in map(lettering.measure, texts)]
        layout = lay_out(sizes, list(links), [tier_of.get(node, 0) for node in nodes])
        gutter = max((lettering.measure(title)[0] + 2 * MARGIN for title in titles), default=0)
        inner = gutter + layout.width + MARGIN * bool(titles)
        entries = self._legend(lettering, max(inner, NARROWEST_LEGEND))
        width = max([inner, *(box.left + box.width for box, _, _ in entries)])
        top = layout.height + MARGIN * bool(titles)
        height = top + max((box.top + box.height for box, _, _ in entries), default=0)

        with drawing(lettering, width + 2 * MARGIN, height + 2 * MARGIN) as sheet:
            axes = sheet.panel(MARGIN, MARGIN, width, height)
            left = -gutter - (width - inner) / 2
            axes.set(xlim=(left, left + width), ylim=(height, 0))
            axes.set_axis_off()
            for tier, (start, end) in layout.bands.items() if titles else ():
                band = Rectangle((left, start + 1.5), width, end - start - 3, color=WASH, lw=0)
                axes.add_artist(band)
                axes.text(left + MARGIN, (start + end) / 2, titles[tier], va="center", color=MUTED)
            for ((a, b, mark), pen), corners in zip(links.items(), layout.curves, strict=True):
                draw_edge(axes, corners, mark, pen, f"edge-{a}-{b}")
            for index, box in layout.boxes.items():
                look = self.looks.get(nodes[index], PLAIN)
                draw_node(axes, box, texts[index], look, f"node-{index}")
            for index, (box, sample, text) in enumerate(entries):
                at = left + box.left, top + box.centre[1]
                _draw_entry(axes, at, sample, text, f"legend-{index}")
        return sheet

    def _legend(self, lettering: Lettering, width: float) -> list[tuple[Box, Sample, str]]:
        """Place the entries of the legend from left to right, in lines of at most `width`."""
        entries = []
        y = 0.0
        for group in filter(None, self.legend):
            x = 0.0
            for sample, text in group:
                needed = lettering.measure(text, SMALL_SIZE)[0] + (SAMPLE + 5) * bool(sample)
                if x and x + needed > width:
                    x, y = 0, y + LEGEND_LINE
                entries.append((Box(x, y, needed, LEGEND_LINE), sample, text))
                x += needed + 14
            y += LEGEND_LINE
        return entries


def _draw_entry(axes: Axes, at: Point, sample: Sample, text: str, name: str) -> None:
    x, y = at
    if isinstance(sample, Look):
        draw_node(axes, Box(x, y - 5, SAMPLE, 10), "", sample, name)
    elif sample:
        draw_edge(axes, [(x, y), (x + SAMPLE, y)], *sample, name)
    axes.text(x + (SAMPLE + 5) * bool(sample), y + 2.7, text, size=SMALL_SIZE, color=MUTED)
