"""How often each edge comes back when the whole pipeline is run on resamples."""

import math
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.deadline import deadline, seconds_left, should_hurry
from mgraph._runtime.errors import MGraphError, Name, check_whole, checks_keywords_with
from mgraph._runtime.notes import Note
from mgraph._runtime.progress import report, reporting
from mgraph.api.cohorts.long_columns import LongColumns
from mgraph.api.discover import discover
from mgraph.api.plan import Options
from mgraph.api.subsampling import DISTINCT_SHARE, Subsampler
from mgraph.evaluation.jobs import cluster, run_jobs
from mgraph.graph.graph import reverse
from mgraph.io.frames import as_frame
from mgraph.missingness import alternation
from mgraph.result.result import MARK_COLUMNS, STABILITY_COLUMNS, Result
from mgraph.table.design_columns import ROLES, DesignColumns

IMPUTATIONS, UNDER_THE_GRAPH = 6, 2
"""Each resample is imputed this often, unless `m` is given. The resamples average the noise.
The default search needs fewer tables than Rubin's rules do."""

Marks = list[tuple[Any, Any, str]]


@checks_keywords_with(discover)
def stability(data: Any, *, resamples: int = 100, scheduler: Any = None, **options: Any) -> Result:
    """Run `discover`, and count how often each edge comes back in resamples.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    resamples : int, default 100
        How many times the whole analysis is repeated, each on 63% of the rows or clusters.
    scheduler : str or distributed.Client, optional
        A Dask scheduler to run the jobs on, in place of this machine's cores.
    **options
        Any other option of `discover`.

    Returns
    -------
    Result
        The result for all rows. Its `edges` gain `stability` and `mark_stability`, and its
        `stability` table covers every pair that was ever joined.
    """
    check_whole("resamples", resamples, 2)
    limit = Options(time_limit=options.get("time_limit")).time_limit
    with cluster(scheduler), deadline(limit or math.inf):
        given = DesignColumns(*map(options.get, ROLES))
        frame, started = given.distinct_rows(as_frame(data, options.get("kinds"))), time.monotonic()
        result = discover(frame, **options)
        seconds = (time.monotonic() - started) * resamples
        job = _Resample.repeating(result, frame, options)
        # The time left is taken as each job is sent out, so that none outlasts the limit by much.
        ends = time.monotonic() + seconds_left()
        items = ((number, ends - time.monotonic()) for number in range(resamples))
        found: list[Marks] = []
        with (
            reporting(options.get("progress")),
            closing(run_jobs(job, items, options.get("n_jobs"), seconds)) as outputs,
        ):
            for marks in outputs:
                if should_hurry():
                    break
                found.append(marks)
                report("resamples", len(found), resamples)

    if len(found) < resamples:
        text = f"Time ran out after {len(found)} of {resamples} resamples. Raise `time_limit`."
        note = Note("resamples-cut", text, severity="warning", done=len(found))
        result = replace(result, partial=True, notes=[*result.notes, note])
    return _with_frequencies(result, found, job) if found else result


