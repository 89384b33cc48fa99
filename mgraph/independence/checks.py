"""`check_test`: the conformance suite for tests of independence, as small named checks.

The checks simulate many small samples of x, y and z from a known model. The samples stand side by
side in one table, so that the test is asked about all of them in one batch, as a search would ask.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mgraph._runtime.conformance import run_checks
from mgraph._runtime.deferred import stats
from mgraph._runtime.errors import MGraphError
from mgraph._runtime.threads import threads
from mgraph.independence.protocol import BaseTest, CITest
from mgraph.independence.questions import ANSWER, Samples, padded
from mgraph.independence.registry import get_test
from mgraph.table.column import KINDS, Column
from mgraph.table.table import Table

ROWS = 200
LEVEL = 0.05
FALSE_ALARM = 1e-4
"""The chance that a test with the right level rejects too often in one set of samples."""
SAME_P = 0.05
"""Equal questions may differ by this much on average, since a test may draw random numbers."""


def check_test(test: Any) -> list[str]:
    """Check that a test of independence is valid, and that it keeps the `CITest` contract.

    Parameters
    ----------
    test : str, callable or CITest
        Anything that `discover` takes as its `test`.

    Returns
    -------
    list of str
        The names of the checks, which depend on what the test declares. All have passed.

    Raises
    ------
    MGraphError
        At the first check that fails. The message names the test and the check.

    Examples
    --------
    >>> mgraph.check_test("fisherz")
    ['answers_each_question', 'holds_its_level', 'has_power', ...]
    """
    test = get_test(test)
    checks = {
        answers_each_question: True,
        holds_its_level: True,
        has_power: True,
        conditions_on_a_common_cause: True,
        conditions_on_a_common_effect: True,
        is_symmetric: True,
        ignores_the_order_of_rows: True,
        ignores_units: "continuous" in test.kinds,
        leaves_out_incomplete_rows: True,
        admits_what_is_untestable: True,
        weights_undo_selection: test.takes_weights,
        weights_add_no_evidence: test.takes_weights,
    }
    with threads(1):
        return run_checks(test.name, test, checks)


def answers_each_question(test: CITest) -> None:
    """A batch may mix conditioning sets of any size, and gives what each question gives alone."""
    rows = [[0, 1], [1, 2, 0], [2, 0]]
    for kind, (x, y, z) in _noise(test, samples=1):
        table = _table(kind, _as_kind(kind, np.array([x, x + y, z])))
        together = _answer(test, table, padded(rows))["p"]
        alone = [_answer(test, table, padded([row]))["p"][0] for row in rows]
        _expect_same(kind, together, np.array(alone), "a question is asked alone")


def holds_its_level(test: CITest) -> None:
    for kind, (x, y, _) in _noise(test, samples=200):
        _expect_level(kind, _p_values(test, kind, _as_kind(kind, np.array([x, y]))))


def has_power(test: CITest) -> None:
    for kind, (x, y, _) in _noise(test, samples=10):
        _expect_power(kind, _p_values(test, kind, _as_kind(kind, np.array([x, x + y]))))


def conditions_on_a_common_cause(test: CITest) -> None:
    """In x <-- z --> y, the ends are independent given z."""
    for kind, (x, y, z) in _noise(test, samples=30):
        z = _as_kind(kind, z)
        _expect_level(kind, _p_values(test, kind, [*_as_kind(kind, np.array([x, y]) + z), z]))


def conditions_on_a_common_effect(test: CITest) -> None:
    """In x --> z <-- y, the ends are dependent given z."""
    for kind, (x, y, z) in _noise(test, samples=10):
        x, y = _as_kind(kind, np.array([x, y]))
        _expect_power(kind, _p_values(test, kind, [x, y, _as_kind(kind, x + y + z / 2)]))


def is_symmetric(test: CITest) -> None:
    for kind, columns, p in _baseline(test):
        swapped = _answer(test, _table(kind, columns), _questions(columns).take([1, 0, 2], axis=1))
        _expect_same(kind, p, swapped["p"], "x and y change places")


def ignores_the_order_of_rows(test: CITest) -> None:
    for kind, columns, p in _baseline(test):
        shuffled = columns[..., np.random.default_rng(1).permutation(ROWS)]
        _expect_same(kind, p, _p_values(test, kind, shuffled), "the rows are shuffled")


def ignores_units(test: CITest) -> None:
    kind, (x, y, z), p = next(_baseline(test))
    rescaled = _p_values(test, kind, [1000 * x + 5000, y / 1000, 50 * z - 300])
    _expect_same(kind, p, rescaled, "the columns are given other units")


def leaves_out_incomplete_rows(test: CITest) -> None:
    """Rows that lack a needed column do not count, even if it is none of x, y and given."""
    for kind, (x, y, z) in _noise(test, samples=30):
        columns = _as_kind(kind, np.array([x, np.where(np.arange(ROWS) < 80, x, y), z]))
        columns[2, :, :80] = columns[0, :, 80:90] = columns[1, :, 90:100] = np.nan
        needed = _questions(columns)
        answers = _answer(test, _table(kind, columns), needed[:, :2].copy(), needed)
        if (rows := answers["rows"][0]) != ROWS - 100:
            raise MGraphError(f"It reports {rows:g} rows, where {ROWS - 100} are complete.")
        _expect_level(kind, answers["p"])


def admits_what_is_untestable(test: CITest) -> None:
    """A p-value for a question that no data bear on would remove an edge without evidence."""
    for kind, noise in _noise(test, samples=1):
        x, y, _ = _as_kind(kind, noise)
        cases = {
            "x is constant in the rows that hold y": [x, np.where(x == x.max(), y, np.nan)],
            "no row holds both x and y": np.where(np.arange(ROWS) % 2 == [[[0]], [[1]]], x, np.nan),
        }
        for case, columns in cases.items():
            if not np.isnan(p := _p_values(test, kind, columns)[0]):
                raise MGraphError(f"It gives p = {p:.3g} where {case}. That should be NaN.")


def weights_undo_selection(test: CITest) -> None:
    """Rows in which x and y agree in sign are kept three times as often, and weigh a third."""
    for kind, (x, y, chance) in _noise(test, samples=30):
        agrees = chance < stats.norm.ppf(0.75)
        columns = _as_kind(kind, np.array([x, np.copysign(y, np.where(agrees, x, -x))]))
        _expect_level(kind, _p_values(test, kind, columns, np.where(agrees, 1 / 3, 1)))


def weights_add_no_evidence(test: CITest) -> None:
    """Unequal weights make a sample worth fewer rows, and the p-value must allow for that."""
    for kind, (x, y, chance) in _noise(test, samples=100):
        columns = _as_kind(kind, np.array([x, y]))
        _expect_level(kind, _p_values(test, kind, columns, np.where(chance > 0.7, 20.0, 1.0)))


def _noise(test: CITest, samples: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each kind that the test takes, with normal noise for three columns, by samples and rows."""
    rng = np.random.default_rng(0)
    return ((kind, rng.normal(size=(3, samples, ROWS))) for kind in KINDS if kind in test.kinds)


