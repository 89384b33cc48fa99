"""Tests from moments: Fisher's z, and a likelihood-ratio test for mixed columns.

Both rest on Wilks' Λ, the share of y's variation given Z that is left once x is known too. For two
numbers it is 1 − r². The mixed test lets a nominal column stand as a block of dummies, and an
ordinal one as its scores: the degenerate Gaussian model of Andrews, Ramsey and Cooper (2019).
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from mgraph._runtime.kernels import kernel, leaf
from mgraph.independence.curves import best_of_views
from mgraph.independence.design_effects import linearised
from mgraph.independence.moments import CHUNK_CELLS, features_of, for_each_chunk, moments_of
from mgraph.independence.pooling import pooled_answers
from mgraph.independence.protocol import BaseTest, Imputations
from mgraph.independence.questions import ANSWER, Samples, excess, untestable
from mgraph.stats.cholesky import NO_COLUMN, SINGULAR, cholesky
from mgraph.stats.linearisation import Linearised, tail
from mgraph.stats.moments import Moments
from mgraph.stats.rows import fingerprints
from mgraph.stats.rubin import Pooled, d4, rubin
from mgraph.stats.sandwich import effective_sizes
from mgraph.table.table import Table


@dataclass(frozen=True)
class GaussianTest(BaseTest):
    name: str
    kinds: frozenset[str]
    #: Whether two single numbers are judged by Fisher's z rather than the likelihood ratio.
    uses_fisher_z: bool
    takes_weights = takes_clusters = can_pool = True

    @property
    def from_moments(self) -> "GaussianTest":
        return self

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        features = features_of(table, questions, first=2)
        answers = np.empty(len(questions), ANSWER)

        def judge(chunk: np.ndarray, moments: Moments) -> None:
            own, asked = features.take(chunk, axis=0), questions.take(chunk, axis=0)

            def view(chosen: np.ndarray | slice, owners: np.ndarray) -> np.ndarray:
                covariance, mean, rows, _ = of_chosen = Moments(*(part[chosen] for part in moments))
                size = rows
                if table.design:
                    sample = samples[chunk[chosen]]
                    found = linearised(table, asked[chosen], sample, own[chosen], owners, of_chosen)
                    return self._judge_by_design(of_chosen, owners, asked[chosen], found)
                if samples.is_weighted:
                    sample = samples[chunk[chosen]]
                    size = effective_sizes(
                        table.features, table.mask_bits, sample.masks(table), sample.weights,
                        sample.factors, own[chosen], owners, asked[chosen], covariance, mean,
                    )  # fmt: skip
                return self.judge(covariance, owners, asked[chosen], rows, size)[0]

            answers.put(chunk, best_of_views(table, own, asked, view))

        by_pairs = features.shape[1] == 2 and np.array_equal(samples.needed, questions)
        for_each_chunk(table, features, samples, judge, by_pairs and not samples.is_weighted)
        return answers

    def _judge_by_design(
        self, moments: Moments, owners: np.ndarray, questions: np.ndarray, found: Linearised
    ) -> np.ndarray:
        """Wald's t for one slope of y on x, and Rao and Scott's F for several."""
        answers, degrees = self.judge(
            moments.covariance, owners, questions, moments.rows, found.size
        )
        ratio = np.where(np.isnan(answers["statistic"]), np.nan, found.ratio)
        answers["p"] = tail(ratio, found.slopes, found)
        answers["statistic"] = np.where(degrees, ratio * degrees, answers["sign"] * np.sqrt(ratio))
        return answers

    def answer_pooled(
        self, imputed: Imputations, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        """Pool Fisher's z by Rubin's rules, and a likelihood ratio by D4."""
        table = imputed.table
        features = features_of(table, questions, first=2)
        order = np.argsort(fingerprints(table.mask_bits, samples.masks(table), samples.factors))
        answers = untestable(len(questions))
        parts = 1 + imputed.m * features.size * features.shape[1] // (64 * CHUNK_CELLS)
        for part in np.array_split(order, parts):
            each = [moments_of(one, features[part], samples[part]) for one in imputed.tables()]
            view = partial(
                self._judge_pooled, imputed, each, questions[part], samples[part], features[part]
            )
            answers[part] = best_of_views(table, features[part], questions[part], view)
        return answers

    def _judge_pooled(
        self,
        imputed: Imputations,
        each: list[Moments],
        questions: np.ndarray,
        samples: Samples,
        features: np.ndarray,
        chosen: np.ndarray | slice,
        owners: np.ndarray,
    ) -> np.ndarray:
        """Answer the chosen questions from each imputation's moments."""
        asked, rows = questions[chosen], each[0].rows[chosen]
        statistics, total, size, found = [], 0.0, rows, None
        if imputed.table.design:  # The table holds the last imputation, which speaks for them all.
            last = Moments(*(part[chosen] for part in each[-1]))
            found = linearised(
                imputed.table, asked, samples[chosen], features[chosen], owners, last
            )
            size = found.size
        for moments in each:
            covariance = moments.covariance[chosen]
            statistics.append(self.judge(covariance, owners, asked, rows, size)[0]["statistic"])
            total += covariance
        means = np.array([moments.mean[chosen] for moments in each])
        shifts = (means - means.mean(axis=0)).transpose(1, 0, 2)
        together = (total + shifts.mT @ shifts) / len(each)
        stacked, degrees = self.judge(together, owners, asked, rows, size)
        return _pool(np.array(statistics), stacked, degrees, imputed.most_rows(asked), found)

    def judge(
        self,
        covariance: np.ndarray,
        owners: np.ndarray,
        questions: np.ndarray,
        rows: np.ndarray,
        size: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """From covariances of features in the order given, x, y. `owners` are their columns.

        Beside the answers come their degrees of freedom, which are 0 where the statistic is a z.
        """
        answers, degrees = np.empty(len(rows), ANSWER), np.empty(len(rows))
        _judge(covariance, owners, questions, rows, size, self.uses_fisher_z, answers, degrees)
        if degrees.any():
            by_ratio = np.flatnonzero(degrees)
            statistic, counts = answers["statistic"][by_ratio], degrees[by_ratio]
            answers["p"][by_ratio] = special.chdtrc(counts, statistic)
            blocks = counts > 1
            effects = excess(statistic[blocks], counts[blocks], size[by_ratio[blocks]])
            answers["effect"][by_ratio[blocks]] = effects
        return answers, degrees


def _pool(
    each: np.ndarray,
    stacked: np.ndarray,
    degrees: np.ndarray,
    most_rows: np.ndarray,
    by_design: Linearised | None,
) -> np.ndarray:
    """Combine each imputation's statistics with the answers on the stacked imputations."""
    untested = np.isnan(each).any(axis=0) | np.isnan(stacked["statistic"])
    rows, by_z = np.where(untested, np.nan, stacked["rows"]), degrees == 0
    each, degrees = np.where(untested, np.nan, each), np.maximum(degrees, 1)
    z = rubin(each, np.ones(len(rows)))
    ratio = d4(np.abs(each), np.abs(stacked["statistic"]), degrees)
    # The square of a t statistic is an F statistic, so one formula judges both.
    pooled = Pooled(*np.where(by_z, z._replace(estimate=z.estimate**2), ratio))
    sign = np.where(by_z, np.nan_to_num(np.sign(z.estimate)), stacked["sign"])
    size = np.where(untested, np.nan, stacked["size"])
    answers = pooled_answers(pooled, degrees, rows, most_rows, sign, size, by_design)
    answers["statistic"][by_z] = (sign * np.sqrt(answers["statistic"]))[by_z]
    answers["effect"][by_z & ~untested] = stacked["effect"][by_z & ~untested]
    return answers


@kernel
def _judge(
    covariance: np.ndarray,
    owners: np.ndarray,
    questions: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
    uses_fisher_z: bool,
    answers: np.ndarray,
    degrees: np.ndarray,
) -> None:
    """Fill in `answers`, but for the p-values of likelihood ratios."""
    count, width = owners.shape
    with_x, without_x = np.empty((width, width)), np.empty((width, width))
    for index in range(count):
        x, y, size, answer = questions[index, 0], questions[index, 1], sizes[index], answers[index]
        wilks, r, x_rank, y_rank, given_rank = _associate(
            covariance[index], owners[index], x, y, with_x, without_x
        )
        answer["p"], answer["statistic"], answer["rows"] = np.nan, np.nan, rows[index]
        answer["size"] = answer["effect"] = answer["sign"] = degrees[index] = 0.0
        if x_rank * y_rank == 0 or not size - given_rank - x_rank - y_rank >= 2:
            continue
        is_scalar = r == r
        # 1 − r² would round a tiny r away.
        log_wilks = math.log1p(-r * r) if abs(r) < 0.5 else math.log(wilks)
        effect = abs(r) if abs(r) < 0.5 else math.sqrt(1 - wilks)
        sign = 1.0 if r > 0 else -1.0 if r < 0 else 0.0
        answer["size"], answer["effect"], answer["sign"] = size, effect, sign
        if is_scalar and uses_fisher_z:
            # This form of artanh keeps its digits as r nears 1.
            z = (math.log1p(effect) - log_wilks / 2) * math.sqrt(size - given_rank - 3)
            answer["statistic"], answer["p"] = sign * z, math.erfc(z / math.sqrt(2))
        else:
            # With Bartlett's multiplier, which brings it close to χ² in small samples.
            answer["statistic"] = -(size - given_rank - (x_rank + y_rank + 3) / 2) * log_wilks
            degrees[index] = x_rank * y_rank


@leaf
def _associate(
    covariance: np.ndarray,
    owner: np.ndarray,
    x: int,
    y: int,
    with_x: np.ndarray,
    without_x: np.ndarray,
) -> tuple[float, float, int, int, int]:
    """Wilks' Λ, the partial correlation if both are single numbers, and the three ranks."""
    cholesky(covariance, owner, NO_COLUMN, with_x)
    cholesky(covariance, owner, x, without_x)
    wilks, x_rank, y_rank, given_rank, own_features = 1.0, 0, 0, 0, 0
    last_x, last_y, varies, every_column_varies = 0, 0, False, True
    for i in range(len(owner)):
        if owner[i] == y:
            own_features, last_y = own_features + 1, i
            if without_x[i, i] > 0:
                y_rank += 1
                wilks *= max((with_x[i, i] / without_x[i, i]) ** 2, SINGULAR)
        elif owner[i] == x:
            own_features, last_x = own_features + 1, i
            x_rank += with_x[i, i] > 0
        elif owner[i] >= 0:
            given_rank += with_x[i, i] > 0
            varies |= with_x[i, i] > 0
            if owner[i + 1] != owner[i]:
                every_column_varies &= varies
                varies = False
    r = with_x[last_y, last_x] / without_x[last_y, last_y] if own_features == 2 else np.nan
    return min(max(wilks, 1e-300), 1.0), r, x_rank * every_column_varies, y_rank, given_rank
