"""Notes: what a run guessed, assumed or could not do, as records that also read as text."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from mgraph._runtime.errors import Name

Severity = Literal["info", "warning"]


class Note(str):
    """One thing that the user may need to know. It is a string, so it prints as its sentence.

    Programs should look at the `code`, since the words can change between releases.

    Parameters
    ----------
    code : str
        What kind of note this is, such as ``"time-limit"``.
    text : str
        The sentence.
    columns : tuple, optional
        The columns that it is about.
    severity : {"info", "warning"}, default "info"
        A warning puts a conclusion in doubt, and its text says what to do about that.
    **figures
        The numbers and names in its text, which programs can read from the dict `figures`.
    """

    code: str
    severity: Severity
    columns: tuple[Name, ...]
    figures: dict[str, Any]

    def __new__(
        cls,
        code: str,
        text: str,
        columns: Iterable[Name] = (),
        severity: Severity = "info",
        **figures: Any,
    ) -> Self:
        note = super().__new__(cls, text)
        note.code, note.severity = code, severity
        note.columns, note.figures = tuple(columns), figures
        return note

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, str(self)


def as_notes(texts: Iterable[str], code: str) -> list[Note]:
    """Give `code` to any of these that is plain text, as a plugin's note may be."""
    return [text if isinstance(text, Note) else Note(code, text) for text in texts]
