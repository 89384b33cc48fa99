"""The rules of orientation, each as the sentence that explains a mark."""

from collections.abc import Sequence

from mgraph._runtime.errors import Name

_THROUGH = (
    "{c} points at {a} and has no edge with {b}. An arrowhead from {b} would make {a} a collider "
    "between them, which it is not"
)
#: The mark is at b, on the edge from a, and c and d are the other columns that the rule used.
_BECAUSE = {
    "a derived column": "{b} is computed from {a}",
    "exogenous": "the knowledge says that {b} is exogenous",
    "Meek's rule 1": _THROUGH,
    "Meek's rule 2": "{a} leads to {b} through {c}, so the reverse would close a cycle",
    "Meek's rule 3": (
        "{c} and {d} both point at {b}, so the reverse would make {a} a collider between them, "
        "which it is not"
    ),
    "Meek's rule 4": (
        "{d} leads to {b} through {c}, so the reverse would make {a} a collider between {d} and "
        "{b}, which it is not"
    ),
    "FCI's rule 1": _THROUGH,
    "FCI's rule 2": "the marks on the path from {a} through {c} show that {b} is no cause of {a}",
    "FCI's rule 3": "{a} causes one of two columns that point at {b}, so {b} is no cause of {a}",
    "FCI's rule 4": (
        "a path of colliders leads to this edge, and the set that separates the ends of that path "
        "shows whether the last step is a collider too"
    ),
    "FCI's rule 5": "the edge lies on a cycle around which any arrowhead would run all the way",
    "FCI's rule 6": "{b} has an edge that only selection into the sample explains",
    "FCI's rule 7": "{b} is no collider, and follows an edge that has a tail at its far end",
    "FCI's rule 8": "{b} leads to {a} through another column",
    "FCI's rule 9": "an arrowhead at {b} would force another path to lead from {b} to {a}",
    "FCI's rule 10": "one of two paths from {b} must lead to a cause of {a}",
}


def by_rule(rule: str, what: str, far: Name, near: Name, by: Sequence[Name], is_tail: bool) -> str:
    """Explain the mark at `near`, which the sentence calls `what`."""
    if rule not in _BECAUSE:
        return f"{what} was set by the search, which kept no reason for it."
    if rule == "FCI's rule 1":  # It sets both ends at once.
        what, far, near = "The arrow", *((near, far) if is_tail else (far, near))
    c, d, *_ = (*by, "another column", "another column")
    source = f" ({rule})" if "rule" in rule else ""
    return f"{what} follows because {_BECAUSE[rule].format(a=far, b=near, c=c, d=d)}{source}."
