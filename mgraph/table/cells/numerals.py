"""Numbers as people write them: 1,5 and 1.234,5 and 1 234 and $1,200 and 12% and <0.5."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mgraph._runtime.errors import MGraphError, Name

_EXPONENT = r"([eE][-+]?\d+)?"
_WITH_COMMA = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?" + _EXPONENT)
_WITH_POINT = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d*)?" + _EXPONENT)
_CURRENCY = r"(?:US|[RAC])?[$¢£¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|kr\.?|zł|Kč|円|원|元"
_UNIT = (
    r"[%‰]|°[CF]?|[kmµ]?g|[kcm]m|m[lL]|lbs?|mmHg|[mµn]?(?:g|mol)/[dm]?[lL]|kcal|min|years?|days?"
)
_NUMERAL = re.compile(
    rf"(?P<limit>[<>≤≥]=?)? ?(?P<sign>[-+(])?(?P<before>{_CURRENCY})? ?"
    r"(?P<digits>[-+]?(?:[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>{_CURRENCY}|{_UNIT})?(?P<close>\))?"
)
_ASCII = str.maketrans(
    "０１２３４５６７８９．－％\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}"  # noqa: RUF001
    "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}",
    "0123456789.-%-'   ",
)
_CHOICES = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")


class Numeral(NamedTuple):
    #: The number, still with its own decimal and thousands marks.
    digits: str
    unit: str
    #: Whether it is a limit of detection, such as <0.5.
    is_limit: bool


def as_numeral(text: str) -> Numeral | None:
    """The parts of a number's text, or None if it is no number."""
    if text.lstrip("+-").casefold() in ("inf", "infinity"):
        return Numeral(text, "", False)
    if not (found := _NUMERAL.fullmatch(text if text.isascii() else text.translate(_ASCII))):
        return None
    limit, sign, before, digits, after, close = found.groups("")
    if (sign == "(") != bool(close):
        return None
    # Accountants write a negative amount in brackets.
    digits = sign.replace("(", "-") + digits.replace(" ", "").replace("'", "")
    return Numeral(digits, before + after.removesuffix("s"), bool(limit))


def as_numbers(name: Name, numerals: Sequence[Numeral], decimal: str | None) -> np.ndarray:
    """The value of each numeral of a column, or NaN. `decimal` settles what they leave open."""
    units = sorted({numeral.unit for numeral in numerals} - {""})
    if len(units) > 1:
        raise MGraphError(
            f"Column {name!r} has numbers in both {units[0]!r} and {units[1]!r}. Convert them to "
            "one unit, or make the column nominal."
        )
    texts = [numeral.digits for numeral in numerals]
    with_comma = [text for text in texts if "," in text]
    # In "1.200 €" a point may mark thousands, as it does not in other columns without a comma.
    if with_comma or decimal == "," or units == ["€"]:
        comma, point = (all(map(form.fullmatch, texts)) for form in (_WITH_COMMA, _WITH_POINT))
        marked = with_comma or [text for text in texts if "." in text]
        if comma and point and marked and decimal is None:
            if not (with_comma and units and re.fullmatch(_CURRENCY, units[0])):
                raise _ambiguous(f"column {name!r}", marked[0])
            decimal = "."  # Money has two decimals at most.
        if comma and not (point and decimal == "."):
            texts = [text.replace(".", "").replace(",", ".") for text in texts]
        else:
            texts = [t.replace(",", "") if _WITH_POINT.fullmatch(t) else t for t in texts]
    numbers = np.array([as_float(text) for text in texts])
    bare = np.abs(numbers[[not numeral.unit for numeral in numerals]])
    if units == ["%"] and bare.any() and bare.max() < 1:
        raise MGraphError(
            f"Column {name!r} has percentages, and numbers such as {bare.max():g} that could be "
            "shares. Write them all in one way."
        )
    return numbers


def as_float(text: object) -> float:
    """The number that Python reads in the text, or NaN."""
    try:
        return float(str(text))
    except ValueError:
        return math.nan


def are_choices(texts: Sequence[str], decimal: str | None) -> bool:
    """Whether these are answers such as "1,3" to a question that allows several choices."""
    if not any("," in text for text in texts) or not all(map(_CHOICES.fullmatch, texts)):
        return False
    answers = [[int(part) for part in text.split(",")] for text in texts]
    if any(len(answer) > 2 for answer in answers):
        return True
    if decimal == "," or any(len(set(answer)) < len(answer) for answer in answers):
        return False
    # Choices are listed in order, or else those that come second also come first. Decimals do not.
    firsts = {answer[0] for answer in answers}
    return all(a == sorted(a) for a in answers) or all(a[-1] in firsts for a in answers)


def decimal_mark(columns: Iterable[Sequence[str]], semicolons: bool, path: str) -> str | None:
    """The mark that a file's columns show, unless they show both or neither.

    Semicolons are what spreadsheets write where the comma is the decimal mark.
    """
    commas, points, either = False, False, []
    for column in columns:
        if points and not any("," in cell for cell in column):
            continue
        texts = [numeral.digits for cell in column if (numeral := as_numeral(cell.strip()))]
        if are_choices(texts, "," if semicolons else None):
            continue
        for text in (text for text in texts if "," in text or "." in text):
            comma, point = _WITH_COMMA.fullmatch(text), _WITH_POINT.fullmatch(text)
            commas |= bool(comma and not point)
            points |= bool(point and not comma)
            if comma and point:
                either.append(text)
    if commas or points or not (semicolons and either):
        return None if commas == points else "," if commas else "."
    if any("," in text for text in either):
        return ","
    raise _ambiguous(path, either[0])


def _ambiguous(place: str, cell: str) -> MGraphError:
    return MGraphError(
        f"In {place}, the {'comma' if ',' in cell else 'point'} of {cell!r} could mark decimals "
        "or thousands. Give the decimal mark as `decimal` when reading the table: '.' or ','."
    )
