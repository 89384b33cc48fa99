"""GraphML, through networkx. As in `Graph.to_networkx`, a symmetric edge is an arc each way."""

import io
from xml.etree.ElementTree import ParseError

from mgraph._runtime.errors import MGraphError
from mgraph.graph.graph import Graph, Node
from mgraph.io.graphs.export import Export, Value
from mgraph.io.graphs.spelling import Spelling

_SPELLING = Spelling(r"[\ufffe\uffff]")


def write(export: Export) -> str:
    import networkx as nx

    graph = export.graph.to_networkx()
    graph.graph["kind"] = export.kind
    for source, target, attributes in graph.edges(data=True):
        attributes |= {k: _writable(v) for k, v in export.attributes(source, target).items()}
    for node, attributes in graph.nodes(data=True):
        # Gephi and its like show the label. A node's ID is always text.
        attributes["label"] = _SPELLING.write(node)
        if node in export.latent:
            attributes["role"] = "latent"
        if type(node) is int:
            attributes["is_number"] = True
    written = io.BytesIO()
    nx.write_graphml_xml(
        nx.relabel_nodes(graph, _SPELLING.write), written, infer_numeric_types=True
    )
    return written.getvalue().decode()


def _writable(value: Value) -> Value:
    return _SPELLING.write(value) if isinstance(value, str) else value


def read(text: str) -> tuple[Graph, list[Node]]:
    import networkx as nx

    try:
        graph = nx.parse_graphml(text)
        names: dict[str, Node] = {
            node: int(node) if is_number else _SPELLING.read(node)
            for node, is_number in graph.nodes(data="is_number")
        }
    except (ParseError, nx.NetworkXError, ValueError, KeyError) as error:
        raise MGraphError(f"It is not valid GraphML: {error}.") from error
    latent = [names[node] for node, role in graph.nodes(data="role") if role == "latent"]
    return Graph.from_networkx(nx.relabel_nodes(graph, names)), latent
