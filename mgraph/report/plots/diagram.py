"""Drawing a graph: choosing its layout, and setting that and a legend on a canvas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import Edge, Graph, Node, reverse
from mgraph.graph.indicators import Indicator
from mgraph.io.files import FilePath
from mgraph.report.plots.canvas import Frame
from mgraph.report.plots.layered import Layered
from mgraph.report.plots.legend import Group, Legend, keys_to_pens
from mgraph.report.plots.matrix import Matrix, causal_order
from mgraph.report.plots.scene import Picture, Scene, numbered
from mgraph.report.plots.sheet import MUTED, TooLargeError, save
from mgraph.report.plots.strokes import Look, Pen
from mgraph.report.wording import printable

LAYOUTS = ("auto", "layers", "matrix")
MOST_NODES, MOST_LINES, MOST_SYMBOLS = 200, 400, 2000
TANGLED, TANGLED_PER_NODE = 100, 2
"""Lines are hard to follow if there are more than this, both in all and for each node."""
USUAL_LEGEND = 238.0
"""With the margins, this is the 3.4 inches of a journal's column."""
PLAIN = Look(MUTED)
HOW_TO_READ = (
    "An edge is a symbol below one name and to the left of another. Arrows run from the upper name "
    "to the lower."
)


@dataclass
class Diagram:
    """A graph, with the style of any edge (`pens`) or node (`looks`) that is not plain."""

    graph: Graph
    pens: Mapping[Edge, Pen] = field(default_factory=dict)
    looks: Mapping[Node, Look] = field(default_factory=dict)
    labels: Mapping[Node, str] = field(default_factory=dict)
    edge_labels: Mapping[Edge, str] = field(default_factory=dict)
    #: The title and nodes of each tier. If there are any, they hold every node.
    tiers: Sequence[tuple[str, Sequence[Node]]] = ()
    #: The legend's keys to the marks and the nodes, and its closing remarks.
    keys: Sequence[Group] = ()
    remarks: Sequence[str] = ()

    def draw(self, frame: Frame, layout: str, has_legend: bool, path: FilePath | None) -> Figure:
        scene = self._scene()
        order = self._order_of_matrix(scene, layout)
        lettering = frame.lettering([*scene.texts, *scene.titles, *self.remarks])
        groups = [*self.keys, *keys_to_pens(scene.pens, bool(order)), *self.remarks]
        groups = [HOW_TO_READ, *groups] if order else groups
        legend = Legend(groups if has_legend else [], lettering, bool(order))
        across = frame.room[0] / frame.wanted_scale

        def widened(width: float) -> float:
            """A legend may be wider than a narrow picture, if there is room."""
            wanted = across if frame.has_width else min(USUAL_LEGEND, across)
            return max(width, wanted, legend.least_width) if any(legend.groups) else width

        picture: Picture
        if order:
            picture = Matrix(scene, lettering, order)
        else:
            picture = Layered.fitted(scene, lettering, frame, lambda w: legend.height(widened(w)))
        width = widened(picture.width)
        if frame.has_width:  # A tall picture leaves room at its sides, which the legend can use.

            def scale_at(width: float) -> float:
                return frame.scale_for(width, picture.height + legend.height(width))

            width = max((width * 1.1**step for step in range(8)), key=scale_at)
        with frame.canvas(lettering, width, picture.height + legend.height(width)) as canvas:
            picture.draw(canvas, width)
            legend.draw(canvas, picture.height, width)
        figure = canvas.target.figure.figure
        if path is not None:
            save(figure, lettering, path)
        return figure

    def _scene(self) -> Scene:
        if not (number := numbered(self.graph.nodes)):
            raise MGraphError("The graph has no node to draw.")
        links = {}
        for edge in self.graph.edges:
            ends = number[edge.source], number[edge.target]
            a, b = sorted(ends) if edge.mark == reverse(edge.mark) else ends
            links[a, b, edge.mark] = frozenset(edge[:2])
        # A part of a graph may write an undirected edge the other way round.
        pens = {frozenset(edge[:2]): pen for edge, pen in self.pens.items()}
        texts = {frozenset(edge[:2]): text for edge, text in self.edge_labels.items()}
        tier_of = {node: tier for tier, (_, some) in enumerate(self.tiers) for node in some}
        return Scene(
            [self.labels.get(node, printable(str(node))) for node in number],
            [self.looks.get(node, PLAIN) for node in number],
            [tier_of.get(node, 0) for node in number],
            [title for title, _ in self.tiers],
            {link: pens.get(links[link], Pen()) for link in sorted(links)},
            {k: texts[links[k]] for k in sorted(links) if links[k] in texts},
        )

    def _order_of_matrix(self, scene: Scene, layout: str) -> list[int] | None:
        """The order of the names if the graph is to be a matrix, and None for layers."""
        check_known("layout", [layout], LAYOUTS)
        nodes, edges = len(scene.texts), len(scene.pens)
        joined = len({node for link in scene.pens for node in link[:2]})
        is_tangled = edges > max(TANGLED, TANGLED_PER_NODE * joined) and not scene.edge_texts
        is_matrix = layout == "matrix" or (layout == "auto" and is_tangled)
        if layout == "matrix" and scene.edge_texts:
            raise MGraphError("A matrix has no room for `edge_labels`. Use layout='layers'.")
        order, is_late = None, [isinstance(node, Indicator) for node in numbered(self.graph.nodes)]
        if is_matrix and nodes <= MOST_NODES and not (order := causal_order(scene, is_late)):
            if layout == "matrix":
                raise MGraphError("These marks lean round a cycle, which a matrix cannot show.")
            is_matrix = False
        most = MOST_SYMBOLS if is_matrix else MOST_LINES
        if nodes > MOST_NODES or edges > most:
            raise TooLargeError(
                f"A graph of {nodes:,} nodes and {edges:,} edges is too large to read: the limits "
                f"are {MOST_NODES} and {most:,}. Draw a part with `focus` or `threshold`, or save "
                "it as .graphml for an interactive viewer."
            )
        return order
