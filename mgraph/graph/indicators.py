"""The types of node, including the two that an m-graph adds for each incomplete variable X.

The indicator R_X is 1 where X is missing. The proxy X* is what the table holds in its place.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

Node = Hashable
"""A column's name, an indicator, a proxy or a latent variable."""


@dataclass(frozen=True, repr=False)
class Indicator:
    """R_X. It has a type of its own so that a column named "R_x" stays a different node."""

    variable: Node

    def __repr__(self) -> str:
        return f"R_{self.variable}"


@dataclass(frozen=True, repr=False)
class Proxy:
    """X*, which equals X where X is observed."""

    variable: Node

    def __repr__(self) -> str:
        return f"{self.variable}*"


def in_order(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Sort variables by name, and then indicators, so that the input's order cannot matter."""
    return tuple(sorted(nodes, key=lambda node: (isinstance(node, Indicator), str(node))))
