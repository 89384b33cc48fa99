"""The built-in tests, pooled over imputations (Witte, Foraita and Didelez, 2022).

Each test is pooled, not each graph: Fisher's z by Rubin's rules, and the others by D4.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mgraph._runtime.errors import MGraphError
from mgraph.independence.contingency import ContingencyTest
from mgraph.independence.gaussian import GaussianTest, excess
from mgraph.independence.moments import CHUNK_CELLS, features_of, moments_of
from mgraph.independence.questions import CITest, Samples, untestable
from mgraph.independence.registry import AutoTest
from mgraph.missingness.strategies.imputed import MOST_GAIN, Imputed
from mgraph.stats.rows import fingerprints
from mgraph.stats.rubin import Pooled, d4, rubin
from mgraph.table.table import Table


def is_poolable(test: CITest) -> bool:
    return isinstance(test, AutoTest | GaussianTest | ContingencyTest)


def check_poolable(test: CITest) -> None:
    if not is_poolable(test):
        raise MGraphError(
            f"The test {test.name!r} gives only p-values, which cannot be pooled over imputations. "
            "Use a strategy that does not impute, or the test 'auto'."
        )


@dataclass(frozen=True)
class PooledTest:
    """A test to be asked about `imputed.table`."""

    test: CITest
    imputed: Imputed
    takes_weights = False

    @property
    def name(self) -> str:
        return self.test.name

    @property
    def kinds(self) -> frozenset[str]:
        return self.test.kinds

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        x, y, given = questions[:, :1], questions[:, 1:2], questions[:, 2:]
        seen = self.imputed.seen_together
        fair = self.imputed.judgeable[x, y][:, 0]
        fair &= (seen[x, given] & seen[y, given] | (given < 0)).all(axis=1)
        routes = [(fair, self.test)]
        if isinstance(self.test, AutoTest):
            routes = self.test.route(table, questions, samples)
        answers = untestable(len(questions))
        for routed, test in routes:
            if len(chosen := np.flatnonzero(routed & fair)):
                if isinstance(test, ContingencyTest):
                    answers[chosen] = self._from_counts(test, questions[chosen], samples[chosen])
                elif isinstance(test, GaussianTest):
                    answers[chosen] = self._from_moments(test, questions[chosen], samples[chosen])
        answers["rows"] = self.imputed.overlap[x, y][:, 0]
        return answers

    def _from_counts(
        self, test: ContingencyTest, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        table, codes, m = self.imputed.table, self.imputed.codes, self.imputed.m
        each = [test.count(table, codes[k : k + 1], questions, samples) for k in range(m)]
        stacked = test.count(table, codes, questions, samples)
        degrees = np.mean([counts.degrees for counts in each], axis=0)
        degrees[degrees < 1] = np.nan
        pooled = d4(np.array([counts.statistic for counts in each]), stacked.statistic / m, degrees)
        return self._judge(questions, pooled, degrees, stacked.rows, stacked.sign)

    def _from_moments(
        self, test: GaussianTest, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        table = self.imputed.table
        features = features_of(table, questions, first=2)
        order = np.argsort(fingerprints(table.mask_bits, samples.masks(table), samples.factors))
        answers = untestable(len(questions))
        for part in np.array_split(
            order, 1 + features.size * features.shape[1] // (32 * CHUNK_CELLS)
        ):
            owners, asked = table.feature_owner[features[part]], questions[part]
            each, total, means = [], 0.0, []
            for completed in self.imputed.tables():
                covariance, mean, rows, _ = moments_of(completed, features[part], samples[part])
                each.append(test.judge(covariance, owners, asked, rows, rows)[0]["statistic"])
                total += covariance
                means.append(mean)
            shifts = (means - np.mean(means, axis=0)).transpose(1, 0, 2)
            together = (total + shifts.mT @ shifts) / len(each)
            stacked, degrees = test.judge(together, owners, asked, rows, rows)
            answers[part] = self._pool_statistics(asked, np.array(each), stacked, degrees)
        return answers

    def _pool_statistics(
        self, questions: np.ndarray, each: np.ndarray, stacked: np.ndarray, degrees: np.ndarray
    ) -> np.ndarray:
        untested = np.isnan(each).any(axis=0) | np.isnan(stacked["statistic"])
        rows, by_z = np.where(untested, np.nan, stacked["rows"]), degrees == 0
        each, degrees = np.where(untested, np.nan, each), np.maximum(degrees, 1)
        z = rubin(each, np.ones(len(rows)))
        ratio = d4(np.abs(each), np.abs(stacked["statistic"]), degrees)
        # The square of a t statistic is an F statistic, so one formula judges both.
        pooled = Pooled(*np.where(by_z, z._replace(estimate=z.estimate**2), ratio))
        sign = np.where(by_z, np.nan_to_num(np.sign(z.estimate)), stacked["sign"])
        answers = self._judge(questions, pooled, degrees, rows, sign)
        answers["statistic"] = np.where(
            by_z, sign * np.sqrt(answers["statistic"]), answers["statistic"]
        )
        return answers

    def _judge(
        self,
        questions: np.ndarray,
        pooled: Pooled,
        degrees: np.ndarray,
        rows: np.ndarray,
        sign: np.ndarray,
    ) -> np.ndarray:
        most = MOST_GAIN * self.imputed.overlap[questions[:, 0], questions[:, 1]]
        inflation = np.maximum(1 + pooled.increase, rows / most)
        answers = untestable(len(questions))
        answers["statistic"] = np.maximum(pooled.estimate, 0) / inflation
        answers["p"] = special.fdtrc(degrees, pooled.degrees, answers["statistic"] / degrees)
        answers["size"] = np.nan_to_num(rows / inflation)
        answers["effect"] = np.nan_to_num(excess(answers["statistic"], degrees, rows / inflation))
        answers["sign"] = sign
        return answers
