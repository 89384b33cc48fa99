"""How a result and an audit are printed, shown in a notebook, and saved by suffix.

The figures and the HTML report load matplotlib, so they are imported only when they are needed.
"""

import json
import math
from dataclasses import asdict, fields
from pathlib import Path

from mgraph._runtime.errors import Name
from mgraph.io import graphs
from mgraph.io.files import FilePath, as_spreadsheet_text, known_suffix, replacing, write_csv
from mgraph.io.saved import write_result
from mgraph.report.audit import as_html, as_page, as_text
from mgraph.report.summary import summarise
from mgraph.result.audit import FRAMES, Audit
from mgraph.result.result import Result

FIGURES = (".png", ".svg", ".pdf")
SUFFIXES = (".csv", ".json", ".html", *FIGURES, *graphs.SUFFIXES)
AUDIT_SUFFIXES = (".txt", ".html", ".json", ".csv")


def text_of(subject: Result | Audit, details: bool) -> str:
    return as_text(subject) if isinstance(subject, Audit) else summarise(subject, details)


def explanation_of(result: Result, a: Name, b: Name) -> str:
    from mgraph.report.why import Explainer

    return "\n".join(Explainer(result).lines(a, b))


def html_of(subject: Result | Audit) -> str:
    if isinstance(subject, Audit):
        return as_html(subject)
    from mgraph.report.html import result_html

    return result_html(subject)


def save(subject: Result | Audit, path: FilePath) -> None:
    return _save_audit(subject, path) if isinstance(subject, Audit) else _save_result(subject, path)


def _save_result(result: Result, path: FilePath) -> None:
    suffix = known_suffix(path, SUFFIXES) if Path(path).suffix else ".json"
    if suffix == ".json":
        write_result(result, path)
    elif suffix == ".csv":
        given = result.edges["given"].map(lambda names: "; ".join(map(str, names)))
        table = result.edges.assign(given=given)
        if result.partial:
            table["partial"] = True
        for column in ("source", "target", "given"):
            table[column] = table[column].map(as_spreadsheet_text)
        write_csv(table, path)
    elif suffix == ".html":
        from mgraph.report.html import write_report

        write_report(result, path)
    elif suffix in FIGURES:
        from mgraph.report.plots import plot_graph

        plot_graph(result, path)
    else:
        graphs.write_graph(result.graph, path, edge_attributes=result.edges)


def _save_audit(audit: Audit, path: FilePath) -> None:
    suffix = known_suffix(path, AUDIT_SUFFIXES)
    if suffix == ".csv":
        write_csv(audit.columns.map(as_spreadsheet_text), path)
        return
    text = {".txt": as_text, ".html": as_page, ".json": _audit_json}[suffix](audit)
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def _audit_json(audit: Audit) -> str:
    saved = {field.name: getattr(audit, field.name) for field in fields(audit)}
    saved |= {name: saved[name].to_dict("records") for name in FRAMES}
    saved["mcar"] = asdict(audit.mcar)
    if math.isnan(audit.mcar.p_value):  # JSON has no NaN.
        saved["mcar"] |= {"p_value": None, "statistic": None}
    return json.dumps(saved, indent=1, default=str)
