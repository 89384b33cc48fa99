"""GraphML, through networkx. As in `Graph.to_networkx`, a symmetric edge is an arc each way."""

import io

from mgraph._runtime.errors import MGraphError
from mgraph.graph.graph import Graph, Node
from mgraph.io.graphs.contents import Contents, graph_attributes
from mgraph.io.graphs.export import Export, Value
from mgraph.io.graphs.spelling import Spelling

_SPELLING = Spelling(r"[\ufffe\uffff]")


def write(export: Export) -> str:
    import networkx as nx

    graph = export.graph.to_networkx()
    graph.graph |= {"kind": export.kind, **graph_attributes(export.graph)}
    for source, target, attributes in graph.edges(data=True):
        attributes |= {k: _writable(v) for k, v in export.attributes(source, target).items()}
    for node, attributes in graph.nodes(data=True):
        # Gephi shows the label, and igraph and Cytoscape the name. A node's ID is always text.
        attributes["label"] = attributes["name"] = _SPELLING.write(node)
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


def read(text: str) -> Contents:
    import networkx as nx

    try:
        peer = nx.parse_graphml(text)
        # igraph numbers its IDs n0, n1 and so on, and keeps the names in an attribute.
        written = {node: str(name) for node, name in peer.nodes(data="name") if name is not None}
        if len(set(written.values())) < len(peer):
            written = {node: node for node in peer}
        names: dict[str, Node] = {
            node: int(written[node]) if is_number else _SPELLING.read(written[node])
            for node, is_number in peer.nodes(data="is_number")
        }
    except Exception as error:  # networkx lets many kinds of error through.
        raise MGraphError(f"It is not valid GraphML: {error}.") from error
    latent = [names[node] for node, role in peer.nodes(data="role") if role == "latent"]
    graph = Graph.from_networkx(nx.relabel_nodes(peer, names))
    roles = {"latent": latent, "selected": graph.selected, "adjusted": graph.adjusted}
    return Contents(graph, roles, peer.graph)
