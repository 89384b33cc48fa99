"""Choosing positions on a line by linear programming, as Gansner et al. (1993) do for graphs.

The layout uses it twice: to give each node a row, and to place the nodes within their rows.
Constraints keep nodes apart, and costs keep edges short and straight.
"""

from collections import defaultdict
from collections.abc import Hashable

from scipy import optimize, sparse


class LinearProgram:
    """Constraints and costs on positions, which are named by any hashable and never negative."""

    def __init__(self) -> None:
        self._index: dict[Hashable, int] = defaultdict(lambda: len(self._index))
        self._costs: dict[int, float] = defaultdict(float)
        self._terms: list[tuple[float, int, int]] = []
        self._limits: list[float] = []

    def keep_apart(self, first: Hashable, second: Hashable, gap: float) -> None:
        """Require `second` to be at least `gap` beyond `first`."""
        self._at_most({first: 1, second: -1}, -gap)

    def penalise_span(self, first: Hashable, second: Hashable, cost: float) -> None:
        """Add `cost` for each unit of second − first."""
        self._costs[self._index[first]] -= cost
        self._costs[self._index[second]] += cost

    def penalise_offset(
        self, a: Hashable, b: Hashable, offset: float, cost: float, free: float = 0
    ) -> None:
        """Add `cost` for each unit by which b − a is further than `free` from `offset`."""
        excess = object()
        self._costs[self._index[excess]] = cost
        self._at_most({b: 1, a: -1, excess: -1}, free + offset)
        self._at_most({a: 1, b: -1, excess: -1}, free - offset)

    def _at_most(self, weights: dict[Hashable, float], limit: float) -> None:
        row = len(self._limits)
        self._terms += [(weight, row, self._index[name]) for name, weight in weights.items()]
        self._limits.append(limit)

    def solve(self) -> dict[Hashable, float]:
        weights, rows, columns = zip(*self._terms, strict=True)
        costs = [self._costs[column] for column in range(len(self._index))]
        matrix = sparse.csr_array((weights, (rows, columns)), (len(self._limits), len(costs)))
        # The simplex method ends on a vertex, where whole gaps give whole positions.
        found = optimize.linprog(costs, matrix, self._limits, method="highs-ds")
        return dict(zip(self._index, found.x.tolist(), strict=True))
