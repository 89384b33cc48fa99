"""Step 3 of MVPC: testing again, in the distribution from before any cell was hidden.

V is the tested columns. W is the causes of their indicators, the causes of those causes'
indicators, and so on. A corrected test uses the rows that hold V and W, and either reweights them
(DRW) or regresses V on W (PermC).
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np

from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Samples, padded, untestable
from mgraph.independence.registry import AUTO
from mgraph.independence.screen import is_bent_by_selection
from mgraph.missingness.causes import Mechanism
from mgraph.missingness.strategies.drw import density_ratio
from mgraph.missingness.strategies.permc import Linearity, permuted_answers
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table

MIN_ROWS = 20
"""A weighted test with fewer rows than this is untestable."""


def suspects(skeleton: Skeleton, mechanisms: dict[int, Mechanism]) -> np.ndarray:
    """The edges that deletion can have made: their ends have a common neighbour or indicator."""
    indicators = np.zeros((len(skeleton.neighbours), len(mechanisms)), bool)
    for index, mechanism in enumerate(mechanisms.values()):
        indicators[list(mechanism.causes), index] = True
    around = np.concatenate([skeleton.neighbours, indicators], axis=1)
    edges = np.flatnonzero(skeleton.joined)
    x, y = skeleton.evidence.pairs[edges].T
    return edges[(around[x] & around[y]).any(axis=1)]


class Correction:
    """Answers questions by PermC or DRW, and keeps the weights that it has estimated."""

    def __init__(
        self,
        table: Table,
        test: BaseTest,
        mechanisms: dict[int, Mechanism],
        method: str,
        unrelated: np.ndarray | None = None,
    ) -> None:
        """`unrelated` marks the pairs of columns that are known to be independent."""
        self.table, self.test, self.mechanisms, self.method = table, test, mechanisms, method
        self._mask_of: list[int] = table.mask_of.tolist()
        self._causes = {0: frozenset[int]()} | {
            mask: frozenset(mechanism.causes) for mask, mechanism in mechanisms.items()
        }
        self._factor_of: dict[frozenset[int], int] = {}
        # There is room for every mask's weights, but memory is used only as they are written.
        self._weights = np.empty((len(mechanisms), table.rows), np.float32)
        self._is_linear: dict[tuple[int, int], bool] = {}

        related = np.ones((len(table), len(table)), bool) if unrelated is None else ~unrelated
        #: For each mask, the columns that selecting on it can disturb.
        self._reach = {
            mask: frozenset(np.flatnonzero(related[[*causes]].any(axis=0)).tolist())
            for mask, causes in self._causes.items()
        }
        self._closures = [self._closure([column]) for column in range(len(table))]
        # A regression of V on W stands for P(V | W) only if both are continuous, with no gate.
        # Otherwise drawing from P(V | W) is frequency weighting.
        self._regressable = {
            index
            for index, mask in enumerate(self._mask_of)
            if not table.is_discrete[index] and not (mask and mechanisms[mask].gates)
        }
        if method == "drw" or test.from_moments is None:
            self._regressable = set()

    def without_selection_curves(self) -> Table:
        """The table without the curves that selection made, which would cost the tests power."""
        columns = list(self.table.columns)
        pairs = [[j, c.coding.follower] for j, c in enumerate(columns) if c.coding and c.is_curved]
        if not (pairs := [pair for pair in pairs if self._closure(pair)]):
            return self.table
        needed = padded([[*pair, *self._all_causes(pair)] for pair in pairs])
        factors = padded([self._factors(self._closure(pair)) for pair in pairs])
        corrected = Samples(needed, factors, self._weights)
        for j, _ in compress(pairs, is_bent_by_selection(self.table, padded(pairs), corrected)):
            columns[j] = columns[j].straightened()
        return self.table if columns == self.table.columns else Table(columns, self.table.design)

    def _closure(self, columns: Iterable[int], among: set[int] | None = None) -> set[int]:
        """The masks with causes: those of `columns`, those of their causes, and so on."""
        masks: set[int] = set()
        waiting = list(columns)
        while waiting:
            mask = self._mask_of[waiting.pop()]
            if self._causes[mask] and mask not in masks and (among is None or mask in among):
                masks.add(mask)
                waiting += self._causes[mask]
        return masks

    def _biasing(self, x: int, y: int, *given: int) -> set[int]:
        """The masks that can make x and y dependent. Weighting the others would only add noise."""
        tested = (x, y, *given)
        of_x, of_y, causes = {x, *given}, {y, *given}, self._causes
        # Selecting rows on x and the given columns alone keeps x ⊥ y as it is.
        masks = {
            mask
            for column in tested
            for mask in self._closures[column]
            if not (causes[mask] <= of_x or causes[mask] <= of_y)
        }
        for side in (of_x, of_y):
            # So does selecting on what is tied to neither, directly or through other causes.
            tied: set[int] = set()
            while len(tied) < len(masks) and (
                new := [m for m in masks - tied if not self._reach[m].isdisjoint(side)]
            ):
                tied.update(new)
                side |= self._causes_of(new)
            masks = tied
        return self._closure(tested, masks) if masks else masks

    def _causes_of(self, masks: Iterable[int]) -> set[int]:
        return set().union(*map(self._causes.__getitem__, masks))

    def _all_causes(self, columns: Iterable[int]) -> set[int]:
        return self._causes_of(set().union(*map(self._closures.__getitem__, columns)))

    def answer(self, questions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which questions deletion can bias, and the corrected answers to those."""
        biasing: dict[int, set[int]] = {}
        regressions: dict[int, set[int]] = {}
        listed = [[column for column in row if column >= 0] for row in questions.tolist()]
        for index, tested in enumerate(listed):
            if masks := self._biasing(*tested):
                biasing[index] = masks
                # PermC sees lines alone, so a question about a curve is left to the weights.
                if self._regressable and not self.table.is_curved[tested].any():
                    causes = self._all_causes(tested)
                    if self._regressable.issuperset([*causes, *tested]):
                        regressions[index] = causes
        if self.method == "mvpc":
            regressions = self._those_that_fit(regressions, listed)
        weighted = {index: masks for index, masks in biasing.items() if index not in regressions}

        answers = untestable(len(questions))
        if regressions:
            answers[[*regressions]] = self._permute(questions[[*regressions]], regressions.values())
        if weighted:
            answers[[*weighted]] = self._reweight(questions[[*weighted]], weighted.values())
        return np.array([index in biasing for index in range(len(questions))], bool), answers

    def _permute(self, questions: np.ndarray, causes: Iterable[set[int]]) -> np.ndarray:
        """Answer by PermC. `causes` holds W for each question."""
        needed = [sorted(found) for found in causes]
        law = Samples.unweighted(padded(needed))
        if self.method == "mvpc":
            factors = [self._factors(self._closure(found)) for found in needed]
            law = Samples(law.needed, padded(factors), self._weights)
        return permuted_answers(self.table, self.test.from_moments, questions, law)

    def _reweight(self, questions: np.ndarray, biasing: Iterable[set[int]]) -> np.ndarray:
        """Answer by DRW. `biasing` holds the masks to undo for each question."""
        needed, undone = [], []
        for question, masks in zip(questions.tolist(), biasing, strict=True):
            causes = self._causes_of(masks)
            needed.append([*question, *causes.difference(question)])
            if self.method == "permc":  # It draws W from the rows that hold W, as they are.
                masks = masks - {self._mask_of[cause] for cause in causes}
            undone.append(masks)
        samples = Samples.unweighted(padded(needed))
        # With many causes no row may hold them all, and then no weight is worth estimating.
        enough = samples.count_rows(self.table) >= MIN_ROWS
        answers = untestable(len(questions))
        if enough.any():
            chosen = padded([self._factors(undone[i]) or [-1] for i in np.flatnonzero(enough)])
            samples = Samples(samples.needed[enough], chosen, self._weights)
            answers[enough] = self.test.answer(self.table, questions[enough], samples)
        return answers

    def _factors(self, masks: set[int]) -> list[int]:
        """The rows of `_weights` that undo these masks, estimated on first use."""
        # Masks with the same causes are weighted as one, so what they share counts once.
        groups: dict[frozenset[int], set[int]] = {}
        for mask in sorted(masks):
            groups.setdefault(self._causes[mask], set()).add(mask)
        factors = []
        for causes, group in groups.items():
            if (key := frozenset(group)) not in self._factor_of:
                index = self._factor_of[key] = len(self._factor_of)
                if index == len(self._weights):
                    self._weights = np.pad(self._weights, [(0, index + 4), (0, 0)])
                self._weights[index] = density_ratio(
                    [self.table.columns[cause] for cause in sorted(causes)],
                    np.logical_and.reduce(self.table.masks[[*group]]),
                    np.all([self.mechanisms[mask].applies for mask in group], axis=0),
                    self.table.design,
                )
            factors.append(self._factor_of[key])
        return factors

    @cached_property
    def _linearity(self) -> Linearity:
        causes = sorted(self._causes_of(self.mechanisms) & self._regressable)
        return Linearity(self.table, AUTO.from_moments, causes)

    def _those_that_fit(
        self, regressions: dict[int, set[int]], tested: list[list[int]]
    ) -> dict[int, set[int]]:
        """Keep the questions whose regressions are linear. The others are left to DRW."""
        terms = {
            index: [(v, w) for v in tested[index] if v not in causes for w in causes]
            for index, causes in regressions.items()
        }
        if new := sorted(set().union(*terms.values()) - self._is_linear.keys()):
            checks = padded([[v, w, *sorted(self._all_causes([v, w]) | {w})] for v, w in new])
            self._is_linear.update(zip(new, self._linearity.holds(checks).tolist(), strict=True))
        return {i: regressions[i] for i in terms if all(map(self._is_linear.get, terms[i]))}
