"""An example plugin: each missing cell takes the value of a row that is near in other columns."""

import numpy as np
from scipy.spatial import KDTree

import mgraph


class NeighbourModel:
    def __init__(self, donors: int) -> None:
        self.donors = donors

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        # A new bootstrap sample for each fit is what makes the draws proper.
        sample = rng.integers(len(y), size=len(y))
        self.tree, self.values = KDTree(x[sample]), y[sample]

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count = min(self.donors, len(self.values))
        _, nearest = self.tree.query(x, k=range(1, count + 1))
        return self.values[nearest[np.arange(len(x)), rng.integers(count, size=len(x))]]


class Neighbours(mgraph.ChainedImputer):
    assumptions = "Missing at random; rows that are near in the other columns are alike."

    def __init__(self, donors: int = 5) -> None:
        mgraph.check_whole("donors", donors, 1)
        self.donors = donors

    def model_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel:
        return NeighbourModel(self.donors)
