"""The one seam through which a result reaches the layers above it.

Printing and saving belong to `report`, but users expect to find them on the result itself.
"""

import os
from typing import Any


def _output() -> Any:
    from mgraph.report import output

    return output


class Sentences(str):
    """Text that a console or a notebook shows as it prints, with no quotation marks."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def explanation(result: Any, a: object, b: object) -> Sentences:
    return Sentences(_output().explanation_of(result, a, b))


class Presentable:
    """Gives a result or an audit its text, its notebook display and its files."""

    def summary(self, details: bool = False) -> str:
        """Return the findings and the warnings, as `print` shows them.

        Parameters
        ----------
        details : bool, default False
            Also list a result's conflicts and routine notes, which are otherwise only counted.
            An audit always lists everything.
        """
        return _output().text_of(self, details)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file atomically, in the format that its suffix names.

        Parameters
        ----------
        path : str or path
            For a result: .json for everything, .csv for the edges, .html for the report;
            .png, .svg or .pdf for the figure; .dot, .graphml, .dagitty or .tetrad for the graph.
            For an audit: .txt or .html for the summary, .json for everything, .csv for the
            columns.
        """
        _output().save(self, path)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return _output().html_of(self)
