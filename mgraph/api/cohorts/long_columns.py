"""The options `subject`, `time` and `lags`, and how they combine with a sampling design."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_whole
from mgraph.api.cohorts.window import lagged_name
from mgraph.result.result import Result
from mgraph.table.design import Design
from mgraph.table.design_columns import FEW_GROUPS, DesignColumns
from mgraph.table.visits import Visits, check_roles


@dataclass(frozen=True)
class LongColumns:
    """The options that describe a long table. None means not given."""

    subject: Name | None = None
    time: Name | None = None
    lags: int = 1

    def __post_init__(self) -> None:
        check_whole("lags", self.lags, 0)
        if self.time is None and self.lags > 1:
            raise MGraphError("`lags` needs `time`, the column that orders the visits.")

    @property
    def names(self) -> dict[str, Name]:
        given = {"subject": self.subject, "time": self.time}
        return {role: name for role, name in given.items() if name is not None}

    @property
    def is_lagged(self) -> bool:
        return self.time is not None and self.lags > 0

    def nodes_in(self, frame: pd.DataFrame, named: Collection[Name]) -> list[Name]:
        """The names that knowledge may use: the other columns, and their lagged nodes."""
        check_roles(frame, self.subject, self.time)
        if self.names and not self.is_lagged:
            self.visits(frame)  # Nothing else would refuse a visit that stands twice.
        for role, name in self.names.items():
            if name in named:
                raise MGraphError(f"{name!r} holds the {role}, so knowledge cannot name it.")
        lags = range(min(self.lags, len(frame)) + 1) if self.is_lagged and named else [0]
        return [lagged_name(name, lag) for lag in lags for name in frame.columns]

    def visits(self, frame: pd.DataFrame) -> Visits:
        return Visits.of(frame, self.subject, self.time)

    def visits_to_impute(self, frame: pd.DataFrame, design: Design | None) -> Visits | None:
        """Clusters serve as subjects too, so that a repeated ID keeps one sex."""
        if self.subject is not None or self.is_lagged:
            return self.visits(frame)
        if design and design.is_clustered:
            return Visits.of(pd.DataFrame({"cluster": design.clusters}), "cluster", None)
        return None

    def with_design(
        self, weights: Name | None, strata: Name | None, clusters: Name | None
    ) -> DesignColumns:
        """With no lags, the subjects are plain clusters. With lags, `clustered_by` adds them."""
        if self.is_lagged:
            return DesignColumns(weights, strata, None if clusters == self.subject else clusters)
        return DesignColumns(weights, strata, self.subject if clusters is None else clusters)

    def kept(self, named: Collection[Name]) -> set[Name]:
        """The columns that a sampling design must leave in the table."""
        own = set(self.names.values())
        return {*named, *own} if self.is_lagged else {*named} - own

    def other_kinds(self, kinds: Mapping[Name, str] | None) -> dict[Name, str]:
        return {
            name: (kinds or {})[name] for name in kinds or () if name not in self.names.values()
        }

    def without(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self.names:
            return frame
        return frame.drop(columns=[*self.names.values()], errors="ignore")

    def recorded_in(self, result: Result) -> Result:
        if not self.names:
            return result
        options = result.options | self.names | {"lags": int(self.lags) * self.is_lagged}
        # The search took time into account, so nothing is to be said against it.
        notes = [note for note in result.notes if note.code != "serial-rows" or not self.is_lagged]
        return replace(result, options=options, notes=notes)


def clustered_by(subjects: np.ndarray, design: Design | None) -> Design | None:
    """The design with the subjects as its clusters, unless it has larger ones or they are few."""
    if subjects.max() < FEW_GROUPS or (design and "clusters" in design.names):
        return design
    if design is None:
        return Design.of(len(subjects), clusters=subjects)
    own = Design.of(len(subjects), design.weights, design.strata[design.clusters], subjects)
    return replace(own, names=design.names)
