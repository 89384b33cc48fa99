"""What a user asks of chained equations beyond their models, in terms of the imputer's table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.imputation.formulas import Cells
from mgraph.imputation.traces import Traces


class Added(str):
    """The name of a predictor that a design adds, and the column that it is made from."""

    source: Name

    @classmethod
    def made_from(cls, source: Name, name: str) -> "Added":
        added = cls(name)
        added.source = getattr(source, "source", source)
        return added


class Passive(NamedTuple):
    """A predictor that is computed anew whenever one of its sources is redrawn."""

    name: Name
    sources: Collection[Name]
    #: From the imputer's own cells, in which a level is a position.
    compute: Callable[[Cells], np.ndarray]


@dataclass(frozen=True)
class Instructions:
    #: For some columns, those that may not predict them. What a design adds is never listed.
    barred: Mapping[Name, Collection[Name]] = field(default_factory=dict)
    #: The columns that may be given only their best predictors, if the table is wide.
    screened: Collection[Name] = ()
    passive: Sequence[Passive] = ()
    #: The bounds of a discrete column are positions in its levels.
    bounds: Mapping[Name, tuple[float, float]] = field(default_factory=dict)
    #: What is added to a number, or to the log odds of a binary column's upper level.
    delta: Mapping[Name, float] = field(default_factory=dict)
    traces: Traces = field(default_factory=lambda: Traces({}))

    def predictors_of(self, target: Name, names: Sequence[Name]) -> list[int]:
        """The positions of a column's predictors, among `names` and then the passive ones.

        A passive column never predicts its own sources, which would feed their draws back to them.
        """
        barred = self.barred.get(target, ())
        allowed = [name != target and getattr(name, "source", name) not in barred for name in names]
        allowed += [target not in one.sources and one.name not in barred for one in self.passive]
        return np.flatnonzero(allowed).tolist()
