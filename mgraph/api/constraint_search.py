"""PC and FCI under a strategy for missing values, from the tests to an oriented graph."""

import numpy as np
from numpy.typing import ArrayLike

from mgraph.graph.knowledge import Constraints
from mgraph.independence.questions import Ask
from mgraph.missingness.causes import Causes
from mgraph.missingness.strategies import deletion, mvpc
from mgraph.missingness.strategies.confirmation import Confirmation
from mgraph.missingness.strategies.correction import METHODS, Correction
from mgraph.missingness.strategies.lost_rows import LostRowsGuard
from mgraph.missingness.strategies.strategy import Strategy
from mgraph.search import pc
from mgraph.search.fci import Fci
from mgraph.search.meek import Pattern
from mgraph.search.outcome import Outcome
from mgraph.search.pag import Pag
from mgraph.search.skeleton import Skeleton
from mgraph.table.derived import Derivation
from mgraph.table.table import Table


def search_by_tests(
    search: str,
    strategy: Strategy,
    observed: Table,
    derivations: list[Derivation],
    causes: Causes,
    skeleton: Skeleton,
    constraints: Constraints,
    rule: str,
) -> Outcome:
    table, test = strategy.pooled(observed, causes, skeleton.pace)

    def guarded(ask: Ask) -> Ask:
        # The two plain deletions stay as the textbook has them, for those who compare.
        if strategy.name in ("listwise", "testwise") or not len(observed.incomplete):
            return ask
        return LostRowsGuard(ask, observed, table, test, causes.narrows, skeleton)

    delete = deletion.listwise if strategy.name == "listwise" else deletion.testwise
    plain = deletion.unless_determined(delete(table, test), derivations)
    confirmation = None
    if search == "fci" and strategy.name != "listwise" and len(table.incomplete):
        confirmation = Confirmation(plain, table, test, causes.mechanisms, skeleton)
    confirms_gaps = confirmation is not None and strategy.name == "testwise"
    ask = guarded(confirmation if confirmation and confirms_gaps else plain)
    pc.remove_edges(skeleton, ask)

    corrected = {}
    if strategy.name in METHODS and any(found.causes for found in causes.mechanisms.values()):
        correction = Correction(
            table, test, causes.mechanisms, strategy.name, mvpc.unrelated(skeleton)
        )
        ask = guarded(mvpc.corrected_where_it_matters(plain, correction, skeleton.alpha))
        # Through hidden causes, deletion can join columns that have no neighbour in common.
        suspects = (
            np.flatnonzero(skeleton.joined)
            if search == "fci"
            else mvpc.suspects(skeleton, causes.mechanisms)
        )
        before = skeleton.evidence.p[suspects]
        skeleton.search(ask, mvpc.STAGE, suspects, mvpc.MAX_SETS)
        removed = ~skeleton.joined[suspects]
        corrected = dict(zip(suspects[removed].tolist(), before[removed].tolist(), strict=True))

    graph: Pattern | Pag
    if search == "fci":
        confirm = confirmation.colliders if confirmation else None
        graph = Fci(skeleton, ask, constraints, rule, table.names, confirm).search()
    else:
        graph = pc.orient(skeleton, ask, constraints, rule, table.names)
    unconfirmed: ArrayLike = confirmation.unconfirmed() if confirmation and confirms_gaps else []
    return Outcome(
        graph, skeleton, np.flatnonzero(skeleton.undecided), np.flatnonzero(unconfirmed), corrected
    )