def _as_kind(kind: str, latent: np.ndarray) -> np.ndarray:
    """Cut numbers into levels. The cuts are symmetric, which keeps each regression linear."""
    if kind == "continuous":
        return latent
    return np.sign(latent) * (kind == "binary" or np.abs(latent) > 0.5)


def _baseline(test: CITest) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each kind, with independent columns and their p-values, to compare a variation with."""
    for kind, noise in _noise(test, samples=5):
        columns = _as_kind(kind, noise)
        yield kind, columns, _p_values(test, kind, columns)


def _table(kind: str, columns: Any) -> Table:
    cells = np.array(columns, float).reshape(-1, ROWS)
    return Table([Column(f"column {j}", kind, values) for j, values in enumerate(cells)])


def _questions(columns: Any) -> np.ndarray:
    """One question for each sample: x and y, given z if there is a third column."""
    count, samples, _ = np.shape(columns)
    return np.arange(count * samples, dtype=np.int32).reshape(count, samples).T.copy()


def _p_values(
    test: CITest, kind: str, columns: Any, weights: np.ndarray | None = None
) -> np.ndarray:
    return _answer(test, _table(kind, columns), _questions(columns), weights=weights)["p"]


def _answer(
    test: CITest,
    table: Table,
    questions: np.ndarray,
    needed: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    samples = Samples.unweighted(questions if needed is None else needed)
    if weights is not None:
        own = np.arange(len(questions), dtype=np.int32)[:, None]
        samples = Samples(questions, own, weights.astype(np.float32))
    if isinstance(test, BaseTest):
        table = test.prepare(table)
    answers = test.answer(table, questions, samples)
    if getattr(answers, "dtype", None) != ANSWER or answers.shape != (len(questions),):
        raise MGraphError("`answer` must fill in and return `mgraph.untestable(len(questions))`.")
    if ((answers["p"] < 0) | (answers["p"] > 1)).any():
        raise MGraphError("It gives a p-value that is not between 0 and 1.")
    return answers


def _expect_level(kind: str, p: np.ndarray) -> None:
    if np.isnan(p).mean() > 0.5:
        raise MGraphError(f"It calls ordinary {kind} columns untestable.")
    if (rejected := np.sum(p < LEVEL)) > stats.binom.isf(FALSE_ALARM, len(p), LEVEL):
        raise MGraphError(
            f"It rejects {rejected} of {len(p)} true independences between {kind} columns, at "
            f"level {LEVEL}."
        )


def _expect_power(kind: str, p: np.ndarray) -> None:
    if (found := np.sum(p < LEVEL)) < 0.8 * len(p):
        raise MGraphError(f"It finds {found} of {len(p)} strong dependences of {kind} columns.")


def _expect_same(kind: str, before: np.ndarray, after: np.ndarray, change: str) -> None:
    if not (moved := np.abs(before - after).mean()) <= SAME_P:
        raise MGraphError(f"Its p-values for {kind} columns move by {moved:.2f} when {change}.")
