"""Causal discovery on tables with missing values. Start with `mgraph.discover`."""

import importlib
from typing import TYPE_CHECKING, Any

# Exports load on first use, which keeps `import mgraph` and `mgraph --help` quick.
_HOMES = {
    "Graph": "graph.graph",
    "Knowledge": "graph.knowledge",
    "MGraph": "graph.missingness_graph",
    "MGraphError": "errors",
    "Oracle": "independence.oracle",
    "Result": "result",
    "benchmark": "evaluation.benchmark",
    "ci_test": "discovery",
    "compare_graphs": "evaluation.metrics",
    "cpdag": "search.meek",
    "discover": "discovery",
    "load": "result",
    "read_table": "table.reading",
    "simulate": "evaluation.simulation",
    "violated_knowledge": "evaluation.metrics",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mgraph.discovery import ci_test as ci_test
    from mgraph.discovery import discover as discover
    from mgraph.errors import MGraphError as MGraphError
    from mgraph.evaluation.benchmark import benchmark as benchmark
    from mgraph.evaluation.metrics import compare_graphs as compare_graphs
    from mgraph.evaluation.metrics import violated_knowledge as violated_knowledge
    from mgraph.evaluation.simulation import simulate as simulate
    from mgraph.graph.graph import Graph as Graph
    from mgraph.graph.knowledge import Knowledge as Knowledge
    from mgraph.graph.missingness_graph import MGraph as MGraph
    from mgraph.independence.oracle import Oracle as Oracle
    from mgraph.result import Result as Result
    from mgraph.result import load as load
    from mgraph.search.meek import cpdag as cpdag
    from mgraph.table.reading import read_table as read_table


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("mgraph-causal")
    if name not in _HOMES:
        raise AttributeError(f"module 'mgraph' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
