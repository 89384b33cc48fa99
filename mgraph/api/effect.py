"""`effect`: how much an exposure changes an outcome, and how sure that is."""

import math
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from mgraph._runtime.deadline import deadline
from mgraph._runtime.errors import (
    MGraphError,
    Name,
    check_between,
    check_known,
    check_whole,
    checks_keywords_with,
    is_auto,
)
from mgraph._runtime.notes import Note
from mgraph._runtime.progress import ProgressOption, reporting
from mgraph._runtime.threads import threads
from mgraph.api.cohorts.long_columns import LongColumns
from mgraph.api.discover import discover
from mgraph.api.effects.estimation import Estimator
from mgraph.api.effects.layouts import LaggedLayout, Layout
from mgraph.api.effects.question import Question, Source
from mgraph.api.effects.resampling import resampled_results
from mgraph.api.effects.sample import Completions, Sample
from mgraph.effects.identification import Possible
from mgraph.effects.rivals import Interval, widened
from mgraph.graph.graph import Graph
from mgraph.graph.indicators import Indicator
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph, with_latents
from mgraph.imputation.registry import resolve
from mgraph.io.frames import as_frame
from mgraph.result.result import Result
from mgraph.table.intake import take_in

COLUMNS = ["contrast", *Interval._fields, "adjustment"]
RESAMPLES = 10


