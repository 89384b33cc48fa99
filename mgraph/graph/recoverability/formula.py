"""Formulas that recover a distribution from the probabilities that an incomplete table shows.

A formula is a tree of products, ratios and sums. Each part can print itself, so that a user can
check the derivation, and can compute its value on a discrete table.
"""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from mgraph._runtime.errors import checks_keywords
from mgraph.graph.graph import Node
from mgraph.graph.indicators import Indicator, in_order

if TYPE_CHECKING:
    import pandas as pd

    from mgraph.graph.recoverability.observed_law import ObservedLaw


class Expression(Protocol):
    @property
    def nodes(self) -> frozenset[Node]:
        """The variables and indicators that it reads."""

    def on(self, law: "ObservedLaw") -> np.ndarray:
        """Its values, with an axis for each node of `law`; NaN where it is undefined."""


def spell(head: Iterable[Node], given: Iterable[Node], zero: Collection[Node] = ()) -> str:
    """Write the inside of a probability, as in "y | x, R_y=0"."""
    sides = (
        ", ".join(f"{node}=0" if node in zero else str(node) for node in in_order(side))
        for side in (head, given)
    )
    return " | ".join(filter(None, sides))


def _divide(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    # An undefined divisor is conditional on values that never occur, so they have no mass.
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(below == 0, np.nan, above / below)
    return np.where((above == 0) & np.isnan(below), 0.0, ratio)


def _multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where((a == 0) | (b == 0), 0.0, a * b)


@dataclass(frozen=True)
class Probability:
    """P(head | given), where the indicators in `zero` are fixed at 0, which means observed.

    The indicator of each of its incomplete variables is in `zero`, so the table shows its value.
    """

    head: frozenset[Node]
    given: frozenset[Node]
    zero: frozenset[Node]

    @property
    def nodes(self) -> frozenset[Node]:
        return self.head | self.given

    def __str__(self) -> str:
        return f"P({spell(self.head, self.given, self.zero)})"

    def on(self, law: "ObservedLaw") -> np.ndarray:
        above, below = (
            law.mass(nodes - self.zero, zero=nodes & self.zero)
            for nodes in (self.nodes, self.given)
        )
        return _divide(above, below)


class OddsRatioPropensity(Probability):
    """P(head = 0 | given), for indicators of variables in `given` that do not mask themselves.

    If each X is independent of R_X given all else, the interaction of a set of indicators does not
    vary with their own variables. So each pattern's interaction follows from its observed margin
    and from the patterns with fewer holes (Nabi, Bhattacharya and Shpitser 2020).
    """

    def __str__(self) -> str:
        return f"OR({spell(self.head, self.given, self.zero)})"

    def on(self, law: "ObservedLaw") -> np.ndarray:
        variables = self.given - self.zero
        law.check_size(variables, copies=3 ** len(self.head))
        total = complete = law.mass(variables, zero=self.zero)
        interactions: dict[frozenset[Node], np.ndarray] = {}
        for size in range(1, len(self.head) + 1):
            for holes in map(frozenset, itertools.combinations(in_order(self.head), size)):
                hidden = {node for node in variables if Indicator(node) in holes}
                expected = complete
                for fewer, interaction in interactions.items():
                    if fewer < holes:
                        expected = _multiply(expected, interaction)
                seen = law.mass(variables - hidden, zero=self.zero - holes, one=holes)
                ratio = _divide(seen, law.sum(expected, hidden))
                interactions[holes] = np.where(seen == 0, 0.0, ratio)
                total = total + _multiply(expected, interactions[holes])
        return _divide(complete, total)


@dataclass(frozen=True)
class Product:
    factors: tuple[Expression, ...]

    @property
    def nodes(self) -> frozenset[Node]:
        return frozenset().union(*(factor.nodes for factor in self.factors))

    def __str__(self) -> str:
        return " ".join(map(_bracketed, self.factors))

    def on(self, law: "ObservedLaw") -> np.ndarray:
        values = np.ones(())
        for factor in self.factors:
            values = _multiply(values, factor.on(law))
        return values


@dataclass(frozen=True)
class Ratio:
    above: Expression
    below: Expression

    @property
    def nodes(self) -> frozenset[Node]:
        return self.above.nodes | self.below.nodes

    def __str__(self) -> str:
        return f"{_bracketed(self.above)} / {_bracketed(self.below)}"

    def on(self, law: "ObservedLaw") -> np.ndarray:
        return _divide(self.above.on(law), self.below.on(law))


@dataclass(frozen=True)
class Sum:
    over: frozenset[Node]
    term: Expression

    @property
    def nodes(self) -> frozenset[Node]:
        return self.term.nodes

    def __str__(self) -> str:
        return f"sum_{{{spell(self.over, ())}}} {self.term}"

    def on(self, law: "ObservedLaw") -> np.ndarray:
        return law.sum(self.term.on(law), self.over)


def _bracketed(expression: Expression) -> str:
    return str(expression) if isinstance(expression, Probability) else f"[{expression}]"


def product(factors: list[Expression]) -> Expression:
    return factors[0] if len(factors) == 1 else Product(tuple(factors))


def summed(over: Collection[Node], term: Expression) -> Expression:
    return Sum(frozenset(over), term) if over else term


@dataclass(frozen=True, repr=False)
class Formula:
    """P(target | given), written in probabilities that the incomplete table shows."""

    target: tuple[Node, ...]
    given: tuple[Node, ...]
    expression: Expression
    #: The variables that have an indicator in the graph.
    incomplete: frozenset[Node]

    def __repr__(self) -> str:
        return f"P({spell(self.target, self.given)}) = {self.expression}"

    @checks_keywords
    def evaluate(self, data: "pd.DataFrame", *, weights: Any = None) -> "pd.Series":
        """The probability of each combination of the target's levels, then of the given ones.

        `weights` has a count or a probability for each row, so a table can be an exact law.
        """
        from mgraph.graph.recoverability.observed_law import ObservedLaw

        asked = [*self.target, *self.given]
        nodes = [*asked, *in_order(self.expression.nodes.difference(asked))]
        law = ObservedLaw(data, nodes, self.incomplete, weights)
        law.check_size([*asked, *_summed_over(self.expression)])
        return law.as_series(self.expression.on(law), asked)


def needs_pattern(expression: Expression, first: Node, second: Node) -> bool:
    """Whether it may read rows in which the indicator `first` is 1 and `second` is 0."""
    if isinstance(expression, Probability):
        is_free = first not in expression.zero or (
            isinstance(expression, OddsRatioPropensity) and first in expression.head
        )
        return is_free and {first, second} <= expression.nodes
    if isinstance(expression, Product):
        parts = expression.factors
    elif isinstance(expression, Ratio):
        parts = (expression.above, expression.below)
    else:
        parts = (cast(Sum, expression).term,)
    return any(needs_pattern(part, first, second) for part in parts)


def _summed_over(expression: Expression) -> frozenset[Node]:
    if isinstance(expression, Ratio):
        return _summed_over(expression.above)
    return expression.over if isinstance(expression, Sum) else frozenset()
