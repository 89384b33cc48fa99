"""PC (Spirtes, Glymour and Scheines, 2000): a skeleton, its colliders, and what they force."""

from collections.abc import Sequence

import numpy as np

from mgraph.graph.graph import Node
from mgraph.graph.knowledge import Constraints
from mgraph.independence.questions import Ask
from mgraph.search.colliders import judge_triples
from mgraph.search.meek import Pattern
from mgraph.search.orientation import KNOWN
from mgraph.search.skeleton import Skeleton


def complete_skeleton(
    constraints: Constraints, alpha: float, batch: int, max_depth: int | None
) -> Skeleton:
    """Where PC starts: every edge that the knowledge allows."""
    size = len(constraints.required)
    pairs = np.stack(np.triu_indices(size, 1), axis=1, dtype=np.int32)
    return Skeleton(
        pairs,
        ~constraints.ruled_out & ~np.eye(size, dtype=bool),
        alpha,
        batch,
        required=constraints.required | constraints.required.T,
        # A column later than both cannot be a parent of either, so it is never needed.
        barred=constraints.later,
        max_depth=max_depth,
    )


def remove_edges(skeleton: Skeleton, ask: Ask) -> None:
    """Run PC's adjacency search over every pair that the knowledge allows."""
    skeleton.search(ask, "skeleton", np.flatnonzero(skeleton.offered))


def known_pattern(
    names: Sequence[Node], edges: np.ndarray, constraints: Constraints, strength: np.ndarray
) -> Pattern:
    """These edges, with the arrows that the knowledge gives them."""
    both_ways = np.concatenate([edges, edges[:, ::-1]])
    forbidden = [(a, b) for a, b in both_ways[constraints.forbidden[tuple(both_ways.T)]].tolist()]
    pattern = Pattern(names, edges.tolist(), forbidden, strength)
    for cause, effect in np.argwhere(constraints.required).tolist():
        pattern.orient([cause], effect, KNOWN, "required")
    # Tiers first: unlike single forbidden arrows, they can never force a cycle.
    forbidden.sort(key=lambda arrow: (not constraints.later[arrow], -strength[arrow], arrow))
    for effect, cause in forbidden:
        pattern.orient([cause], effect, KNOWN, "its reverse is forbidden")
    return pattern


def orient(
    skeleton: Skeleton, ask: Ask, constraints: Constraints, rule: str, names: Sequence[Node]
) -> Pattern:
    """Orient the skeleton by the knowledge, then by its colliders, then by Meek's rules."""
    edges = skeleton.evidence.pairs[skeleton.joined]
    pattern = known_pattern(names, edges, constraints, skeleton.strength)
    judge_triples(skeleton, ask, rule).apply_to(pattern)
    pattern.apply_meek_rules()
    return pattern
