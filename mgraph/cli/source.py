"""The options that name a table, how to read it, and what is known of it."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli.arguments import Texts, all_items, assignment, items

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Source:
    """The table that a command works on, and how to read it."""

    file: Annotated[
        Path | None,
        Argument(help="A CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file, or a study file."),
    ] = None
    study: Annotated[
        Path | None, Option(help="A TOML file with the reading options and the knowledge.")
    ] = None
    example: Annotated[
        str | None, Option(help="A bundled study, in place of a file: nhefs or nhanes.")
    ] = None
    columns: Annotated[Texts, Option(metavar="A,B,…", help="Read only these columns.")] = None
    missing_codes: Annotated[
        Texts,
        Option(
            "--missing-codes",
            "--missing-code",
            metavar="[COLUMN=]CODE,…",
            help="Values that mean missing, in every column or in one. Repeatable.",
        ),
    ] = None
    kinds: Annotated[
        Texts,
        Option(
            "--kinds",
            "--kind",
            metavar="COLUMN=KIND,…",
            help="continuous, binary, ordinal or nominal. Repeatable.",
        ),
    ] = None
    levels: Annotated[
        Texts, Option(metavar="COLUMN=LOW,…,HIGH", help="An ordinal column's order. Repeatable.")
    ] = None
    encoding: Annotated[str | None, Option(help="The file's encoding.  [default: utf-8]")] = None
    sheet: Annotated[str | None, Option(help="A sheet or member, by name or from 1.")] = None
    separator: Annotated[str | None, Option(help="One character, tab or space.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: a point or a comma.")] = None
    header_row: Annotated[
        int | None, Option(help="The line that holds the names, from 1; 0 for none.")
    ] = None
    date_format: Annotated[str | None, Option(help="Such as %d/%m/%Y.")] = None
    sample_size: Annotated[
        int | None, Option(help="The observations behind a covariance or correlation matrix.")
    ] = None

    @functools.cached_property
    def study_file(self) -> Path | None:
        studies = [self.study] if self.study else []
        if self.file and not self._table:
            studies.append(self.file)
        if bool(self.example) == bool(self.file or self.study) or len(studies) > 1:
            raise MGraphError("Give either a file, a study file, or --example nhefs.")
        if self.example:
            import mgraph_datasets

            return mgraph_datasets.study_file(self.example)
        return studies[0] if studies else None

    @property
    def _table(self) -> Path | None:
        return self.file if self.file and self.file.suffix.lower() != ".toml" else None

    @functools.cached_property
    def plan(self) -> tuple[Path, dict[str, Any]]:
        """The table's path and the options for `read_table`."""
        codes: dict[Any, list[str]] = {}
        for text in self.missing_codes or ():
            name, value = (
                assignment("--missing-codes", text, at_last=True) if "=" in text else (..., text)
            )
            codes.setdefault(name, []).extend(items(value))
        kinds = [assignment("--kinds", item, at_last=True) for item in all_items(self.kinds)]
        ordered = [assignment("--levels", text) for text in self.levels or ()]
        plain = ("encoding", "sheet", "separator", "decimal", "header_row", "date_format")
        options = {name: getattr(self, name) for name in plain} | {
            "sample_size": self.sample_size,
            "columns": all_items(self.columns) or None,
            "missing_codes": codes,
            "kinds": dict(kinds),
            "levels": {name: items(value) for name, value in ordered},
        }
        if self.study_file:
            from mgraph.io.study import reading_plan

            return reading_plan(self.study_file, self._table, options)
        return cast(Path, self.file), options

    @property
    def path(self) -> Path:
        return self.plan[0]

    def read(self) -> "pd.DataFrame":
        """The table. The stated kinds travel with it."""
        return mgraph.read_table(self.path, **self.plan[1])


@dataclass(frozen=True)
class Known:
    """What is known before the data."""

    knowledge: Annotated[
        Path | None, Option(help="A knowledge file, in TOML or in Tetrad's format.")
    ] = None
    tier: Annotated[
        Texts, Option("--tier", "--tiers", metavar="A,B,…", help="Repeat for each, earliest first.")
    ] = None
    required: Annotated[Texts, Option(metavar="CAUSE,EFFECT", help="Repeatable.")] = None
    forbidden: Annotated[Texts, Option(metavar="CAUSE,EFFECT", help="Repeatable.")] = None
    exogenous: Annotated[Texts, Option(metavar="A,B,…", help="Columns that nothing causes.")] = None
    no_edge: Annotated[
        Texts, Option("--no-edge", metavar="A,B", help="A pair with no edge. Repeatable.")
    ] = None
    forbidden_within: Annotated[
        Texts, Option(metavar="A,B,…", help="A tier with no edge inside it. Repeatable.")
    ] = None

    def about(self, data: "pd.DataFrame", source: Source) -> "mgraph.Knowledge":
        """Tiers take the place of the file's. The rest is added, and its pairs prevail."""
        from mgraph.io.study import knowledge_about

        path = self.knowledge or source.study_file
        filed = knowledge_about(data, path) if path else mgraph.Knowledge()
        typed = mgraph.Knowledge(
            *(map(items, texts or ()) for texts in (self.tier, self.required, self.forbidden)),
            no_edge=map(items, self.no_edge or ()),
        )
        overruled = {*typed.required, *typed.forbidden, *typed.no_edge}
        overruled |= {(b, a) for a, b in typed.no_edge}
        joined = set(map(frozenset, typed.required))
        return mgraph.Knowledge(
            typed.tiers or filed.tiers,
            [*(arrow for arrow in filed.required if arrow not in overruled), *typed.required],
            [*(arrow for arrow in filed.forbidden if arrow not in overruled), *typed.forbidden],
            exogenous=dict.fromkeys([*filed.exogenous, *all_items(self.exogenous)]),
            no_edge=[*(p for p in filed.no_edge if frozenset(p) not in joined), *typed.no_edge],
            forbidden_within=[*filed.forbidden_within, *map(items, self.forbidden_within or ())],
        )
