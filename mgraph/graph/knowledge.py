"""What is known before the data: time order, and edges that must or must not be there.

The user states it by name, as a `Knowledge`, which refuses contradictions at once. A search reads
it by column position, as `Constraints`.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mgraph._runtime.errors import MGraphError, Name, as_list, check_known, checks_keywords
from mgraph.graph.graph import find_cycle


@dataclass(frozen=True)
class Constraints:
    """Knowledge by column position. Entry [a, b] of a matrix is about the arrow a --> b."""

    required: np.ndarray
    forbidden: np.ndarray
    #: True where a is in a later tier than b.
    later: np.ndarray
    #: Marks the columns whose causes are not sought at all, such as those of an earlier visit.
    given: np.ndarray | bool = False

    @property
    def ruled_out(self) -> np.ndarray:
        """True for the pairs that are forbidden both ways."""
        return self.forbidden & self.forbidden.T


class Knowledge:
    """What is known before the data: time order, and edges that must or must not be there.

    Parameters
    ----------
    tiers : list of lists, optional
        Groups of columns, earliest first. No arrow points into an earlier tier, and a column in no
        tier is unconstrained.
    required : list of pairs, optional
        Arrows, as (cause, effect), that the graph must have.
    forbidden : list of pairs, optional
        Arrows that it must not have. Forbid a pair both ways to rule out any edge between them.

    Raises
    ------
    MGraphError
        If the knowledge contradicts itself.

    Examples
    --------
    >>> mgraph.Knowledge(tiers=[["age", "sex"], ["sbp"]], forbidden=[("sex", "age")]).names
    ['age', 'sex', 'sbp']
    """

    @checks_keywords
    def __init__(
        self,
        tiers: Iterable[Iterable[Name]] | None = None,
        required: Iterable[Sequence[Name]] | None = None,
        forbidden: Iterable[Sequence[Name]] | None = None,
    ) -> None:
        if isinstance(tiers, Mapping):
            raise MGraphError("tiers is a list of lists of columns, earliest first, not a mapping.")
        self.tiers = tuple(tuple(as_list(tier)) for tier in as_list(() if tiers is None else tiers))
        self.required = _arrows("required", required)
        self.forbidden = _arrows("forbidden", forbidden)
        self.tier_of: dict[Name, int] = {}
        for number, tier in enumerate(self.tiers):
            for name in tier:
                if isinstance(name, list | set | dict):
                    raise MGraphError(f"A tier holds names of columns, not {name!r}.")
                if self.tier_of.setdefault(name, number) != number:
                    raise MGraphError(f"{name!r} is in two tiers.")
        #: Every column that the knowledge names.
        self.names = list(
            dict.fromkeys(itertools.chain(*self.tiers, *self.required, *self.forbidden))
        )
        self._check_requirements()

    def _check_requirements(self) -> None:
        for cause, effect in set(self.required).intersection(self.forbidden):
            raise MGraphError(f"{cause} --> {effect} is both required and forbidden.")
        if cycle := find_cycle(self.required):
            raise MGraphError(f"The required edges form a cycle: {' --> '.join(map(str, cycle))}.")
        # An extra node, a fence, follows each tier and precedes the next. A required path that
        # runs back in time then closes a cycle through a fence.
        fences = [object() for _ in range(len(self.tiers) + 1)]
        order: list[tuple[object, object]] = list(itertools.pairwise(fences))
        for name, tier in self.tier_of.items():
            order += [(fences[tier], name), (name, fences[tier + 1])]
        if cycle := find_cycle([*order, *self.required]):
            steps = [
                f"{a} --> {b}" for a, b in itertools.pairwise(cycle) if (a, b) in self.required
            ]
            raise MGraphError(f"Requiring {' and '.join(steps)} contradicts the tiers.")

    def check_names(self, columns: Iterable[object]) -> None:
        """Refuse knowledge that names a column which the table lacks.

        Parameters
        ----------
        columns : iterable
            The names of the table's columns.
        """
        check_known("column in the knowledge:", self.names, dict.fromkeys(columns))

    def constraints(self, columns: Sequence[Name]) -> Constraints:
        """Turn the knowledge into matrices of required and forbidden arrows, for a search.

        Parameters
        ----------
        columns : sequence
            The names, in the order of the matrices. Knowledge of other columns is left out.
        """
        size = len(columns)
        place = dict.fromkeys(self.names, size) | {name: i for i, name in enumerate(columns)}

        def matrix(arrows: tuple[tuple[Name, Name], ...]) -> np.ndarray:
            ends = np.fromiter(map(place.get, itertools.chain(*arrows)), int, 2 * len(arrows))
            marked = np.zeros((size + 1, size + 1), bool)
            marked[ends[::2], ends[1::2]] = True
            return marked[:size, :size]

        tier = np.array([self.tier_of.get(name, np.nan) for name in columns])
        later = tier[:, None] > tier
        required, forbidden = matrix(self.required), matrix(self.forbidden) | later
        # An arrow against a required path would close a cycle.
        reaches = required.copy()
        for middle in np.flatnonzero(required.any(axis=0) & required.any(axis=1)):
            reaches[reaches[:, middle]] |= reaches[middle]
        return Constraints(required, forbidden | reaches.T, later)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Knowledge) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Knowledge({self.tiers}, required={self.required}, forbidden={self.forbidden})"


def _arrows(option: str, arrows: Iterable[Sequence[Name]] | None) -> tuple[tuple[Name, Name], ...]:
    pairs = []
    for arrow in as_list(() if arrows is None else arrows):
        if not isinstance(arrow, tuple | list) or len(arrow) != 2:
            raise MGraphError(f"Each {option} edge is a pair (cause, effect), not {arrow!r}.")
        pairs.append((arrow[0], arrow[1]))
    return tuple(pairs)
