"""The options that several commands share, and how their text is read."""

import csv
import json
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mgraph.errors import MGraphError, check_known

Texts = list[str] | None

Columns = Annotated[Texts, Option("--columns", metavar="A,B,…", help="Read only these columns.")]
MissingCodes = Annotated[
    Texts,
    Option(
        "--missing-codes",
        "--missing-code",
        metavar="[COLUMN=]CODE,…",
        help="Values that mean missing, in every column or in one. Repeatable.",
    ),
]
Kinds = Annotated[
    Texts,
    Option(
        "--kinds",
        "--kind",
        metavar="COLUMN=KIND,…",
        help="continuous, binary, ordinal or nominal. Repeatable.",
    ),
]
Levels = Annotated[
    Texts, Option(metavar="COLUMN=LOW,…,HIGH", help="An ordinal column's order. Repeatable.")
]
Encoding = Annotated[str | None, Option(help="The file's encoding.  [default: utf-8]")]
ImputerName = Annotated[str, Option("--imputer", help="auto, or one that `mgraph plugins` lists.")]
ImputerOptions = Annotated[
    Texts, Option("--option", metavar="NAME=VALUE", help="An option of the imputer. Repeatable.")
]
Seed = Annotated[int, Option(help="The seed of any random draws.")]
Jobs = Annotated[int | None, Option("--n-jobs", help="Threads to use.  [default: all cores]")]


def items(text: str) -> list[str]:
    """Split at commas. As in CSV, double quotes protect an item that holds one."""
    return [
        item.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row
    ]


def all_items(texts: Texts) -> list[str]:
    return [item for text in texts or () for item in items(text)]


def _assignment(option: str, text: str, *, at_last: bool = False) -> tuple[str, str]:
    name, equals, value = text.rpartition("=") if at_last else text.partition("=")
    if not equals:
        raise MGraphError(f"{option} needs a name and '=' first, and got {text!r}.")
    return name.strip(), value.strip()


def kinds_from(texts: Texts) -> dict[Any, str]:
    return dict(_assignment("--kinds", item, at_last=True) for item in all_items(texts))


def imputer_from(name: str, options: Texts) -> Any:
    """Each value is read as JSON if it can be, and as text otherwise."""
    from mgraph.imputation.registry import get_imputer

    values: dict[str, Any] = dict(_assignment("--option", text) for text in options or ())
    for option, text in values.items():
        with suppress(ValueError):
            values[option] = json.loads(text)
    return get_imputer(name, **values) if values else name


def read_file(
    path: Path,
    columns: Texts,
    missing_codes: Texts,
    kinds: Texts,
    levels: Texts,
    encoding: str | None,
) -> Any:
    from mgraph.table.reading import read_table

    codes: dict[Any, list[str]] = {}
    for text in missing_codes or ():
        name, value = _assignment("--missing-codes", text) if "=" in text else (..., text)
        codes.setdefault(name, []).extend(items(value))
    ordered = [_assignment("--levels", text) for text in levels or ()]
    return read_table(
        path,
        columns=all_items(columns) or None,
        missing_codes=codes,
        kinds=kinds_from(kinds),
        levels={name: items(value) for name, value in ordered},
        encoding=encoding,
    )


def check_outputs(paths: Iterable[Path], suffixes: Collection[str], source: Path | None) -> None:
    """Refuse now what could otherwise fail, or do harm, only after the work."""
    for path in paths:
        check_known(f"suffix for {path}:", [path.suffix.lower()], suffixes)
        if not path.parent.is_dir() or path.is_dir():
            raise MGraphError(f"Cannot write {path}: it must be a file in a folder that exists.")
        if source and path.exists() and source.exists() and path.samefile(source):
            raise MGraphError(f"{path} is the input file. Choose another name for the output.")


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                print("Compiling kernels. Later runs will skip this.", file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
