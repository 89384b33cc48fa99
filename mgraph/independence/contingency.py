"""Tests from counts: G² and Pearson's χ², summed over the strata that occur.

Each stratum adds (levels of x in it − 1)(levels of y in it − 1) degrees of freedom. Under weights,
each stratum's statistic is divided by its design effect (Rao and Scott, 1981). Under clusters,
the sum is divided further, by their effect on the variance of the two columns' linear association.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mgraph._runtime.threads import in_parallel, slices
from mgraph.independence.design_effects import design_effects
from mgraph.independence.pooling import pooled_answers
from mgraph.independence.protocol import BaseTest, Imputations
from mgraph.independence.questions import Samples, excess, untestable
from mgraph.stats.contingency import Counts, count_statistics
from mgraph.stats.linearisation import Linearised, tail
from mgraph.stats.rubin import d4
from mgraph.table.table import Table


@dataclass(frozen=True)
class ContingencyTest(BaseTest):
    name: str
    is_pearson: bool
    kinds: frozenset[str] = frozenset({"binary", "ordinal", "nominal"})
    takes_weights = takes_clusters = can_pool = needs_levels = True

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        found = _cluster_effects(table, questions, samples)
        counts = _deflated(self.count(table, table.codes, questions, samples), found)
        statistic = np.where(counts.degrees > 0, np.maximum(counts.statistic, 0), np.nan)
        answers = untestable(len(questions))
        if found:
            answers["p"] = tail(statistic / counts.degrees, counts.degrees, found)
        else:
            answers["p"] = special.chdtrc(counts.degrees, statistic)
        answers["statistic"], answers["rows"] = statistic, counts.rows
        answers["size"], answers["sign"] = counts.size, counts.sign
        effect = excess(statistic, counts.degrees, np.maximum(counts.size, 1))
        answers["effect"] = np.nan_to_num(effect)
        return answers

    def answer_pooled(
        self, imputed: Imputations, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        """Pool by D4, which compares each imputation's statistic with that of them all."""
        table, codes = imputed.table, imputed.codes
        found = _cluster_effects(table, questions, samples)
        each = [_deflated(self.count(table, one[None], questions, samples), found) for one in codes]
        stacked = _deflated(self.count(table, codes, questions, samples), found)
        degrees = np.mean([counts.degrees for counts in each], axis=0)
        degrees[degrees < 1] = np.nan
        statistics = np.array([counts.statistic for counts in each])
        pooled = d4(statistics, stacked.statistic / len(codes), degrees)
        most_rows = imputed.most_rows(questions)
        size = stacked.size / len(codes) if table.design else stacked.rows
        return pooled_answers(pooled, degrees, stacked.rows, most_rows, stacked.sign, size, found)

    def count(
        self, table: Table, codes: np.ndarray, questions: np.ndarray, samples: Samples
    ) -> Counts:
        """The statistics of `codes`, a stack of versions of the table that are counted together."""
        masks, levels = samples.masks(table), table.level_counts
        samples = samples.under(table.design)

        def run(chunk: slice) -> np.ndarray:
            return count_statistics(
                codes, levels, table.mask_bits, masks[chunk], samples.weights,
                samples.factors[chunk], questions[chunk], self.is_pearson,
            )  # fmt: skip

        chunks = slices(len(questions), work=len(questions) * len(codes) * table.rows)
        counts = Counts(*np.concatenate(in_parallel(run, chunks)).T)
        has_direction = ~table.is_nominal[questions[:, :2]].any(axis=1)
        return counts._replace(sign=np.sign(counts.sign) * has_direction)


def _cluster_effects(table: Table, questions: np.ndarray, samples: Samples) -> Linearised | None:
    is_clustered = table.design and table.design.is_clustered
    return design_effects(table, questions, samples) if is_clustered else None


def _deflated(counts: Counts, found: Linearised | None) -> Counts:
    if found is None:
        return counts
    effect = np.where(found.cluster_effect > 0, found.cluster_effect, np.nan)
    return counts._replace(
        statistic=counts.statistic / effect, size=np.nan_to_num(counts.size / effect)
    )
