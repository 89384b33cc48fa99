"""The saved format: a result's fields as JSON, and back from any version of it."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from mgraph._runtime.errors import MGraphError
from mgraph.graph.knowledge import Knowledge
from mgraph.imputation.diagnostics import Comparison
from mgraph.io.files import FilePath, replacing

FORMAT, VERSION = "mgraph-result", 2

EDGE_COLUMNS = ["source", "target", "mark", "p_value", "given", "n", "sign"]
REMOVED_COLUMNS = ["source", "target", "p_value", "given", "n", "uncorrected_p_value"]
MARK_COLUMNS = ["-->", "<--", "---", "<->", "o->", "<-o", "o-o", "--o", "o--"]
STABILITY_COLUMNS = ["source", "target", "adjacency", *MARK_COLUMNS, "untested"]

_FRAMES = {"edges": EDGE_COLUMNS, "removed": REMOVED_COLUMNS, "stability": STABILITY_COLUMNS}
_PAIR_LISTS = ("untested", "unconfirmed", "disputed")
# JSON keys are always text and a column's name may be a number, so these are saved as pairs.
_BY_COLUMN = (
    "missingness_causes", "gates", "derived", "kinds", "set_aside", "missing_cells", "imputed",
)  # fmt: skip
_NEW_IN_2: dict[str, Any] = {
    "unconfirmed": [],
    "missing_together": [],
    "patterns": [],
    "imputed": [],
    "versions": {},
    "stability": None,
}


def write_fields(fields: dict[str, Any], path: FilePath) -> None:
    saved = {"format": FORMAT, "version": VERSION, **fields}
    for name in _FRAMES:
        if (frame := saved[name]) is not None:
            saved[name] = frame.astype(object).where(frame.notna(), None).to_dict("records")
    saved["imputed"] = {name: one._asdict() for name, one in saved["imputed"].items()}
    saved |= {name: list(saved[name].items()) for name in _BY_COLUMN}
    saved["knowledge"] = {
        name: getattr(saved["knowledge"], name) for name in ("tiers", "required", "forbidden")
    }
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(saved, indent=1, default=int) + "\n", encoding="utf-8")


def read_fields(path: FilePath) -> dict[str, Any]:
    saved = json.loads(Path(path).read_bytes())
    if saved.pop("format") != FORMAT:
        raise ValueError("another format")
    if (version := saved.pop("version")) > VERSION:
        raise MGraphError(f"{path} has format version {version}. Upgrade mgraph to open it.")
    if version == 1:
        saved |= _NEW_IN_2
    for name, columns in _FRAMES.items():
        if saved[name] is not None:
            saved[name] = pd.DataFrame(saved[name], columns=None if saved[name] else columns)
    for name in ("edges", "removed"):
        given = [tuple(names) for names in saved[name]["given"]]
        saved[name] = saved[name].assign(given=given).astype({"p_value": float})
    saved |= {name: [(a, b) for a, b in saved[name]] for name in _PAIR_LISTS}
    saved |= {name: dict(saved[name]) for name in (*_BY_COLUMN, "versions")}
    saved["imputed"] = {name: Comparison(**one) for name, one in saved["imputed"].items()}
    saved["patterns"] = [(tuple(names), rows) for names, rows in saved["patterns"]]
    return {**saved, "knowledge": Knowledge(**saved["knowledge"])}
