"""The options that several commands share, and how their text is read."""

import csv
import functools
import inspect
import json
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mgraph._runtime.errors import MGraphError
from mgraph.io.files import known_suffix

Texts = list[str] | None

ImputerName = Annotated[str, Option("--imputer", help="auto, or one that `mgraph plugins` lists.")]
ImputerOptions = Annotated[
    Texts, Option("--option", metavar="NAME=VALUE", help="An option of the imputer. Repeatable.")
]
Seed = Annotated[int, Option(help="The seed of any random draws.")]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="The sampling weights.")]
Strata = Annotated[str | None, Option(metavar="COLUMN", help="The sampling strata.")]
Clusters = Annotated[str | None, Option(metavar="COLUMN", help="The clusters, within strata.")]
Subject = Annotated[str | None, Option(metavar="COLUMN", help="Whose visit each row is.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="When each row was measured.")]
Lags = Annotated[int, Option(help="With --time, how many previous visits are used.")]
Progress = Annotated[bool, Option(help="Show progress on long runs.")]
Jobs = Annotated[int | None, Option("--n-jobs", help="Cores to use.  [default: all cores]")]


def items(text: str) -> list[str]:
    """Split at commas. As in CSV, double quotes protect an item that holds one."""
    return [
        item.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row
    ]


def all_items(texts: Texts) -> list[str]:
    return [item for text in texts or () for item in items(text)]


def numbers(option: str, texts: Texts) -> list[float]:
    try:
        return [float(item) for item in all_items(texts)]
    except ValueError as error:
        raise MGraphError(f"{option} takes numbers with commas between them: {error}.") from error


def assignment(option: str, text: str, *, at_last: bool = False) -> tuple[str, str]:
    """Split NAME=VALUE at its first "=", or at its last if the name may hold one."""
    name, equals, value = text.rpartition("=") if at_last else text.partition("=")
    if not equals:
        raise MGraphError(f"{option} needs a name and '=' first, and got {text!r}.")
    return name.strip(), value.strip()


def imputer_from(name: str, options: Texts) -> Any:
    """Make the imputer. The value of each option is read as JSON if it can be, or else as text."""
    from mgraph.imputation.registry import get_imputer

    values: dict[str, Any] = dict(assignment("--option", text) for text in options or ())
    for option, text in values.items():
        with suppress(ValueError):
            values[option] = json.loads(text)
    return get_imputer(name, **values) if values else name


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options, such as `source: Source`, as one parameter."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def grouped(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{member: given.pop(member) for member in members[name]})
        command(**given)

    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (members[name].values() if name in groups else [own[name]])
    ]
    grouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    grouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return grouped


def check_outputs(paths: Iterable[Path], suffixes: Collection[str], *inputs: Path | None) -> None:
    """Refuse now what could otherwise fail, or do harm, only after the work."""
    for path in paths:
        known_suffix(path, suffixes)
        if not path.parent.is_dir() or path.is_dir():
            raise MGraphError(f"Cannot write {path}: it must be a file in a folder that exists.")
        if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
            raise MGraphError(f"{path} is the input file. Choose another name for the output.")
