"""Numbers as people write them: 1,5 and 1.234,5 and 1,234.5 and 1 234."""

import re
from collections.abc import Iterable

import pandas as pd

from mgraph._runtime.errors import MGraphError

_WITH_COMMA = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?([eE][-+]?\d+)?")
_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,eE+-]*")
_PLAIN = str.maketrans("０１２３４５６７８９．－\N{MINUS SIGN}", "0123456789.--")  # noqa: RUF001
_GAP = re.compile("[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]")
_GAPPED = re.compile(rf"[-+]?[1-9]\d{{0,2}}({_GAP.pattern}\d{{3}})+([.,]\d+)?")


def decimal_mark(cells: Iterable[str], semicolons: bool, path: str) -> str | None:
    """The mark that a file's cells show, unless they show both or neither.

    Semicolons are what spreadsheets write where the comma is the decimal mark.
    """
    commas, points, either = False, False, []
    for cell in map(str.strip, cells):
        if "," in cell or ("." in cell and not points):
            comma, point = _WITH_COMMA.fullmatch(cell), _WITH_POINT.fullmatch(cell)
            commas |= bool(comma and not point)
            points |= bool(point and not comma)
            if comma and point:
                either.append(cell)
    if commas or points or not (semicolons and either):
        return None if commas == points else "," if commas else "."
    if any("," in cell for cell in either):
        return ","
    raise _ambiguous(path, either[0])


def with_decimal_points(name: str, distinct: pd.Series, decimal: str | None) -> pd.Series:
    """Rewrite a column's numbers as Python spells them. `decimal` settles what they leave open."""
    texts = [text.translate(_PLAIN) for text in distinct]
    texts = [_GAP.sub("", text) if _GAPPED.fullmatch(text) else text for text in texts]
    numeric = [text for text in texts if _NUMERIC.fullmatch(text)]
    with_comma = [text for text in numeric if "," in text]
    if with_comma or decimal == ",":
        comma = all(map(_WITH_COMMA.fullmatch, numeric))
        point = all(map(_WITH_POINT.fullmatch, numeric))
        if comma and point and decimal is None:
            raise _ambiguous(f"column {name!r}", with_comma[0])
        if comma and not (point and decimal == "."):
            marks = str.maketrans({".": "", ",": "."})
        else:
            marks = str.maketrans({",": "" if point else ","})
        rewritten = {text: text.translate(marks) for text in numeric}
        texts = [rewritten.get(text, text) for text in texts]
    return pd.Series(texts, dtype=object)


def _ambiguous(place: str, cell: str) -> MGraphError:
    return MGraphError(
        f"In {place}, the {'comma' if ',' in cell else 'point'} of {cell!r} could mark decimals "
        "or thousands. Give the decimal mark as `decimal`: '.' or ','."
    )
