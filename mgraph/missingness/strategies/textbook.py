"""List-wise and test-wise deletion, with no guard or correction, as baselines to compare with."""

from dataclasses import dataclass

from mgraph._runtime.notes import Note
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask
from mgraph.missingness.strategies import deletion
from mgraph.missingness.strategies.protocol import Problem, Strategy, Tested
from mgraph.search import pc
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table


@dataclass(frozen=True)
class ListwiseDeletion(Strategy):
    name: str = "listwise"
    title: str = "list-wise deletion"
    only_deletes: bool = True

    def single_test(self, table: Table, test: BaseTest) -> Ask:
        return deletion.listwise(test.prepare(table), test)

    def remove_edges(self, problem: Problem, skeleton: Skeleton) -> Tested:
        table = problem.table
        ask = deletion.unless_determined(
            deletion.listwise(table, problem.test), problem.derivations
        )
        pc.remove_edges(skeleton, ask)
        text = f"List-wise deletion left {table.complete_rows} of {table.rows} rows."
        return Tested(ask, notes=[Note("listwise-rows", text, rows=int(table.complete_rows))])


@dataclass(frozen=True)
class TestwiseDeletion(Strategy):
    name: str = "testwise"
    title: str = "test-wise deletion"
    only_deletes: bool = True

    def single_test(self, table: Table, test: BaseTest) -> Ask:
        return deletion.testwise(test.prepare(table), test)

    def remove_edges(self, problem: Problem, skeleton: Skeleton) -> Tested:
        confirmation = problem.confirmation(skeleton)
        pc.remove_edges(skeleton, ask := confirmation or problem.testwise)
        return Tested(ask, confirmation, confirmation.unconfirmed if confirmation else None)
