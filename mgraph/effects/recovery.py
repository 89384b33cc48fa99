"""Whether the incomplete table determines an effect, by the m-graph.

Standardisation needs two laws: that of the outcome given the exposure and the adjustment set, and
that of the set. It does not need the law of the exposure.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph.graph.graph import Node
from mgraph.graph.missingness_graph import MGraph


class Recovery(NamedTuple):
    #: If the exposure's own law is lost, its imputations are wrong, and no fit may use them.
    trusts_imputed_exposure: bool
    notes: list[Note]


def self_masking(graph: MGraph) -> set[Node]:
    """The columns that cause their own missingness."""
    return {name for name, causes in graph.missingness.items() if name in causes}


def check_recovery(graph: MGraph, x: Name, y: Name, adjustment: Sequence[Any]) -> Recovery:
    """Refuse an effect that is proved unrecoverable, and warn where that is unknown."""
    joint = graph.recoverability([x, y, *adjustment])
    if joint.answer == "yes":
        return Recovery(True, [])
    needed = [graph.recoverability(y, given=[x, *adjustment])]
    needed += [graph.recoverability(list(adjustment))] if adjustment else []
    for verdict in needed:
        if verdict.answer == "no":
            raise MGraphError(
                f"The effect of {x} on {y} cannot be recovered from the incomplete table. It needs "
                f"{verdict.query}, which is lost because of {verdict.path}. A sensitivity analysis "
                "can show how much that matters."
            )
    if doubts := [verdict for verdict in (*needed, joint) if verdict.answer == "unknown"]:
        doubt = doubts[0]
        text = (
            f"It is unknown whether the incomplete table determines {doubt.query}: {doubt.reason}. "
            "The estimate rests on the imputer's model, so try a sensitivity analysis."
        )
        note = Note("recovery-unknown", text, [x, y, *adjustment], "warning")
        return Recovery(joint.answer != "no", [note])
    text = (
        f"Because of {joint.path}, {x} cannot be imputed, so the outcome's model was fitted to the "
        f"rows that hold it. Imputations of other columns may still be biased by {x}."
    )
    return Recovery(False, [Note("exposure-not-imputed", text, [x], "warning")])
