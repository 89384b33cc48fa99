"""`check_test` passes every built-in test, and names the flaw of each broken one."""

import numpy as np
import pytest
from scipy import stats

import mgraph
from mgraph.independence.registry import BUILT_IN


def partial_correlation(x, y, given):
    design = np.column_stack([np.ones(len(x)), given])
    both = np.column_stack([x, y])
    r = np.corrcoef((both - design @ np.linalg.lstsq(design, both)[0]).T)[0, 1]
    return 2 * stats.norm.sf(abs(r) * np.sqrt(len(x)))


def weighted_correlation(x, y, weights, size):
    covariance = np.cov(x, y, aweights=weights)
    return 2 * stats.norm.sf(abs(covariance[0, 1]) * np.sqrt(size / covariance.diagonal().prod()))


def ignores_weights(x, y, given, weights=None):
    return partial_correlation(x, y, given)


def counts_weights_as_rows(x, y, given, weights=None):
    if weights is None:
        return partial_correlation(x, y, given)
    return weighted_correlation(x, y, weights, len(x))


def one_sided(x, y, given):
    """Valid, but it compares x with y in their first row, so swapping them changes it."""
    p = partial_correlation(x, y, given)
    return p if p < 0.05 or x[0] > y[0] else 1.05 - p


def uses_half_the_rows(x, y, given):
    return partial_correlation(x[:120], y[:120], given[:120])


def rounds_its_input(x, y, given):
    return partial_correlation(x.round(1) + 1e-9 * y**2, y.round(1) + 1e-9 * x**2, given)


class Wrapper:
    """Fisher's z, with one thing changed by a subclass."""

    name, kinds, takes_weights = "wrapper", frozenset({"continuous"}), False

    def answer(self, table, questions, samples):
        return BUILT_IN["fisherz"].answer(table, questions, samples)


class ReturnsPValues(Wrapper):
    def answer(self, *arguments):
        return super().answer(*arguments)["p"]


class AnswersOutOfOrder(Wrapper):
    def answer(self, *arguments):
        return np.roll(super().answer(*arguments), 1)


class ChoosesItsOwnRows(Wrapper):
    def answer(self, table, questions, samples):
        return super().answer(table, questions, samples.unweighted(questions))


class CallsUntestableIndependent(Wrapper):
    def answer(self, *arguments):
        answers = super().answer(*arguments)
        answers["p"] = np.nan_to_num(answers["p"], nan=1)
        return answers


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_tests_pass(name):
    passed = mgraph.check_test(name)
    assert "admits_what_is_untestable" in passed
    assert ("weights_undo_selection" in passed) == BUILT_IN[name].takes_weights


def test_a_right_function_and_a_right_object_pass():
    assert mgraph.check_test(partial_correlation) == mgraph.check_test(Wrapper)


@pytest.mark.parametrize(
    ("test", "check"),
    [
        (ReturnsPValues, "answers_each_question"),
        (AnswersOutOfOrder, "answers_each_question"),
        (lambda x, y, given: 1 / 0, "answers_each_question"),
        (lambda x, y, given: partial_correlation(x, y, given) / 5, "holds_its_level"),
        (lambda x, y, given: 1.0, "has_power"),
        (lambda x, y, given: stats.pearsonr(x, y), "conditions_on_a_common_cause"),
        (
            lambda x, y, given: 1.0 if given.size else partial_correlation(x, y, given),
            "conditions_on_a_common_effect",
        ),
        (one_sided, "is_symmetric"),
        (uses_half_the_rows, "ignores_the_order_of_rows"),
        (rounds_its_input, "ignores_units"),
        (ChoosesItsOwnRows, "leaves_out_incomplete_rows"),
        (CallsUntestableIndependent, "admits_what_is_untestable"),
        (ignores_weights, "weights_undo_selection"),
        (counts_weights_as_rows, "weights_add_no_evidence"),
    ],
)
def test_a_broken_test_fails_the_check_for_its_flaw(test, check):
    with pytest.raises(mgraph.MGraphError, match=f"fails {check}: "):
        mgraph.check_test(test)
