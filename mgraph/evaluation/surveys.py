"""Sampling designs for simulated tables: cluster effects, strata, and informative selection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from mgraph._runtime.errors import MGraphError, check_between, check_whole

POPULATION = 6
"""Under informative selection, this many rows are drawn for each one that is sampled."""
LEAST_CHANCE = 0.1
"""The least likely row has this share of the likeliest one's chance, which bounds the weights."""


@dataclass(frozen=True)
class Survey:
    """The options of `simulate` that say how its rows are sampled."""

    selection: int
    strata: int
    clusters: int
    cluster_share: float

    def check(self, variables: int, rows: int) -> None:
        for option in ("selection", "strata", "clusters"):
            check_whole(option, getattr(self, option), 0)
        if self.cluster_share != 0:
            check_between("cluster_share", self.cluster_share, 0, 1)
        if 2 * self.selection > variables:
            raise MGraphError(f"selection counts pairs of columns, so {variables // 2} at most.")
        if max(self.clusters, self.strata) > rows or 0 < self.clusters < self.strata:
            raise MGraphError("Each stratum needs a cluster, and each cluster needs a row.")

    def population(self, rows: int) -> int:
        return rows * (POPULATION if self.selection else 1)

    def groups(self, rows: int) -> dict[str, np.ndarray]:
        """The stratum and the cluster of each row of the population, numbered from 1."""
        groups, place, count = {}, np.arange(rows), rows
        if self.clusters:
            place, count = place * self.clusters // rows, self.clusters
            groups["cluster"] = place + 1
        return {"stratum": place * self.strata // count + 1, **groups} if self.strata else groups

    def with_effects(self, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give a share of the noise's variance to the clusters."""
        if not self.clusters:
            return noise
        effects = rng.standard_normal(self.clusters)[self.groups(len(noise))["cluster"] - 1]
        return np.sqrt(1 - self.cluster_share) * noise + np.sqrt(self.cluster_share) * effects

    def draw(
        self, signals: np.ndarray, rows: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, pd.DataFrame]:
        """The sampled rows of the population, and their design columns.

        A row is likelier to be sampled where the two columns of a chosen pair agree in sign, and
        later strata are sampled up to twice as heavily as the first.
        """
        columns = pd.DataFrame(self.groups(size := signals.shape[1]), index=range(size))
        if not self.selection:
            return np.arange(rows), columns
        chosen = signals[rng.permutation(len(signals))[: 2 * self.selection]]
        chosen = (chosen - chosen.mean(axis=1)[:, None]) / (chosen.std(axis=1)[:, None] + 1e-12)
        score = 2 * (chosen[::2] * chosen[1::2]).sum(axis=0) / np.sqrt(self.selection)
        chance = LEAST_CHANCE + (1 - LEAST_CHANCE) * special.expit(score - np.quantile(score, 0.7))
        if self.strata:
            chance *= 1 + (columns["stratum"].to_numpy() - 1) / max(self.strata - 1, 1)
        chance *= rows / chance.sum()
        # Pareto sampling draws exactly `rows`, with very nearly these chances (Rosén, 1997).
        ranks = special.logit(rng.random(size)) - special.logit(chance.clip(max=1 - 1e-9))
        sampled = np.sort(np.argsort(ranks)[:rows])
        columns.insert(0, "weight", 1 / chance)
        return sampled, columns.iloc[sampled].reset_index(drop=True)
