"""The saved format: a result's fields as JSON, and back from any version of it."""

import json
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note, Severity
from mgraph.graph.dropout import Wave
from mgraph.graph.knowledge import Knowledge
from mgraph.imputation.diagnostics import Comparison
from mgraph.io.files import FilePath, replacing
from mgraph.io.validation import first_flaw
from mgraph.result.pair_warnings import pair_warnings
from mgraph.result.reasons import Reasons
from mgraph.result.result import EDGE_COLUMNS, REMOVED_COLUMNS, STABILITY_COLUMNS, Result

FORMAT, VERSION = "mgraph-result", 3


_FRAMES = {"edges": EDGE_COLUMNS, "removed": REMOVED_COLUMNS, "stability": STABILITY_COLUMNS}
_PAIR_LISTS = ("untested", "unconfirmed", "disputed")
# JSON keys are always text and a column's name may be a number, so these are saved as pairs.
_BY_COLUMN = (
    "missingness_causes", "gates", "derived", "kinds", "set_aside", "missing_cells", "imputed",
    "lags", "labels",
)  # fmt: skip
_NEW_IN_2: dict[str, Any] = {
    "unconfirmed": [],
    "missing_together": [],
    "patterns": [],
    "imputed": [],
    "versions": {},
    "stability": None,
}
# Formats 1 and 2 saved only the text of a note. Their wording is fixed, so it gives the code.
_OLD_NOTES: dict[Severity, dict[str, str]] = {
    "warning": {
        "time-limit": "time_limit=",
        "depth-limit": "max_depth=",
        "causes-cut": "Time ran out in the search for causes",
        "imputations-cut": r"Time ran out after .* imputations",
        "resamples-cut": r"Time ran out after .* resamples",
        "unconfirmed": r"The \d+ complete rows could not confirm",
        "shared-code": r"The code .* is on the same",
        "too-sparse-to-model": r".* has only \d+ observed values",
        "not-mixed": r"MCMC .* The chains have not mixed",
        "not-converged": "EM did not converge",
    },
    "info": {
        "search-chosen": "The search is ",
        "strategy-chosen": "The strategy is ",
        "imputer-assumptions": "The imputer assumes: ",
        "resamples": "Stability is over ",
        "fci-marks": "The marks ",
        "missing-together": "Always missing together: ",
    },
}


def write_result(result: Result, path: FilePath) -> None:
    saved: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    saved |= {field.name: getattr(result, field.name) for field in fields(result)}
    saved["notes"] = [{"text": str(note), **vars(note)} for note in result.notes]
    for name in _FRAMES:
        if (frame := saved[name]) is not None:
            saved[name] = frame.astype(object).where(frame.notna(), None).to_dict("records")
    saved["imputed"] = {name: one._asdict() for name, one in saved["imputed"].items()}
    saved["dropout"] = [wave._asdict() for wave in result.dropout]
    saved |= {name: list(saved[name].items()) for name in _BY_COLUMN}
    saved["knowledge"] = dict.fromkeys(["tiers", "required", "forbidden"], ())
    saved["knowledge"] |= result.knowledge.as_options()
    # The reasons hold thousands of numbers, which would each get a line if they were indented.
    reasons = saved.pop("reasons")
    compact = json.dumps(reasons and reasons.as_record(), separators=(",", ":"), default=_plain)
    text = json.dumps(saved, indent=1, default=_plain).removesuffix("\n}")
    with replacing(path) as scratch:
        scratch.write_text(f'{text},\n "reasons": {compact}\n}}\n', encoding="utf-8")


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)


def load(path: FilePath) -> Result:
    """Open a result that `Result.save` wrote as JSON, in this or any earlier release.

    Parameters
    ----------
    path : str or path
        The saved file.

    Returns
    -------
    Result

    Raises
    ------
    MGraphError
        If the file cannot be read, is no saved result, is damaged, or comes from a later release.
    """
    try:
        result = Result(**_read_fields(path))
        if field := first_flaw(result):
            raise MGraphError(f"{path} is damaged: its field {field!r} is not as mgraph saves it.")
        # The graph is built and the summary is written on first use. Neither may fail later.
        _ = result.mgraph, result.summary()
    except MGraphError:
        raise
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise MGraphError(f"{path} is not a saved mgraph result ({error!r}).") from error
    return result


def _read_note(saved: dict[str, Any]) -> Note:
    return Note(**saved.pop("figures"), **saved)


def _read_old_note(text: str) -> Note:
    for severity, codes in _OLD_NOTES.items():
        for code, pattern in codes.items():
            if re.match(pattern, text):
                return Note(code, text, severity=severity)
    return Note("unclassified", text)


def _read_fields(path: FilePath) -> dict[str, Any]:
    saved = json.loads(Path(path).read_bytes())
    if saved.pop("format") != FORMAT:
        raise ValueError("another format")
    if (version := saved.pop("version")) > VERSION:
        raise MGraphError(f"{path} has format version {version}. Upgrade mgraph to open it.")
    if version == 1:
        saved |= _NEW_IN_2
    if version < 3:
        saved |= {"lags": [], "dropout": [], "labels": [], "reasons": None}
    if saved["reasons"] is not None:
        saved["reasons"] = Reasons.from_record(saved["reasons"])
    saved["dropout"] = [Wave(**wave) for wave in saved["dropout"]]
    saved["notes"] = list(map(_read_old_note if version < 3 else _read_note, saved["notes"]))
    for name, columns in _FRAMES.items():
        if saved[name] is not None:
            saved[name] = pd.DataFrame(
                map(dict, saved[name]), columns=None if saved[name] else columns
            )
    for name in ("edges", "removed"):
        given = [tuple(names) for names in saved[name]["given"]]
        saved[name] = saved[name].assign(given=given).astype({"p_value": float})
    if "sign" in (edges := saved["edges"]):  # Formats 1 and 2 have no strengths.
        strengths = edges.pop("strength").astype(float) if "strength" in edges else np.nan
        edges.insert(list(edges).index("sign") + 1, "strength", strengths)
    saved |= {name: [(a, b) for a, b in saved[name]] for name in _PAIR_LISTS}
    if version < 3:  # These formats listed such pairs, but did not warn of them.
        saved["notes"] += pair_warnings(saved["disputed"], saved["untested"])
    saved |= {name: dict(saved[name]) for name in (*_BY_COLUMN, "versions")}
    saved["imputed"] = {name: Comparison(**one) for name, one in saved["imputed"].items()}
    saved["patterns"] = [(tuple(names), rows) for names, rows in saved["patterns"]]
    return {**saved, "knowledge": Knowledge(**saved["knowledge"])}
