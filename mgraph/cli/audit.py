"""`mgraph audit`: the command that examines a table before any search."""

from pathlib import Path
from typing import Annotated

from typer import Option

import mgraph
from mgraph.cli import arguments
from mgraph.cli.arguments import Jobs, Progress, Seed
from mgraph.cli.source import Source


@arguments.with_groups
def audit(
    source: Source,
    seed: Seed = 0,
    n_jobs: Jobs = None,
    progress: Progress = True,
    out: Annotated[
        list[Path] | None,
        Option(
            help=".txt or .html for the summary, .json for everything, .csv for the columns. "
            "Repeatable."
        ),
    ] = None,
) -> None:
    """Examine a table: its missing values, likely missing codes, skip logic and derived columns."""
    from mgraph.report.output import AUDIT_SUFFIXES

    arguments.check_outputs(out or (), AUDIT_SUFFIXES, source.path)
    data = source.read()
    found = mgraph.audit(data, seed=seed, n_jobs=n_jobs, progress=progress)
    for path in out or ():
        found.save(path)
    print(found.summary())
