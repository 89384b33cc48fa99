"""Dates and durations that are written as text."""

import re

import pandas as pd

from mgraph._runtime.errors import MGraphError, Name

_TIME = r"(?P<time>,? \d\d?:\d\d(?P<seconds>:\d\d)?(?P<half> [AP]M)?)?"
_FORMATS = {
    r"\d{4}-\d\d?-\d\d?([T ][\d:.]+ ?(Z|[-+][\d:]+)?)?": ["ISO8601"],
    r"\d{4}-(0\d|1[0-2])": ["%Y-%m"],
    r"[a-z]{3,9} \d{4}": ["%b %Y", "%B %Y"],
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
_ADVICE = "Read the table with a `date_format`, such as '%d/%m/%Y', or make the column nominal."
_DURATION = re.compile(
    r"(?:(-?\d{1,5}) days?,? \+?)?(\d{1,5}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?"
)


def as_durations(texts: pd.Series) -> pd.Series | None:
    """The duration or time of day that each text spells, or None unless they all do."""
    seconds = []
    for text in texts:
        if not (found := _DURATION.fullmatch(text)):
            return None
        days, hours, minutes, rest = map(float, found.groups("0")[:4])
        if half := found[5]:
            hours = hours % 12 + 12 * (half in "Pp")
        seconds.append(((days * 24 + hours) * 60 + minutes) * 60 + rest)
    return pd.to_timedelta(pd.Series(seconds, texts.index, float), "s")


def looks_like_date(text: str) -> bool:
    return bool(_formats_like(text) or _SHORT_YEAR.fullmatch(text) or _DURATION.fullmatch(text))


def as_dates(name: Name, texts: pd.Series, date_format: str | None) -> pd.Series | None:
    """The date that each text spells, or None if the column holds something else."""
    if date_format and _parsed(texts.iloc[:3], date_format).notna().any():
        formats = [date_format]
    elif not (formats := next(filter(None, map(_formats_like, texts.iloc[:3])), [])):
        if len(texts) and all(map(_SHORT_YEAR.fullmatch, texts)):
            raise MGraphError(
                f"In column {name!r}, the date {texts.iloc[0]!r} has a year of two digits. "
                + _ADVICE.replace("%Y", "%y")
            )
        return None
    readings = sorted((_parsed(texts, form) for form in formats), key=lambda dates: -dates.count())
    best = readings[0]
    if best.count() <= texts.count() / 2:
        return None
    for text in texts[best.isna()].iloc[:1]:
        raise MGraphError(
            f"Column {name!r} holds dates, but also {text!r}. Correct it, declare it as a missing "
            "code, or make the column nominal."
        )
    if any(other.count() == best.count() and not other.equals(best) for other in readings[1:]):
        raise MGraphError(
            f"In column {name!r}, dates such as {texts.iloc[0]!r} could have the day or the month "
            f"first. {_ADVICE}"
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
