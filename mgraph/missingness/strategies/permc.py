"""PermC for continuous columns, in closed form.

PermC regresses the tested columns V on the causes W, and adds the residuals to the fit at values
of W drawn from all rows. Averaged over the draws, that virtual sample has the covariance

    Cov(residuals) + Bᵀ Cov(W) B,

so no draw is needed. It is worth fewer rows than it has, because B and Cov(W) are estimates too.
"""

import numpy as np

from mgraph.independence.design_effects import design_effects
from mgraph.independence.gaussian import GaussianTest
from mgraph.independence.moments import moments_of
from mgraph.independence.questions import Samples
from mgraph.missingness.strategies.deletion import testwise
from mgraph.stats.linearisation import tail
from mgraph.table.column import Basis, Column
from mgraph.table.table import Table

MISFIT = 1e-3
"""The level at which a curve in the regression of V on W sends `mvpc` to DRW."""
MIN_SPARE_ROWS = 10


def permuted_answers(
    table: Table, test: GaussianTest, questions: np.ndarray, causes: Samples
) -> np.ndarray:
    """`causes` holds each question's W, and the weights that recover the law of W."""
    tested = np.roll(questions, -2, axis=1)
    columns = np.concatenate([tested, causes.needed], axis=1)
    lines = np.append(table.feature_starts[:-1], np.int32(0))
    split = tested.shape[1]
    complete = moments_of(table, lines[columns], Samples.unweighted(columns))
    law = moments_of(table, lines[causes.needed], causes)

    of_tested, of_causes = complete.covariance[:, :split, :split], complete.covariance[:, split:]
    precision = _inverse(of_causes[:, :, split:])
    slopes = precision @ of_causes[:, :, :split]
    spare = complete.rows - (causes.needed >= 0).sum(axis=1)
    residual = of_tested - of_causes[:, :, :split].mT @ slopes
    residual *= (complete.rows / np.maximum(spare, 1))[:, None, None]
    covariance = residual + slopes.mT @ law.covariance @ slopes

    # The delta method, for the correlation of x and y once both are freed of the given columns.
    freed = np.concatenate(
        [
            -_inverse(covariance[:, :-2, :-2]) @ covariance[:, :-2, -2:],
            np.broadcast_to(np.eye(2), (len(questions), 2, 2)),
        ],
        axis=1,
    )
    noise = freed.mT @ residual @ freed
    pull = law.covariance @ slopes @ freed
    explained = (slopes @ freed).mT @ pull
    leverage = pull.mT @ precision @ pull
    from_regression = _product(noise, noise) / 2 + _product(noise, leverage)
    from_law = _product(explained, explained) / 2
    # The sampling design is allowed for once, below, so its share of the law's size is put back.
    law_size = law.size * (table.design.kish if table.design else 1)
    variance = from_regression / np.maximum(spare, 1) + from_law / np.maximum(law_size, 1)
    whole = _product(noise + explained, noise + explained) / 2
    usable = (spare >= split + MIN_SPARE_ROWS) & (variance > 0)
    size = np.divide(whole, variance, out=np.zeros(len(questions)), where=usable)
    size = np.minimum(size, law.rows)
    if not table.design:
        return test.judge(covariance, tested, questions, complete.rows, size)[0]
    found = design_effects(table, questions, Samples.unweighted(columns))
    size *= found.size / np.maximum(complete.rows, 1)
    answers, degrees = test.judge(covariance, tested, questions, complete.rows, size)
    squared = np.where(degrees, answers["statistic"], answers["statistic"] ** 2)
    answers["p"] = tail(squared, found.slopes, found)
    return answers


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """Invert with a tiny ridge, so that collinear columns and padding do no harm."""
    diagonal = np.diagonal(covariance, axis1=1, axis2=2)
    ridge = np.where(diagonal > 0, 1e-12 * diagonal, 1)
    return np.linalg.inv(covariance + ridge[:, None] * np.eye(covariance.shape[1]))


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Var(u₀v₁ + u₁v₀) for independent normal pairs u and v with covariances `a` and `b`."""
    return a[:, 0, 0] * b[:, 1, 1] + a[:, 1, 1] * b[:, 0, 0] + 2 * a[:, 0, 1] * b[:, 0, 1]


class Linearity:
    """Whether a column is linear in a cause, given that cause and some others (Ramsey's RESET)."""

    def __init__(self, table: Table, test: GaussianTest, causes: list[int]) -> None:
        self._bends_at = {cause: len(table) + i for i, cause in enumerate(causes)}
        columns = [column.straightened() for column in table.sampled_columns]
        bends = [columns[cause].but(basis=Basis(2, Column.bends)) for cause in causes]
        self._ask = testwise(Table([*columns, *bends], table.sampled_design), test)

    def holds(self, questions: np.ndarray) -> np.ndarray:
        """For rows of (column, cause, given…), in which the cause is among the given."""
        questions = questions.copy()
        questions[:, 1] = [self._bends_at[cause] for cause in questions[:, 1]]
        return ~(self._ask(questions)["p"] < MISFIT)
