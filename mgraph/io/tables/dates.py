"""Dates that are written as text."""

import re

import pandas as pd

from mgraph._runtime.errors import MGraphError
from mgraph.table.kinds import NO_NUMBER

_TIME = r"(?P<time>,? \d\d?:\d\d(?P<seconds>:\d\d)?(?P<half> [AP]M)?)?"
_FORMATS = {
    r"\d{4}-\d\d?-\d\d?([T ][\d:.]+ ?(Z|[-+][\d:]+)?)?": ["ISO8601"],
    r"\d{4}/\d\d?/\d\d?": ["%Y/%m/%d"],
    r"\d{4}\.\d\d?\.\d\d?": ["%Y.%m.%d"],
    r"\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y"],
    r"\d\d?/\d\d?/\d{4}": ["%d/%m/%Y", "%m/%d/%Y"],
    r"\d\d?-\d\d?-\d{4}": ["%d-%m-%Y", "%m-%d-%Y"],
    r"\d\d?[a-z]{3}\d{4}": ["%d%b%Y"],
    r"\d\d?-[a-z]{3}-\d{4}": ["%d-%b-%Y"],
    r"\d\d? [a-z]{3,9} \d{4}": ["%d %b %Y", "%d %B %Y"],
    r"[a-z]{3,9} \d\d?, \d{4}": ["%b %d, %Y", "%B %d, %Y"],
}
_SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|\d\d?-[A-Za-z]{3}-\d\d")
_ADVICE = "Give the `date_format`, such as '%d/%m/%Y', or make the column nominal."


def as_dates(name: str, distinct: pd.Series, date_format: str | None) -> pd.Series | None:
    """The date that each distinct text spells, or None if the column holds something else."""
    first = next((text for text in distinct if text.casefold() not in NO_NUMBER), "")
    if date_format and _parsed(pd.Series([first]), date_format).notna().all():
        formats = [date_format]
    elif not (formats := _formats_like(first)):
        if all(_SHORT_YEAR.fullmatch(t) or t.casefold() in NO_NUMBER for t in distinct) and first:
            raise MGraphError(
                f"In column {name!r}, the date {first!r} has a year of two digits. "
                + _ADVICE.replace("%Y", "%y")
            )
        return None
    texts = distinct.mask(distinct.str.casefold().isin(NO_NUMBER))
    readings = sorted((_parsed(texts, form) for form in formats), key=lambda dates: -dates.count())
    best = readings[0]
    if best.count() <= texts.count() / 2:
        return None
    for text in texts[texts.notna() & best.isna()][:1]:
        raise MGraphError(
            f"Column {name!r} holds dates, but also {text!r}. Correct it, declare it as a missing "
            "code, or make the column nominal."
        )
    if any(other.count() == best.count() and not other.equals(best) for other in readings[1:]):
        raise MGraphError(
            f"In column {name!r}, dates such as {first!r} could have the day or the month first. "
            + _ADVICE
        )
    return best


def _formats_like(text: str) -> list[str]:
    for pattern, formats in _FORMATS.items():
        if match := re.fullmatch(pattern + _TIME, text, re.IGNORECASE):
            if not match["time"]:
                return formats
            clock = ("%I:%M" if match["half"] else "%H:%M") + ":%S" * bool(match["seconds"])
            gap = match["time"][: match["time"].index(" ") + 1]
            return [form + gap + clock + " %p" * bool(match["half"]) for form in formats]
    return []


def _parsed(texts: pd.Series, date_format: str) -> pd.Series:
    try:
        dates = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise MGraphError(f"{date_format!r} is not a `date_format`: {error}.") from error
    return dates.dt.tz_localize(None)
