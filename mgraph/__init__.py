"""Causal discovery on tables with missing values. Start with `mgraph.discover`."""

import importlib
from typing import TYPE_CHECKING, Any

# Exports load on first use, which keeps `import mgraph` and `mgraph --help` quick.
_HOMES = {
    "BayesianLinear": "imputation.models",
    "ChainedImputer": "imputation.chained",
    "ColumnModel": "imputation.models",
    "Graph": "graph.graph",
    "Imputer": "imputation.protocol",
    "IncompleteTable": "imputation.protocol",
    "Knowledge": "graph.knowledge",
    "MGraph": "graph.missingness_graph",
    "MGraphError": "_runtime.errors",
    "MultinomialLogit": "imputation.models",
    "Oracle": "independence.oracle",
    "PredictiveMeanMatching": "imputation.models",
    "Result": "result.result",
    "Variable": "imputation.protocol",
    "adjustment_set": "graph.adjustment",
    "audit": "api.audit",
    "benchmark": "evaluation.benchmark",
    "check_between": "_runtime.errors",
    "check_implications": "api.check_implications",
    "check_imputer": "imputation.checks",
    "check_known": "_runtime.errors",
    "check_whole": "_runtime.errors",
    "ci_test": "api.ci_test",
    "compare_graphs": "evaluation.metrics",
    "compare_imputers": "evaluation.imputers",
    "cpdag": "search.meek",
    "discover": "api.discover",
    "draw_levels": "imputation.protocol",
    "get_imputer": "imputation.registry",
    "impute": "api.impute",
    "interleave": "imputation.protocol",
    "is_adjustment_set": "graph.adjustment",
    "is_m_separated": "graph.ancestral",
    "kernel": "_runtime.kernels",
    "load": "result.result",
    "mag": "graph.ancestral",
    "pag": "search.zhang",
    "plot_graph": "report.plots",
    "plot_imputations": "report.plots",
    "plot_mgraph": "report.plots",
    "plot_patterns": "report.plots",
    "pool": "stats.rubin",
    "read_graph": "io.graphs",
    "read_knowledge": "io.study",
    "read_study": "io.study",
    "read_table": "io.tables.reading",
    "self_masking": "evaluation.sensitivity",
    "should_hurry": "_runtime.threads",
    "simulate": "evaluation.simulation",
    "stability": "evaluation.stability",
    "sweep": "evaluation.sensitivity",
    "violated_knowledge": "evaluation.metrics",
    "write_graph": "io.graphs",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mgraph._runtime.errors import MGraphError as MGraphError
    from mgraph._runtime.errors import check_between as check_between
    from mgraph._runtime.errors import check_known as check_known
    from mgraph._runtime.errors import check_whole as check_whole
    from mgraph._runtime.kernels import kernel as kernel
    from mgraph._runtime.threads import should_hurry as should_hurry
    from mgraph.api.audit import audit as audit
    from mgraph.api.check_implications import check_implications as check_implications
    from mgraph.api.ci_test import ci_test as ci_test
    from mgraph.api.discover import discover as discover
    from mgraph.api.impute import impute as impute
    from mgraph.evaluation.benchmark import benchmark as benchmark
    from mgraph.evaluation.imputers import compare_imputers as compare_imputers
    from mgraph.evaluation.metrics import compare_graphs as compare_graphs
    from mgraph.evaluation.metrics import violated_knowledge as violated_knowledge
    from mgraph.evaluation.sensitivity import self_masking as self_masking
    from mgraph.evaluation.sensitivity import sweep as sweep
    from mgraph.evaluation.simulation import simulate as simulate
    from mgraph.evaluation.stability import stability as stability
    from mgraph.graph.adjustment import adjustment_set as adjustment_set
    from mgraph.graph.adjustment import is_adjustment_set as is_adjustment_set
    from mgraph.graph.ancestral import is_m_separated as is_m_separated
    from mgraph.graph.ancestral import mag as mag
    from mgraph.graph.graph import Graph as Graph
    from mgraph.graph.knowledge import Knowledge as Knowledge
    from mgraph.graph.missingness_graph import MGraph as MGraph
    from mgraph.imputation.chained import ChainedImputer as ChainedImputer
    from mgraph.imputation.checks import check_imputer as check_imputer
    from mgraph.imputation.models import BayesianLinear as BayesianLinear
    from mgraph.imputation.models import ColumnModel as ColumnModel
    from mgraph.imputation.models import MultinomialLogit as MultinomialLogit
    from mgraph.imputation.models import PredictiveMeanMatching as PredictiveMeanMatching
    from mgraph.imputation.protocol import Imputer as Imputer
    from mgraph.imputation.protocol import IncompleteTable as IncompleteTable
    from mgraph.imputation.protocol import Variable as Variable
    from mgraph.imputation.protocol import draw_levels as draw_levels
    from mgraph.imputation.protocol import interleave as interleave
    from mgraph.imputation.registry import get_imputer as get_imputer
    from mgraph.independence.oracle import Oracle as Oracle
    from mgraph.io.graphs import read_graph as read_graph
    from mgraph.io.graphs import write_graph as write_graph
    from mgraph.io.study import read_knowledge as read_knowledge
    from mgraph.io.study import read_study as read_study
    from mgraph.io.tables.reading import read_table as read_table
    from mgraph.report.plots import plot_graph as plot_graph
    from mgraph.report.plots import plot_imputations as plot_imputations
    from mgraph.report.plots import plot_mgraph as plot_mgraph
    from mgraph.report.plots import plot_patterns as plot_patterns
    from mgraph.result.result import Result as Result
    from mgraph.result.result import load as load
    from mgraph.search.meek import cpdag as cpdag
    from mgraph.search.zhang import pag as pag
    from mgraph.stats.rubin import pool as pool


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("mgraph-causal")
    if name not in _HOMES:
        raise AttributeError(f"module 'mgraph' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
