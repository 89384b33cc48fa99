"""The words and marks that people write where there is no value."""

import re

NO_LABEL = ("", "N/A", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N",
            "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?")  # fmt: skip
"""These are missing in any column. "None" is a common answer, and "NA" is Namibia."""

_NO_ANSWER = re.compile(
    r"[?.*–\N{EM DASH}-]+|#?n[/.]?a\.?|<na>|nan|null|missing|unknown|unk|dk|refus(ed|al)|declined"
    r"|no (answer|response|data)|(don.?t|do not) know|prefer not to (say|answer)|inapplicable"
    r"|not (asked|applicable|available|answered|ascertained|known|recorded|reported|stated)"
)


def is_no_answer(text: str) -> bool:
    """Whether the text says that there is no value. Among labels, that may itself be an answer."""
    return bool(_NO_ANSWER.fullmatch(text.strip().casefold()))


def is_no_number(text: str) -> bool:
    """Whether the text means missing when it stands among numbers or dates."""
    return text in NO_LABEL or text.casefold() == "none" or is_no_answer(text)