@dataclass(frozen=True)
class _Resample:
    """The job that searches one resample, given its number and the seconds that are left."""

    frame: pd.DataFrame
    options: dict[str, Any]
    seed: int
    subsampler: Subsampler

    @classmethod
    def repeating(cls, result: Result, frame: pd.DataFrame, given: dict[str, Any]) -> "_Resample":
        """Keep the result's search and kinds, so that a mark means the same in every resample."""
        kinds = {name: kind for name, kind in result.kinds.items() if name not in result.set_aside}
        kinds = {name: kind for name, kind in kinds.items() if name in frame}  # Not a lagged node.
        options = given | {"search": result.options["search"], "kinds": kinds}
        if "m" in result.options:
            is_default = result.options.get("imputer") == alternation.NAME
            options["m"] = given.get("m") or (UNDER_THE_GRAPH if is_default else IMPUTATIONS)
        columns = DesignColumns(*(result.options.get(role, given.get(role)) for role in ROLES))
        design, in_domain = columns.read(frame, [])
        wanted = {*kinds, *result.knowledge.names, *columns.names.values()}
        long = LongColumns(given.get("subject"), given.get("time"), given.get("lags", 1))
        wanted |= {*frame} if long.is_lagged else {*long.names.values()}
        options |= columns.names | {"n_jobs": 1, "progress": False}
        if design and DISTINCT_SHARE * np.bincount(design.strata[design.sizes > 0]).min() < 2:
            # A stratum could be left with one cluster. Without strata, variances err high.
            options["strata"] = None
            wanted -= {columns.strata} - {columns.clusters, columns.weights}
        frame = frame.loc[in_domain, [name for name in frame if name in wanted]].copy()
        if design and columns.clusters is not None:  # Labels may repeat from stratum to stratum.
            frame[columns.clusters] = design.clusters
        visits = long.visits(frame) if long.is_lagged else None
        subsampler = Subsampler.of(len(frame), design, visits)
        return cls(frame, options, result.options["seed"], subsampler)

    def __call__(self, item: tuple[int, float]) -> Marks:
        number, seconds = item
        rng = np.random.default_rng([self.seed, number])
        sample = self.frame.iloc[self.subsampler.draw(rng)]
        limit = None if math.isinf(seconds) else max(seconds, 1e-3)
        names = list(self.options["kinds"])
        if (sample[names].nunique() > 1).sum() < 2:
            return [(a, b, "untested") for i, a in enumerate(names) for b in names[:i]]
        options: dict[str, Any] = {"seed": int(rng.integers(2**32)), "time_limit": limit}
        try:
            result = discover(sample, **self.options | options)
        except MGraphError as error:
            raise MGraphError(f"In resample {number + 1}: {error}") from error
        # A rare condition can be constant in a resample, which says nothing of its edges.
        lost = [(a, b) for a in result.set_aside for b in names if a in names and a != b]
        untested = {frozenset(pair) for pair in [*result.untested, *lost]}
        untested -= {frozenset(edge[:2]) for edge in result.graph.edges}
        return [*result.graph.edges, *((a, b, "untested") for a, b in untested)]


def _with_frequencies(result: Result, found: list[Marks], job: _Resample) -> Result:
    """Add to the result the share of resamples in which each pair had each mark."""
    edges = [(a, b, mark) for a, b, mark in result.edges[["source", "target", "mark"]].values]
    # A pair is read as the result's edge is, or else in order of name.
    counts: dict[tuple[Name, Name], Counter[str]] = defaultdict(Counter)
    counts.update({(a, b): Counter() for a, b, _ in edges})
    for a, b, mark in (one for marks in found for one in marks):
        if (b, a) in counts or ((a, b) not in counts and str(b) < str(a)):
            a, b, mark = b, a, reverse(mark) if mark != "untested" else mark
        counts[a, b][mark] += 1

    def share(pair: tuple[Name, Name], *marks: str) -> float:
        return sum(counts[pair][mark] for mark in marks) / len(found)

    rows: list[tuple[Any, ...]] = [
        (*pair, share(pair, *MARK_COLUMNS), *(share(pair, m) for m in [*MARK_COLUMNS, "untested"]))
        for pair in counts
    ]
    rows.sort(key=lambda row: (-row[2], str(row[0]), str(row[1])))
    drawn = job.subsampler
    text = f"Stability is over {len(found)} resamples of {drawn.rows:,} distinct rows"
    if drawn.series:
        text = f"Stability is over {len(found)} stretches of {DISTINCT_SHARE:.0%} of each series"
    elif drawn.design:
        units = "clusters" if drawn.design.is_clustered else "rows"
        units = "subjects" if result.lags and "clusters" not in drawn.design.names else units
        text = f"Stability is over {len(found)} resamples of {DISTINCT_SHARE:.0%} of the {units}"
        text += " of each stratum" * ("strata" in drawn.design.names)
    text += f", with {job.options['m']} imputations each." if job.options.get("m") else "."
    note = Note("resamples", text, count=len(found), rows=drawn.rows)
    return replace(
        result,
        edges=result.edges.assign(
            stability=[share((a, b), *MARK_COLUMNS) for a, b, _ in edges],
            mark_stability=[share((a, b), mark) for a, b, mark in edges],
        ),
        stability=pd.DataFrame(rows, columns=STABILITY_COLUMNS),
        options=result.options | {"resamples": len(found)},
        notes=[*result.notes, note],
    )
