"""Graphs to and from the files of other programs: DOT, GraphML, dagitty and Tetrad text."""

from pathlib import Path

import pandas as pd

from mgraph._runtime.errors import MGraphError, check_known, checks_keywords
from mgraph.graph.graph import Graph
from mgraph.graph.missingness_graph import MGraph
from mgraph.io.files import FilePath, known_suffix, replacing
from mgraph.io.graphs import dagitty, dot, graphml, tetrad
from mgraph.io.graphs.export import prepare

#: The format that each suffix stands for.
SUFFIXES = {
    ".dot": "dot",
    ".gv": "dot",
    ".graphml": "graphml",
    ".dagitty": "dagitty",
    ".txt": "tetrad",
    ".tetrad": "tetrad",
}
_WRITERS = {
    "dot": dot.write,
    "graphml": graphml.write,
    "dagitty": dagitty.write,
    "tetrad": tetrad.write,
}
_READERS = {"graphml": graphml.read, "dagitty": dagitty.read, "tetrad": tetrad.read}


@checks_keywords
def write_graph(
    graph: Graph | MGraph,
    path: FilePath,
    *,
    format: str | None = None,
    kind: str | None = None,
    edge_attributes: pd.DataFrame | None = None,
) -> None:
    """Write a graph as a file for another program.

    Parameters
    ----------
    graph : Graph or MGraph
        The graph. An indicator is written as the node ``R_x``.
    path : str or path
        The file, which is replaced whole or not at all.
    format : {"dot", "graphml", "dagitty", "tetrad"}, optional
        By default, the format that the path's suffix stands for.
    kind : {"dag", "pdag", "mag", "pag"}, optional
        By default, the graph's own kind. If it has none, the marks decide.
    edge_attributes : DataFrame, optional
        It has the columns `source` and `target`. Its other columns go on the edges in DOT and
        GraphML.

    Examples
    --------
    >>> graph = mgraph.Graph([("salt", "sbp", "o->")])
    >>> mgraph.write_graph(graph, "study.dagitty")
    >>> mgraph.read_graph("study.dagitty") == graph
    True
    """
    text = _WRITERS[_format(path, format)](prepare(graph, kind, edge_attributes))
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


@checks_keywords
def read_graph(path: FilePath, *, format: str | None = None) -> Graph | MGraph:
    """Read a graph from dagitty code, Tetrad text or GraphML.

    Parameters
    ----------
    path : str or path
        A UTF-8 text file.
    format : {"graphml", "dagitty", "tetrad"}, optional
        By default, the format that the path's suffix stands for.

    Returns
    -------
    Graph or MGraph
        An `MGraph` if the file marks any node as latent. Selection and adjusted nodes are kept
        in the graph's `selected` and `adjusted`.
    """
    format = _format(path, format)
    if format not in _READERS:
        raise MGraphError(
            f"DOT is only written. To read {path} as dagitty, whose language is much like it, "
            "pass format='dagitty'."
        )
    try:
        return _READERS[format](Path(path).read_text(encoding="utf-8-sig")).assemble()
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise MGraphError(f"Cannot read {path}: it is not UTF-8 text. Save it as that.") from error
    except MGraphError as error:
        raise MGraphError(f"Cannot read {path} as {format}. {error}") from error


def _format(path: FilePath, format: str | None) -> str:
    if format is not None:
        check_known("graph format", [format], _WRITERS)
        return format
    return SUFFIXES[known_suffix(path, SUFFIXES)]
