"""`mgraph discover`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import mgraph
from mgraph.cli import arguments
from mgraph.cli.arguments import (
    Columns,
    Encoding,
    ImputerName,
    ImputerOptions,
    Jobs,
    Kinds,
    Levels,
    MissingCodes,
    Seed,
    Texts,
)
from mgraph.errors import MGraphError, check_known


def discover(
    file: Annotated[Path | None, Argument(help="A CSV or TSV file with a header.")] = None,
    example: Annotated[
        str | None, Option(help="A bundled table, with its tiers, in place of a file: nhefs.")
    ] = None,
    search: Annotated[str, Option(help="auto, boss or pc.")] = "auto",
    missing: Annotated[
        str, Option(help="auto, mvpc, permc, drw, testwise, listwise or impute.")
    ] = "auto",
    test: Annotated[str, Option(help="auto, fisherz, gsq, chisq, mixed or a plugin.")] = "auto",
    imputer: ImputerName = "auto",
    option: ImputerOptions = None,
    m: Annotated[int, Option("--m", "-m", help="The number of imputations.")] = 20,
    alpha: Annotated[float | None, Option(help="The level of the tests.  [default: 0.01]")] = None,
    colliders: Annotated[str, Option(help="max-p, sepset, conservative or majority.")] = "max-p",
    max_depth: Annotated[int | None, Option(help="The largest conditioning set.")] = None,
    restarts: Annotated[int | None, Option(help="Starts for boss.  [default: 20]")] = None,
    time_limit: Annotated[float | None, Option(help="Seconds, then a partial result.")] = None,
    tier: Annotated[
        Texts, Option("--tier", "--tiers", metavar="A,B,…", help="Repeat for each, earliest first.")
    ] = None,
    required: Annotated[Texts, Option(metavar="CAUSE,EFFECT", help="Repeatable.")] = None,
    forbidden: Annotated[Texts, Option(metavar="CAUSE,EFFECT", help="Repeatable.")] = None,
    columns: Columns = None,
    missing_codes: MissingCodes = None,
    kinds: Kinds = None,
    levels: Levels = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    n_jobs: Jobs = None,
    progress: Annotated[bool, Option(help="Show progress on long runs.")] = True,
    out: Annotated[
        list[Path] | None, Option(help=".csv for the edges, .json for everything. Repeatable.")
    ] = None,
) -> None:
    """Learn a causal graph, and the causes of the missing values."""
    from mgraph.result import SUFFIXES

    arguments.check_outputs(out or (), SUFFIXES, file)
    tiers: list = [arguments.items(text) for text in tier or ()]
    if file and not example:
        data = arguments.read_file(file, columns, missing_codes, kinds, levels, encoding)
    elif example and not (file or missing_codes or levels or encoding):
        import mgraph_datasets

        data, known = mgraph_datasets.load(example)
        chosen = arguments.all_items(columns) or list(data)
        check_known("column", chosen, list(data))
        data = data[chosen]
        tiers = tiers or [[name for name in names if name in chosen] for names in known.tiers]
    else:
        raise MGraphError("Give either a file, or --example nhefs with no options for reading.")
    knowledge = mgraph.Knowledge(
        tiers, map(arguments.items, required or ()), map(arguments.items, forbidden or ())
    )
    with arguments.announcing_compilation():
        result = mgraph.discover(
            data,
            search=search,
            missing=missing,
            test=test,
            imputer=arguments.imputer_from(imputer, option),
            m=m,
            alpha=alpha,
            colliders=colliders,
            max_depth=max_depth,
            restarts=restarts,
            time_limit=time_limit,
            knowledge=knowledge,
            kinds={
                n: kind for n, kind in arguments.kinds_from(kinds).items() if n in data or example
            },
            seed=seed,
            n_jobs=n_jobs,
            progress=progress,
        )
    for path in out or ():
        result.save(path)
    print(result.summary())