@checks_keywords_with(discover)
def effect(
    data: Any,
    exposure: Name,
    outcome: Name,
    *,
    graph: Source | None = None,
    kind: str = "auto",
    level: float = 0.95,
    imputer: Any = "auto",
    m: int = 20,
    resamples: int | None = None,
    kinds: Mapping[Name, str] | None = None,
    weights: Name | None = None,
    strata: Name | None = None,
    clusters: Name | None = None,
    subject: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> pd.DataFrame:
    """Estimate the total effect of an exposure on an outcome.

    The effect is a difference in mean or in risk, in the outcome's units. For labels, each is
    compared with the first. For a number it is the slope, averaged over the rows.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    exposure, outcome : str or int
        The cause, of any kind, and its effect, which is a number or has two values.
    graph : Result, Graph or MGraph, optional
        The causal graph, which is taken as known. Its causes of missingness are used if it has
        them, and so are a result's kinds and design. By default a graph is learned, and the
        intervals also count the uncertainty of that search.
    kind : {"auto", "dag", "cpdag", "mag", "pag"}, default "auto"
        How to read `graph`, as for `adjustment_set`.
    level : float, default 0.95
        The coverage of the intervals.
    imputer : str or Imputer, default "auto"
        The imputer of the tables that the effect is estimated on. It must draw properly.
    m : int, default 20
        The number of imputations. There are none if the columns of the analysis are complete.
    resamples : int, optional
        With no `graph`, how often the search is repeated on resamples: 10 by default.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    weights, strata, clusters : str or int, optional
        The columns that hold a survey's design, as in `discover`.
    subject, time : str or int, optional
        For a long table, the columns that say whose visit a row is, and when. The exposure may
        then be that of an earlier visit, such as "dose(t-1)".
    lags : int, optional
        With `time`, how many of a subject's previous visits are nodes too: 1 by default.
    seed : int, default 0
        The seed of any random draws.
    n_jobs : int, optional
        The number of threads. By default every core is used. It does not affect the answer.
    progress : bool or callable, optional
        As in `discover`.
    **options
        With no `graph`, any other option of `discover`, such as `knowledge`.

    Returns
    -------
    DataFrame
        A row for each effect that the graph leaves possible, and each contrast: `contrast`,
        `estimate`, `std_error`, `low`, `high` and `adjustment`. The last is a list of columns, or
        None where the effect is zero because no causal path leads to the outcome.
        ``attrs["notes"]`` holds every guess and limit. The serious ones are also warnings.

    Raises
    ------
    MGraphError
        If the graph does not identify the effect, or proves that missing values have lost it.

    Examples
    --------
    >>> graph = mgraph.Graph([("age", "qsmk"), ("age", "wt82_71"), ("qsmk", "wt82_71")])
    >>> found = mgraph.effect("cohort.csv", "qsmk", "wt82_71", graph=graph, m=5)
    >>> found[["contrast", "estimate", "adjustment"]].round()
        contrast  estimate adjustment
    0  yes vs no       3.0      [age]
    """
    check_between("level", level, 0, 1)
    check_whole("m", m, 2)
    check_whole("seed", seed, 0)
    _check_question(exposure, outcome, graph, kind, resamples, options)
    imputer = imputer if is_auto(imputer) else resolve(imputer)
    roles: dict[str, Any] = {"weights": weights, "strata": strata, "clusters": clusters}
    roles |= {"subject": subject, "time": time, "lags": lags}
    roles = {role: value for role, value in roles.items() if value is not None}
    frame = as_frame(data, kinds)
    if "time" not in roles and not (isinstance(graph, Result) and graph.lags):
        check_known("column", [exposure, outcome], dict.fromkeys(frame.columns))

    with threads(n_jobs), reporting(progress):
        search: dict[str, Any] = options | {"n_jobs": n_jobs, "seed": seed}
        source = graph or discover(frame, kinds=kinds, progress=progress, **roles, **search)
        if isinstance(source, Graph) and any(isinstance(n, Indicator) for n in source.nodes):
            source = with_latents(source)
        sample = _sample(frame, source, (exposure, outcome), kinds or {}, roles)
        layout = _layout(sample, source, exposure, outcome)
        question = Question(source, kind, exposure, outcome, sample, layout)
        estimator = Estimator(exposure, outcome, layout, level)
        contrasts, effects = estimator.exposure.contrasts, question.effects
        recovery = question.recovery()

        is_learned = graph is None and isinstance(source, Result)
        sets = [one.adjustment for one in effects if one.adjustment is not None]
        spare = [one.parents for one in effects if one.parents is not None and is_learned]
        count = (RESAMPLES if resamples is None else resamples) if is_learned else 0
        nodes = {name for names in sets + spare for name in (exposure, outcome, *names)}
        needed = _needed(question, nodes, for_resamples=count > 0)
        completions = sample.completions(needed, imputer, m, seed, is_searched=count > 0)
        notes = [*sample.intake.notes, *question.notes(), *recovery.notes, *completions.notes]
        with deadline(options.get("time_limit") or math.inf):
            rivals = _rivals(question, completions, count, search, notes) if count else []
        spare += [one.adjustment for found in rivals for one in found if one.adjustment is not None]
        intervals: dict[Any, Interval] = {None: estimator.zero}
        if sets or spare:
            trusts = recovery.trusts_imputed_exposure
            intervals |= estimator.estimates(sets, completions, seed, trusts, spare)

    own = [intervals[one.adjustment] for one in effects]
    if is_learned:
        by_parents = [
            intervals.get(one.parents, interval) if one.parents is not None else interval
            for one, interval in zip(effects, own, strict=True)
        ]
        others = [[intervals[o.adjustment] for o in r if o.adjustment in intervals] for r in rivals]
        own = widened(own, by_parents, others, level)
    notes += [*estimator.notes, *_notes_on_graph(source, is_learned, bool(sets))]
    return _as_table(effects, own, contrasts, _reported(notes, {*nodes, exposure, outcome}))


def _check_question(
    x: Name, y: Name, graph: Any, kind: str, resamples: int | None, options: Mapping[str, Any]
) -> None:
    if not all(isinstance(name, Name) or hasattr(name, "__index__") for name in (x, y)):
        raise MGraphError("Give one exposure and one outcome, each by its name.")
    if x == y:
        raise MGraphError(f"{x!r} cannot be both the exposure and the outcome.")
    if "sample_size" in options:
        raise MGraphError("An effect needs rows of data, and not a covariance matrix.")
    if graph is None:
        check_whole("resamples", resamples or 0, 0)
        if not is_auto(kind):
            raise MGraphError("`kind` says how to read `graph`, which is not given.")
    elif not isinstance(graph, Graph | MGraph | Result):
        raise MGraphError(
            f"graph must be a Graph, an MGraph or a Result, not a {type(graph).__name__}."
        )
    elif given := [*options, *["resamples"] * (resamples is not None)]:
        raise MGraphError(
            f"`{given[0]}` is an option of the search, and with `graph` there is none."
        )


def _sample(
    frame: pd.DataFrame,
    source: Source,
    ends: Collection[Name],
    kinds: Mapping[Name, str],
    roles: dict[str, Any],
) -> Sample:
    """Read the table as the graph's search did, unless the caller says otherwise."""
    graph = source if isinstance(source, Graph) else source.graph
    nodes: list[Any] = [node for node in graph.nodes if node not in graph.unjudged.set_aside]
    causes: Mapping[Name, Any] = source.missingness if isinstance(source, MGraph) else {}
    if isinstance(source, Result):
        causes = source.missingness_causes
        kinds = {**{name: source.kinds[name] for name in nodes if name in frame}, **kinds}
        every = ("weights", "strata", "clusters", "subject", "time", "lags")
        roles = {role: source.options[role] for role in every if role in source.options} | roles
    long = LongColumns(roles.get("subject"), roles.get("time"), roles.get("lags", 1))
    long.nodes_in(frame, ())
    named = {*nodes, *ends}.intersection(frame.columns)
    columns = long.with_design(*map(roles.get, ("weights", "strata", "clusters")))
    frame, design = columns.split(frame, long.kept({*named, *kinds}))
    kinds = long.other_kinds(kinds)
    intake = take_in(long.without(frame), kinds, named)
    for name in ends:
        if name in intake.set_aside:
            raise MGraphError(f"{name!r} is {intake.set_aside[name]}, so it cannot be analysed.")
    return Sample(frame, intake, design, long, kinds, causes)


def _layout(sample: Sample, source: Source, x: Name, y: Name) -> Layout:
    if sample.long.is_lagged:
        knowledge = source.knowledge if isinstance(source, Result) else Knowledge()
        return LaggedLayout(sample, x, y, knowledge)
    check_known("variable", [x, y], sample.columns)
    return Layout(sample)


def _needed(question: Question, nodes: set[Any], for_resamples: bool) -> set[Name]:
    """The columns that must be complete. Other graphs may adjust for any that lie close by."""
    origins, ends = question.layout.origins, (question.x, question.y)
    if for_resamples:
        nodes = nodes.union(ends, *map(question.graph.neighbours, ends))
    return {origins[node][0] for node in nodes if node in origins}


def _rivals(
    question: Question, completions: Completions, count: int, search: dict[str, Any], notes: list
) -> list[list[Possible]]:
    """The possible effects in the graph of each resample. `notes` is added to."""
    learned, sample, rivals = question.source, question.sample, []
    assert isinstance(learned, Result)
    for result in resampled_results(learned, sample, completions, count, search):
        try:
            rivals.append(
                Question(result, "auto", question.x, question.y, sample, question.layout).effects
            )
        except MGraphError:
            continue
    text = f"The intervals also count the uncertainty of the search, from {len(rivals)} resamples."
    notes.append(Note("resamples", text, count=len(rivals)))
    if len(rivals) < count:
        text = (
            f"{count - len(rivals)} of {count} resamples gave no estimate, for want of time or of "
            "a valid adjustment set, so the intervals may be too short."
        )
        notes.append(Note("resamples-cut", text, severity="warning", done=len(rivals)))
    return rivals


def _notes_on_graph(source: Source, is_learned: bool, has_path: bool) -> list[Note]:
    if not isinstance(source, Result):
        return []
    if is_learned:
        return source.warnings
    text = "The intervals take the learned graph as known. With no `graph`, they count its doubts."
    if has_path:
        return [Note("graph-taken-as-known", text)]
    text = f"The effect is zero by the graph alone, but a search misses weak edges. {text}"
    return [Note("graph-taken-as-known", text, severity="warning")]


def _reported(notes: list[Note], used: set[Any]) -> list[Note]:
    """Each note once. The serious ones are issued as warnings, unless they concern no used node."""
    notes = [note for note in dict.fromkeys(notes) if note.code != "upper-level"]  # It is of edges.
    for note in notes:
        if note.severity == "warning" and not (note.columns and used.isdisjoint(note.columns)):
            warnings.warn(str(note), stacklevel=4)
    return notes


def _as_table(
    effects: list[Possible], intervals: list[Interval], contrasts: list[str], notes: list[Note]
) -> pd.DataFrame:
    rows = [
        (contrast, *figures, None if one.adjustment is None else list(one.adjustment))
        for one, interval in zip(effects, intervals, strict=True)
        for contrast, *figures in zip(contrasts, *interval, strict=True)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.attrs["notes"] = notes
    return table
