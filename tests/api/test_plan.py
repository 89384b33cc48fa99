"""The plan, the protocols that it joins, and the deadline and notes of a run."""

import dataclasses
import pickle

import pytest
from helpers import hide, linear

import mgraph
from mgraph._runtime.deadline import deadline, in_time
from mgraph.independence.registry import AUTO
from mgraph.missingness.strategies import protocol
from mgraph.missingness.strategies.registry import STRATEGIES
from mgraph.report.methods import methods_paragraph
from mgraph.search import pc


@pytest.fixture
def data(rng):
    table = linear(rng, 500, a={}, b={"a": 1}, c={"b": 1})
    return table.assign(c=hide(rng, table["c"], table["a"] < -1))


def test_the_default_m_counts_as_given_when_it_is_named(data):
    assert mgraph.discover(data, search="pc").options["missing"] == "mvpc"
    assert mgraph.discover(data, search="pc", m=20).options["missing"] == "impute"
    with pytest.raises(mgraph.MGraphError, match="need missing='impute'"):
        mgraph.discover(data, missing="drw", m=20)


def test_a_strategy_needs_only_a_class_and_a_registration(data, monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Own(protocol.Strategy):
        name: str = "own"
        title: str = "a way of our own"

        def single_test(self, table, test):
            return STRATEGIES["testwise"].single_test(table, test)

        def remove_edges(self, problem, skeleton):
            pc.remove_edges(skeleton, problem.testwise)
            return protocol.Tested(problem.testwise)

    monkeypatch.setitem(STRATEGIES, "own", Own())
    result = mgraph.discover(data, missing="own")
    assert result.graph == mgraph.discover(data, missing="testwise").graph
    assert "PC with a way of our own" in result.summary()
    assert "a way of our own" in methods_paragraph(result)
    assert mgraph.ci_test(data, "a", "c", missing="own") == mgraph.ci_test(data, "a", "c")


def test_a_test_object_keeps_its_optional_members(data):
    class Own:
        name, kinds, takes_weights, max_rows = "own", AUTO.kinds, True, 400
        answer = AUTO.answer

        def with_seed(self, seed):
            self.name = f"own {seed}"
            return self

    assert mgraph.discover(data[:400], test=Own(), seed=3).options["test"] == "own 3"
    with pytest.raises(mgraph.MGraphError, match="more than 400 rows"):
        mgraph.discover(data, test=Own())


def test_a_stage_that_runs_out_of_time_marks_the_run_but_does_not_end_it():
    with deadline(1000) as overall:
        with deadline(-1):
            assert mgraph.should_hurry()
            assert list(in_time("ab")) == ["a", "b"]
        assert not mgraph.should_hurry()
    assert overall.was_hit
    assert not mgraph.should_hurry()


def test_the_summary_lists_warnings_and_only_counts_the_rest(data):
    result = dataclasses.replace(mgraph.discover(data, max_depth=0), conflicts=["an arrow lost"])
    (warning,) = result.warnings
    brief, whole = result.summary(), result.summary(details=True)
    assert warning.code == "depth-limit"
    assert brief.index("Edges") < brief.index(warning) < brief.index("1 orientation conflict")
    for line in [*result.conflicts, *(note for note in result.notes if note != warning)]:
        assert line in whole
        assert line not in brief


def test_notes_keep_their_fields_in_a_file_and_between_processes(data, tmp_path):
    result = mgraph.discover(data, max_depth=0, imputer="em", m=2)
    result.save(tmp_path / "result.json")
    assert {"imputer", "imputer-assumptions", "depth-limit"} <= {n.code for n in result.notes}
    for again in mgraph.load(tmp_path / "result.json"), pickle.loads(pickle.dumps(result)):
        assert [(n, vars(n)) for n in again.notes] == [(n, vars(n)) for n in result.notes]
