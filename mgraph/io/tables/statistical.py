"""The files of Stata, SPSS and SAS. pyreadstat gives their declared missing values as NaN."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.io.tables.archives import File
from mgraph.io.tables.contents import Contents, Field, IsText, from_arrow
from mgraph.io.tables.transport import check_whole_member, member_of

READERS = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por",
           ".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}  # fmt: skip
MEASURES = {"nominal": "nominal", "ordinal": "ordinal", "scale": "continuous"}
DAY = 86_400

# Each display format of a time, with the seconds in its unit and its origin. Durations have none.
_SPSS = (
    (r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*", 1, "1582-10-14"),
    (r"[DM]?TIME[\d.]*", 1, None),
)
_SAS = (
    (r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|[BE]8601D[TNZ]|IS8601D[TNZ])[\d.]*",
     1, "1960-01-01"),
    (r"(TIME|TIMEAMPM|TOD|HHMM|MMSS|[BE]8601TM|IS8601TM)[\d.]*", 1, None),
    (r"(DATE|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|WEEKDAT[EX]|WORDDAT[EX]|MONYY|NLDATE|JULIAN"
     r"|[BE]8601DA|IS8601DA)[\d.]*", DAY, "1960-01-01"),
)  # fmt: skip
_STATA = (
    (r"%-?t[cC][Hh]{2}:MM.*", 0.001, None),
    (r"%-?t[cC].*", 0.001, "1960-01-01"),
    (r"%-?t?d.*", DAY, "1960-01-01"),
)
_TIMES = {".dta": _STATA, ".sas7bdat": _SAS, ".xpt": _SAS}
_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)


def read_statistical(
    file: File, _: IsText, *, encoding: str | None = None, sheet: str | int | None = None
) -> Contents:
    if file.suffix == ".xpt":
        file = member_of(file, sheet)
    elif sheet is not None:
        raise MGraphError(f"`sheet` does not apply to a file like {file.path}.")
    notes: list[Note] = []
    to_blame = file.path
    try:
        frame, meta, mend = _read(file, encoding, notes)
        value_labels = meta.variable_value_labels
        if catalog := _catalog(file):
            to_blame = catalog
            formats = pyreadstat.read_sas7bcat(str(catalog), encoding=encoding)[1].value_labels
            formats = {_without_width(name): labels for name, labels in formats.items()}
            uses = meta.variable_to_label.items()
            value_labels = {name: formats.get(_without_width(used)) for name, used in uses}
            notes.append(Note("catalog", f"Value labels were read from {catalog.name}."))
    except _ERRORS as error:
        raise MGraphError(
            f"Cannot read {to_blame}: {str(error).rstrip('.')}. Check that it is a whole "
            f"{file.suffix} file, or give the `encoding` of its text, such as cp1252."
        ) from error
    if file.suffix == ".xpt":
        check_whole_member(file, sum(meta.variable_storage_width.values()), len(frame))

    fields = []
    for name, cells in frame.items():
        stored_as = meta.readstat_variable_types[name]
        if stored_as == "string":
            cells = cells.map(mend) if notes and notes[0].code == "broken-text" else cells
        else:
            cells = pd.to_numeric(cells)
            if stored_as == "float":
                cells = from_arrow(pa.chunked_array([cells.to_numpy("float32")]))
            for pattern, unit, origin in _TIMES.get(file.suffix, _SPSS):
                if re.fullmatch(pattern, meta.original_variable_types.get(name) or ""):
                    cells = _as_times(mend(name), cells.astype(float) * unit, origin, notes)
                    break
        labels = {mend(code): mend(label) for code, label in (value_labels.get(name) or {}).items()}
        measure = MEASURES.get(meta.variable_measure.get(name))
        fields.append(
            Field(mend(name), cells, mend(meta.column_names_to_labels.get(name)), labels, measure)
        )
    return Contents(fields, notes)


def _read(
    file: File, encoding: str | None, notes: list[Note]
) -> tuple[pd.DataFrame, Any, Callable[[Any], Any]]:
    """The numbers and texts, what the file says of them, and a function that mends each text."""

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        # pyreadstat's own dates stop at an impossible one, and its times wrap round at 24 hours.
        reader = getattr(pyreadstat, READERS[file.suffix])
        return reader(io.BytesIO(file.data), disable_datetime_conversion=True, **options)

    if file.suffix == ".por" and encoding:
        raise MGraphError(f"`encoding` does not apply to a file like {file.path}.")
    try:
        return *read(**{"encoding": encoding} if encoding else {}), lambda text: text
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        is_about_text = isinstance(error, UnicodeError) or "encoding" in str(error)
        if encoding or file.suffix == ".por" or not is_about_text:
            raise
    # ReadStat stops at one broken character. Latin-1 passes every byte through as it is.
    text = "Broken characters were read as \ufffd. If there are many, give the file's `encoding`."
    notes.append(Note("broken-text", text, severity="warning"))
    return (
        *read(encoding="latin1"),
        lambda text: (
            text.encode("latin1").decode("utf-8", "replace") if isinstance(text, str) else text
        ),
    )


def _as_times(name: str, seconds: pd.Series, origin: str | None, notes: list[Note]) -> pd.Series:
    start = np.datetime64(origin or "1970-01-01", "us")
    low, high = (
        (np.datetime64(day) - start) / np.timedelta64(1, "s") for day in ("0001", "9999-12-31")
    )
    if count := int(((seconds < low) | (seconds > high)).sum()):
        text = f"In {name}, {count} impossible dates were read as missing."
        notes.append(Note("impossible-dates", text, [name], cells=count))
    elapsed = (seconds.where(seconds.between(low, high)) * 1e6).round().to_numpy().astype("m8[us]")
    return pd.Series(start + elapsed if origin else elapsed)


def _catalog(file: File) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    if file.suffix not in (".sas7bdat", ".xpt"):
        return None
    beside = (file.path.with_suffix(".sas7bcat"), file.path.with_name("formats.sas7bcat"))
    return next((catalog for catalog in beside if catalog.is_file()), None)


def _without_width(sas_format: str) -> str:
    """SEXF8. is the format SEXF, eight characters wide. No format's name ends in a digit."""
    return sas_format.upper().rstrip("0123456789.")
