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

OPTIONS = ("tiers", "required", "forbidden", "exogenous", "no_edge", "forbidden_within")


@dataclass(frozen=True)
class Constraints:
    """Knowledge by column position. Entry [a, b] of a matrix is about the arrow a --> b."""

    required: np.ndarray
    forbidden: np.ndarray
    #: True where a is in a later tier than b.
    later: np.ndarray
    #: Marks the columns whose causes are not sought at all, such as those of an earlier visit.
    given: np.ndarray | bool = False
    #: Marks the columns that have no cause, not even a hidden one.
    exogenous: np.ndarray | bool = False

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
        Arrows that it must not have.
    exogenous : list, optional
        Columns that nothing in the study causes, such as age or a randomised treatment. Every edge
        points away from them, so no edge joins two of them.
    no_edge : list of pairs, optional
        Pairs that have no edge, in either direction.
    forbidden_within : list or bool, optional
        Tiers with no edge inside them, each as its position in `tiers`, from 0, or as a list of
        columns. True stands for every tier. A required arrow is an exception, as in Tetrad.

    Raises
    ------
    MGraphError
        If the knowledge contradicts itself.

    Examples
    --------
    >>> mgraph.Knowledge(tiers=[["age", "sex"], ["sbp"]], forbidden=[("sex", "age")]).names
    ['age', 'sex', 'sbp']
    >>> mgraph.Knowledge(exogenous=["age", "sex"]).objection("sbp", "age")
    'age is exogenous'
    """

    @checks_keywords
    def __init__(
        self,
        tiers: Iterable[Iterable[Name]] | None = None,
        required: Iterable[Sequence[Name]] | None = None,
        forbidden: Iterable[Sequence[Name]] | None = None,
        *,
        exogenous: Iterable[Name] | None = None,
        no_edge: Iterable[Sequence[Name]] | None = None,
        forbidden_within: Iterable[int | Iterable[Name]] | int | None = None,
    ) -> None:
        if isinstance(tiers, Mapping):
            raise MGraphError("tiers is a list of lists of columns, earliest first, not a mapping.")
        self.tiers = tuple(_columns("A tier", tier) for tier in _items(tiers))
        self.required = _arrows("required", required)
        self.forbidden = _arrows("forbidden", forbidden)
        self.exogenous = _columns("exogenous", exogenous)
        self.no_edge = _arrows("no_edge", no_edge)
        self.forbidden_within = _groups(forbidden_within, self.tiers)
        self.tier_of: dict[Name, int] = {}
        for number, tier in enumerate(self.tiers):
            for name in tier:
                if self.tier_of.setdefault(name, number) != number:
                    raise MGraphError(f"{name!r} is in two tiers.")
        groups = [*self.tiers, *self.required, *self.forbidden, self.exogenous]
        groups += [*self.no_edge, *self.forbidden_within]
        #: Every column that the knowledge names.
        self.names = list(dict.fromkeys(itertools.chain(*groups)))
        self._required, self._forbidden = set(self.required), set(self.forbidden)
        self._no_edge = set(map(frozenset, self.no_edge))
        self._check_requirements()

    def as_options(self) -> dict[str, tuple]:
        """Return the keywords that make this knowledge again. Those that are empty are left out."""
        return {name: getattr(self, name) for name in OPTIONS if getattr(self, name)}

    def objection(self, cause: Name, effect: Name) -> str | None:
        """Say what rules out the arrow from `cause` to `effect`, or return None if nothing does.

        Parameters
        ----------
        cause, effect : str or int
            Two columns.
        """
        tier = self.tier_of
        if frozenset((cause, effect)) in self._no_edge:
            return f"{cause} and {effect} may have no edge"
        is_within = any(cause in group and effect in group for group in self.forbidden_within)
        if is_within and self._required.isdisjoint([(cause, effect), (effect, cause)]):
            return f"{cause} and {effect} are in a tier with no edges inside it"
        if effect in self.exogenous:
            return f"{effect} is exogenous"
        if cause in tier and effect in tier and tier[cause] > tier[effect]:
            return f"{effect} is in an earlier tier than {cause}"
        return f"{cause} --> {effect} is forbidden" if (cause, effect) in self._forbidden else None

    def _check_requirements(self) -> None:
        for cause, effect in self.required:
            if (cause, effect) in self._forbidden:
                raise MGraphError(f"{cause} --> {effect} is both required and forbidden.")
            if effect in self.exogenous or frozenset((cause, effect)) in self._no_edge:
                why = self.objection(cause, effect)
                raise MGraphError(f"{cause} --> {effect} is required, but {why}.")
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
        required, apart = matrix(self.required), matrix(self.no_edge)
        for group in self.forbidden_within:
            inside = [place[name] for name in group if place[name] < size]
            apart[np.ix_(inside, inside)] = True
        exogenous = np.array([name in self.exogenous for name in columns], bool)
        forbidden = matrix(self.forbidden) | later | exogenous | (apart | apart.T) & ~required
        np.fill_diagonal(forbidden, False)
        # An arrow against a required path would close a cycle.
        reaches = required.copy()
        for middle in np.flatnonzero(required.any(axis=0) & required.any(axis=1)):
            reaches[reaches[:, middle]] |= reaches[middle]
        return Constraints(required, forbidden | reaches.T, later, exogenous=exogenous)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Knowledge) and vars(self) == vars(other)

    def __repr__(self) -> str:
        stated = (f"{name}={value}" for name, value in self.as_options().items())
        return f"Knowledge({', '.join(stated)})"


def _items(given: object) -> list:
    return [] if given is None else as_list(given)


def _columns(what: str, names: object) -> tuple[Name, ...]:
    columns = tuple(_items(names))
    for name in columns:
        if isinstance(name, list | set | dict):
            raise MGraphError(f"{what} holds names of columns, not {name!r}.")
    return columns


def _groups(given: object, tiers: Sequence[tuple[Name, ...]]) -> tuple[tuple[Name, ...], ...]:
    """The columns of each tier in `forbidden_within`, which may give them or only the position."""
    if isinstance(given, bool):
        return tuple(tiers) if given else ()
    items = _items(given)
    if items and all(isinstance(item, str) for item in items):
        items = [items]
    groups = []
    for item in items:
        if isinstance(item, Iterable) and not isinstance(item, str):
            groups.append(_columns("A tier in forbidden_within", item))
        elif not isinstance(item, bool) and item in range(len(tiers)):
            groups.append(tiers[int(item)])
        else:
            raise MGraphError(
                f"forbidden_within takes lists of columns, or positions from 0 among the "
                f"{len(tiers)} tiers, not {item!r}."
            )
    return tuple(groups)


def _arrows(option: str, arrows: Iterable[Sequence[Name]] | None) -> tuple[tuple[Name, Name], ...]:
    pairs = []
    for arrow in _items(arrows):
        if not isinstance(arrow, tuple | list) or len(arrow) != 2:
            if option == "no_edge":
                raise MGraphError(f"no_edge holds pairs of columns, not {arrow!r}.")
            raise MGraphError(f"Each {option} edge is a pair (cause, effect), not {arrow!r}.")
        pairs.append((arrow[0], arrow[1]))
    return tuple(pairs)
