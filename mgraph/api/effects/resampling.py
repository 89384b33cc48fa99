"""The graphs that other samples might have given.

Each search takes some of the rows of one completed table. That varies the imputed cells as well as
the rows, and costs a fraction of a search that has to impute.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.deadline import seconds_left
from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.progress import report
from mgraph.api.discover import discover
from mgraph.api.effects.sample import Completions, Sample
from mgraph.api.subsampling import Subsampler
from mgraph.result.result import Result
from mgraph.table.column import Column
from mgraph.table.intake import ATTRS

ROLES = {role: f"({role} of the resample)" for role in ("weights", "clusters", "subject", "time")}


def resampled_results(
    learned: Result, sample: Sample, completions: Completions, count: int, options: dict[str, Any]
) -> Iterator[Result]:
    """Yield the result of each resample that can be searched, until time runs out."""
    kinds = {c.name: c.kind for c in completions.columns if c.name not in learned.set_aside}
    roles = _roles(sample)
    options = options | {role: ROLES[role] for role in roles} | {"progress": False}
    options |= {"search": learned.options["search"], "kinds": kinds, "time_limit": None}
    options |= {"lags": sample.long.lags} if sample.long.is_lagged else {}
    # A column that the knowledge names must be there, even if it was not imputed.
    absent = [
        name for name in learned.knowledge.names if name in sample.frame and name not in kinds
    ]
    visits = sample.visits if sample.long.is_lagged else None
    subsampler = Subsampler.of(len(sample.frame), sample.design, visits)
    for number in range(count):
        if seconds_left() <= 0:
            return
        rng = np.random.default_rng([learned.options["seed"], number])
        rows, columns = subsampler.draw(rng), completions[number % len(completions)]
        frame = _as_frame({name: columns[name] for name in kinds}, absent, roles).iloc[rows]
        options["seed"] = int(rng.integers(2**32))
        try:
            result = discover(frame, **options)
        except MGraphError:  # Too few of its columns vary.
            continue
        if seconds_left() > 0:
            yield result
        report("resamples", number + 1, count)


def _roles(sample: Sample) -> dict[str, np.ndarray]:
    """The design as columns. Strata are left out, since one could be left with a lone cluster."""
    roles, design, visits = {}, sample.design, sample.visits
    if design and design.is_weighted:
        roles["weights"] = design.weights
    if design and design.is_clustered:
        roles["clusters"] = design.clusters
    if visits and sample.long.is_lagged:
        places = np.argsort(visits.rows)
        roles |= {"subject": visits.subjects[places], "time": visits.times[places]}
    return roles


def _as_frame(
    columns: Mapping[Name, Column], empty: list[Name], roles: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    cells: dict[Name, Any] = {name: column.values for name, column in columns.items()}
    cells |= dict.fromkeys(empty, np.nan) | {ROLES[role]: own for role, own in roles.items()}
    frame = pd.DataFrame(cells)
    frame.attrs[ATTRS] = {"without_codes": list(columns)}
    return frame
