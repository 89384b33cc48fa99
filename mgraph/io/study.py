"""Study files: one TOML file with a table's path, its reading options and the knowledge."""

import fnmatch
import inspect
import itertools
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, as_list, check_known, checks_keywords
from mgraph.graph.knowledge import OPTIONS as KNOWING
from mgraph.graph.knowledge import Knowledge
from mgraph.io.files import FilePath, opened_as_text
from mgraph.io.graphs.tetrad_knowledge import parse_tetrad_knowledge
from mgraph.io.tables.reading import codes_by_column, read_table
from mgraph.table.intake import ATTRS

READING = list(inspect.signature(read_table).parameters)[1:]


class Study(NamedTuple):
    """What `read_study` returns.

    Attributes
    ----------
    data : pandas.DataFrame
        The table.
    knowledge : Knowledge
        The tiers and arrows, for the columns that were read.
    """

    data: pd.DataFrame
    knowledge: Knowledge


def read_study(path: FilePath, *, file: FilePath | None = None, **options: Any) -> Study:
    """Read the table and the knowledge that a study file describes.

    Parameters
    ----------
    path : str or path
        The study file, in TOML.
    file : str or path, optional
        A table to read in place of the one that the study file names.
    **options
        Options of `read_table`, which take the place of the study file's. Those that are given
        by column do so for their own columns alone.

    Returns
    -------
    data : pandas.DataFrame
        The table.
    knowledge : Knowledge
        The tiers and arrows, for the columns that were read.

    Examples
    --------
    >>> data, knowledge = mgraph.read_study("study.toml")  # doctest: +SKIP
    """
    file, options = reading_plan(path, file, options)
    data = read_table(file, **options)
    return Study(data, knowledge_about(data, path))


def reading_plan(
    path: FilePath, file: FilePath | None, overrides: Mapping[str, Any]
) -> tuple[Path, dict[str, Any]]:
    """The table's path and the options for `read_table`."""
    study = _read_toml(path)
    if file is None and not isinstance(study.get("file"), str):
        raise MGraphError(f'{path} names no table. Add file = "…" to it, or give the table too.')
    options = {name: study[name] for name in READING if name in study}
    codes = codes_by_column(options.get("missing_codes"))
    options["missing_codes"] = {... if name == "*" else name: codes[name] for name in codes}
    for name, value in overrides.items():
        if name == "missing_codes":
            value = codes_by_column(value)
        if isinstance(value, Mapping) and isinstance(options.get(name), Mapping):
            options[name] = {**options[name], **value}
        elif value is not None:
            options[name] = value
    return Path(path).parent / study["file"] if file is None else Path(file), options


@checks_keywords
def read_knowledge(path: FilePath, *, columns: Iterable[Name] | None = None) -> Knowledge:
    """Read background knowledge from a study file (.toml), or from a file in Tetrad's format.

    Parameters
    ----------
    path : str or path
        The file.
    columns : list or pandas.DataFrame, optional
        The names to match wildcards against. A ``*`` in a name stands for any text.

    Returns
    -------
    Knowledge
        All that the file states.
    """
    by_text = None if columns is None else {str(name): name for name in as_list(columns)}

    def expand(written: Name) -> list[Name]:
        text = str(written)
        if by_text is not None and text in by_text:
            return [by_text[text]]
        if "*" not in text:
            return [written]
        if by_text is None:
            raise MGraphError(f"{path} has the wildcard {text!r}. Give the `columns` to match.")
        # Only * is special here. Unlike a plain regular expression, fnmatch never backtracks.
        pattern = re.compile(fnmatch.translate(re.sub(r"([?[])", r"[\1]", text)))
        if matches := [name for name in by_text.values() if pattern.fullmatch(str(name))]:
            return matches
        raise MGraphError(f"The wildcard {text!r} in {path} matches no column.")

    def group(names: Iterable[Name]) -> list[Name]:
        return [name for some in map(expand, names) for name in some]

    def arrows(pairs: Iterable[tuple[Name, Name]]) -> list[tuple[Name, Name]]:
        every = (pair for a, b in pairs for pair in itertools.product(expand(a), expand(b)))
        return [(cause, effect) for cause, effect in dict.fromkeys(every) if cause != effect]

    if Path(path).suffix.lower() != ".toml":
        with opened_as_text(path) as text:
            return parse_tetrad_knowledge(text, str(path), expand)
    study = _read_toml(path)
    written = Knowledge(**{key: study.get(key) for key in KNOWING})
    return Knowledge(
        map(group, written.tiers),
        arrows(written.required),
        arrows(written.forbidden),
        exogenous=group(written.exogenous),
        no_edge=arrows(written.no_edge),
        forbidden_within=map(group, written.forbidden_within),
    )


def knowledge_about(data: pd.DataFrame, path: FilePath) -> Knowledge:
    """The knowledge in `path`, less what it says of columns that `read_table` left unread."""
    in_file = [*data, *data.attrs.get(ATTRS, {}).get("unread", ())]
    knowledge = read_knowledge(path, columns=in_file)
    knowledge.check_names(in_file)
    return _restricted(knowledge, set(data))


def _restricted(knowledge: Knowledge, names: Collection[Name]) -> Knowledge:
    def group(some: Iterable[Name]) -> list[Name]:
        return [name for name in some if name in names]

    def pairs(some: Iterable[tuple[Name, Name]]) -> list[tuple[Name, Name]]:
        return [(a, b) for a, b in some if a in names and b in names]

    return Knowledge(
        map(group, knowledge.tiers),
        pairs(knowledge.required),
        pairs(knowledge.forbidden),
        exogenous=group(knowledge.exogenous),
        no_edge=pairs(knowledge.no_edge),
        forbidden_within=map(group, knowledge.forbidden_within),
    )


def _read_toml(path: FilePath) -> dict[str, Any]:
    try:
        with opened_as_text(path) as text:
            study = tomllib.loads(text.read())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MGraphError(f"{path} is not a study file in TOML: {error}.") from error
    check_known(f"key in {path}:", study, ["file", *READING, *KNOWING])
    return study
