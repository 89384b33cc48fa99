"""The strategies for missing values, by the name that `missing` takes."""

from mgraph.missingness.strategies.mvpc import CorrectedDeletion
from mgraph.missingness.strategies.pooling import MultipleImputation
from mgraph.missingness.strategies.protocol import Strategy
from mgraph.missingness.strategies.textbook import ListwiseDeletion, TestwiseDeletion

_ALL: list[Strategy] = [
    ListwiseDeletion(),
    TestwiseDeletion(),
    CorrectedDeletion("permc", "PermC"),
    CorrectedDeletion("drw", "DRW"),
    CorrectedDeletion("mvpc", "MVPC"),
    MultipleImputation(),
]
STRATEGIES = {strategy.name: strategy for strategy in _ALL}
