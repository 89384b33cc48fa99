"""Errors that are the caller's to fix, and the checks that raise them."""

import difflib
import functools
import inspect
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

Name = str | int
"""The label of a column or of a node."""

OUT_OF_MEMORY = "The process ran out of memory. Use fewer rows or columns, or allow it more."


class MGraphError(ValueError):
    """The base of every error that is the caller's to fix."""


class KeywordError(MGraphError, TypeError):
    """A keyword that the function does not take."""


def unknown(what: str, name: object, known: Iterable[object]) -> str:
    """Say that `name` is not among `known`, and offer the nearest that is."""
    by_spelling = {str(option).casefold(): option for option in known}
    message = f"Unknown {what} {name!r}."
    for nearest in difflib.get_close_matches(str(name).casefold(), by_spelling, 1, cutoff=0.4):
        message += f" Did you mean {by_spelling[nearest]!r}?"
    if 0 < len(by_spelling) <= 12:
        message += f" The choices are {', '.join(map(repr, by_spelling.values()))}."
    return message


def check_known(what: str, names: Iterable[object], known: Collection[object]) -> None:
    """Refuse any name that is not among the choices, and offer the nearest one.

    Parameters
    ----------
    what : str
        What the names stand for, such as "column".
    names : iterable
        What the caller gave.
    known : collection
        The choices.

    Raises
    ------
    MGraphError
        If a name is unknown.
    """
    for name in names:
        try:
            is_known = name in known
        except TypeError:  # Unhashable, so not a name at all.
            is_known = False
        if not is_known:
            raise MGraphError(unknown(what, name, known))


def check_whole(option: str, value: object, minimum: int) -> None:
    """Refuse a value that is not a whole number of at least `minimum`.

    Parameters
    ----------
    option : str
        The option's name, for the message.
    value : object
        What the caller gave.
    minimum : int
        The smallest value allowed.

    Raises
    ------
    MGraphError
        If the value is too small, or is no whole number.
    """
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise MGraphError(f"{option} must be a whole number of {minimum} or more, not {value!r}.")


def check_between(option: str, value: object, low: float, high: float) -> None:
    """Refuse a value that is not a number strictly between two bounds.

    Parameters
    ----------
    option : str
        The option's name, for the message.
    value : object
        What the caller gave.
    low, high : float
        The bounds, which are not allowed themselves.

    Raises
    ------
    MGraphError
        If the value is out of bounds, or is no number.
    """
    if not isinstance(value, numbers.Real) or not low < float(value) < high:
        raise MGraphError(f"{option} must be a number between {low} and {high}, not {value!r}.")


def check_mapping(option: str, value: object) -> None:
    if value is not None and not isinstance(value, Mapping):
        raise MGraphError(f"{option} must be a mapping with columns as keys, not {value!r}.")


def is_auto(option: object) -> bool:
    """Tell whether an option is "auto". It may be any object, even an array."""
    return isinstance(option, str) and option == "auto"


def as_list(names: object) -> list:
    """Read one name as a list of one, so that "age" never becomes "a", "g" and "e"."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [names]
    return list(names)


def checks_keywords_with(
    callee: Callable[..., object],
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """For a function that passes its other keywords on to `callee`."""
    return lambda function: checks_keywords(function, callee)


def checks_keywords(function: Callable[P, T], *callees: Callable[..., object]) -> Callable[P, T]:
    """Make a misspelt keyword an error that offers the nearest real one."""
    keywords = [
        name
        for one in (function, *callees)
        for name, parameter in inspect.signature(one).parameters.items()
        if name != "self" and parameter.kind != parameter.VAR_KEYWORD
    ]

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        for keyword in kwargs:
            if keyword not in keywords:
                raise KeywordError(unknown("keyword", keyword, keywords))
        return function(*args, **kwargs)

    return checked
