"""What the observed cells say about a graph that was found on imputed tables."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.threads import gram, in_parallel
from mgraph.families.nodes import Cells, Nodes
from mgraph.families.penalty import FOR_CURVES, best_evidence, on_one_degree
from mgraph.families.terms import Term, design, features, residuals, whitened
from mgraph.independence.questions import untestable
from mgraph.table.table import LEAST_OVERLAP

ROWS_PER_FEATURE, MOST_FEATURES, MOST_PRODUCTS = 20, 72, 36
SUREST = 0.9
"""A squared correlation counts as no more than this, so that one wild row cannot make an edge."""
FEWEST_COMPLETE = 50
MOST_GAIN = 2.0


class _Finding(NamedTuple):
    #: χ² on one degree of freedom: for the two lines, for x as a curve, and for y as a curve.
    statistics: np.ndarray
    #: The partial correlation of the first features, and those of the best form's features.
    correlation: float
    of_best_form: np.ndarray


class ObservedTest:
    """Tests x ⊥ y | given on the rows where both x and y were observed.

    Deleting rows hides no true edge (Tu et al., 2019), and those rows owe nothing to the model
    that imputed x and y. The given columns enter with sharp bends and with products, so the test
    also removes an edge that only made up for the lack of those in the score.
    """

    def __init__(self, nodes: Nodes, codes: np.ndarray, trusts_imputations: bool = False) -> None:
        """`codes` is a completed table, which supplies the cells that the given columns lack.

        If its imputations are to be trusted, the test uses them for x and y too. It then answers
        for all the rows, though with no more evidence than the observed ones could hold.
        """
        self.nodes, self.codes, self.trusts_imputations = nodes, codes, trusts_imputations
        self._answers: dict[tuple[int, ...], tuple[float, ...]] = {}

    def __call__(self, questions: np.ndarray) -> np.ndarray:
        keys = [
            (min(x, y), max(x, y), *sorted({*given} - {-1})) for x, y, *given in questions.tolist()
        ]
        new = [key for key in dict.fromkeys(keys) if key not in self._answers]
        found = in_parallel(self._answer, new, self.nodes.is_light)
        self._answers.update(zip(new, found, strict=True))
        answers = untestable(len(questions))
        answers[:] = np.array([self._answers[key] for key in keys], answers.dtype)
        return answers

    def _answer(self, question: tuple[int, ...]) -> tuple[float, ...]:
        x, y, *given = question
        nodes = self.nodes
        observed = nodes.observed[x] & nodes.observed[y]
        if (rows := int(observed.sum())) < min(LEAST_OVERLAP, nodes.rows):
            return np.nan, np.nan, rows, 0, 0, 0
        used = nodes.applies[x] & nodes.applies[y] if self.trusts_imputations else observed
        found = self._find(x, y, given, Cells.where(self.codes, used, nodes.sampling))
        form = int(found.statistics.argmax())
        statistic = max(found.statistics[form], 0) * (rows / used.sum()) ** 2

        # A poorly imputed given column fails to separate. The rows that hold it then disagree:
        # they show nothing, and less than their share of the evidence by two standard errors.
        complete = observed & (nodes.observed[given] | ~nodes.applies[given]).all(axis=0)
        kept = int(complete.sum())
        if 4 < statistic < 2 * (rows - kept) and kept > FEWEST_COMPLETE and used is observed:
            second = self._find(x, y, given, Cells.where(self.codes, complete, nodes.sampling))
            shown, best = second.statistics.clip(0), second.of_best_form
            shortfall = np.sqrt(statistic * kept / rows) - np.sqrt(shown[form])
            # A sandwich variance can hide a dependence, so the plain test must show none either.
            plain = special.chdtrc(best.size, kept / nodes.kish * np.vdot(best, best))
            is_silent = shown.max() < special.chdtri(1, 0.01) and plain > 0.001
            if is_silent and shortfall > 2 * np.sqrt(1.1 - kept / rows):
                statistic = shown.max()

        # Deleting rows can tie x and y together. The imputed table undoes that, though its
        # imputed cells overstate whatever is left.
        applies = nodes.applies[x] & nodes.applies[y]
        if 4 < statistic < rows / 2 and rows < 0.9 * applies.sum() and used is observed:
            on_all_rows = self._find(x, y, given, Cells.where(self.codes, applies)).statistics
            statistic = min(statistic, max(on_all_rows.max(), 0) * np.sqrt(rows / applies.sum()))

        scales = self.nodes.scales
        has_sign = not (scales[x].is_nominal or scales[y].is_nominal)
        sign = np.sign(found.correlation) * (has_sign and found.statistics[0] > statistic / 4)
        p = special.chdtrc(1, statistic)
        strength = min(np.linalg.svd(found.of_best_form, compute_uv=False)[0], 1.0)
        return p, statistic, rows, rows, strength, sign

    def _find(self, x: int, y: int, given: Sequence[int], cells: Cells) -> _Finding:
        rows, ends = cells.count, (self.nodes.scales[x], self.nodes.scales[y])
        own = [Term.of(self.nodes.scales, j, s.curve) for j, s in zip((x, y), ends, strict=True)]
        matrix = cells.scaled(design([*flexible_terms(self.nodes, given, rows), *own], cells))
        used, split = len(matrix) - own[0].width - own[1].width, own[0].width
        left = whitened(residuals(matrix[used:], matrix[:used]), rows, split)
        a, b, powers = left[:split], left[split:], left * left
        correlations = np.divide(a @ b.T, rows, dtype=float)
        squares = correlations * correlations
        # The sandwich variance, over that of normal residuals. It is large if few rows decide.
        tails = powers[:split] @ powers[split:].T / (rows + 2 * rows * squares) - (8 / rows) ** 0.5
        gains = (used - rows) * np.log1p(-np.minimum(squares, SUREST)) / np.maximum(tails, 1)
        line_x, line_y = slice(ends[0].line), slice(ends[1].line)
        forms = [(line_x, line_y), (slice(None), line_y), (line_x, slice(None))]
        # A wide label's contrasts were chosen on these rows, so it pays for all its dummies. Those
        # that are left out are noise, of which the contrasts may have taken up to a half.
        hidden = math.prod(len(s.basis) / s.line for s in ends if s.is_nominal)
        sums, sizes = np.array([(gains[form].sum(), gains[form].size) for form in forms]).T
        if (sampling := cells.sampling) and sampling.design.is_clustered:
            sums /= [sampling.cluster_effect(a[of_x], b[of_y]) for of_x, of_y in forms]
            sums = _as_if_known(sums, sizes * max(sampling.design.degrees, 1))
        statistics = on_one_degree(sums + sizes * ((hidden - 1) / 2), sizes * hidden)
        statistics[1:] -= FOR_CURVES
        return _Finding(statistics, correlations[0, 0], correlations[forms[statistics.argmax()]])


def _as_if_known(statistics: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The χ² that is as surprising as one whose variance was estimated (Wallace, 1959)."""
    return (degrees - 0.5) * np.log1p(statistics / degrees)


def flexible_terms(nodes: Nodes, given: Sequence[int], rows: int) -> list[Term]:
    """The richest terms for the given columns that these rows can bear."""
    scales, room = nodes.scales, min(rows / ROWS_PER_FEATURE, MOST_FEATURES) / max(len(given), 1)
    terms, least = [], min(rows / ROWS_PER_FEATURE / max(len(given), 1), 8)
    for j in given:
        sizes = len(scales[j].basis), scales[j].curve
        terms.append(
            Term.of(scales, j, next((s for s in sizes if s <= max(room, least)), scales[j].line))
        )
    pairs = list(itertools.combinations(given, 2))
    room = min(rows / ROWS_PER_FEATURE, MOST_PRODUCTS) / max(len(pairs), 1)
    if pairs and (width := min(int(room**0.5), 3)):
        factors = {j: Term.of(scales, j, width) for j in given}
        terms += [factors[a].times(factors[b]) for a, b in pairs]
    return terms


def innovations(nodes: Nodes, arrows: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """What its parents' curves leave of each column's features. They are 0 behind a gate."""

    def of(child: int) -> np.ndarray:
        scales, cells = nodes.scales, nodes.where_it_applies(child, codes)
        terms = [
            Term.of(scales, j, scales[j].curve) for j in np.flatnonzero(arrows[:, child]).tolist()
        ]
        own = features(scales[child].basis[: scales[child].curve], cells[child])
        own = residuals(cells.scaled(own), cells.scaled(design(terms, cells)))
        if not nodes.is_gated[child]:
            return own
        left = np.zeros((len(own), nodes.rows), np.float32)
        left[:, nodes.applies[child]] = own
        return left

    return in_parallel(of, range(len(nodes)), nodes.is_light)


def unexplained_evidence(
    nodes: Nodes, arrows: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the dependence that the DAG leaves in the rows where both were observed.

    It is a χ² on one degree of freedom. Beside it comes whether a curve shows more than a line.
    """
    blocks = []
    for left, seen in zip(innovations(nodes, arrows, codes), nodes.observed, strict=True):
        count = int(seen.sum())
        blocks.append(
            whitened(
                (left - np.float32(1 / count) * (left @ seen.astype(np.float32))[:, None]) * seen,
                count,
            )
        )
    left, owner = np.vstack(blocks, dtype=np.float32), np.repeat(range(len(nodes)), nodes.curves)
    shared = np.maximum(nodes.overlap, 1)[owner][:, owner]
    sums = (left @ nodes.observed.T.astype(np.float32))[:, owner]
    gains = (gram(left) - sums * sums.T / shared) ** 2 / np.maximum(gram(left * left), 0.7 * shared)

    starts = np.cumsum(nodes.curves) - nodes.curves
    is_line = np.arange(len(owner)) - starts[owner] < nodes.lines[owner]
    by_line = np.add.reduceat(gains * is_line, starts, axis=1)
    of_lines = np.add.reduceat(by_line * is_line[:, None], starts)
    best = best_evidence(nodes, of_lines, np.add.reduceat(by_line, starts))
    straight = on_one_degree(of_lines, np.outer(nodes.lines, nodes.lines))
    return best, best > straight


def observed_information(
    nodes: Nodes, arrows: np.ndarray, draws: Sequence[np.ndarray]
) -> np.ndarray:
    """For each pair, the share of a complete table's information that the observed cells hold.

    A row tells of a pair through the product of two innovations. By Louis's identity (1982), the
    information is the part of that product on which two imputations agree.
    """
    agreement = nodes.applies.astype(np.float32)
    if not nodes.holes:
        return most_information(nodes)
    first, last = (innovations(nodes, arrows, codes) for codes in (draws[0], draws[-1]))
    for j, (one, other) in enumerate(zip(first, last, strict=True)):
        one, other = one[: nodes.lines[j]], other[: nodes.lines[j]]
        apart, whole = ((one - other) ** 2).sum(axis=0), (one * one + other * other).sum(axis=0)
        for rows in (nodes.observed[j], nodes.applies[j] & ~nodes.observed[j]):
            agreement[j, rows] = max(1 - apart @ rows / (whole @ rows + 1e-12), 0)
    return np.clip(gram(agreement) / nodes.applying, 1e-3, most_information(nodes))


def design_effects(nodes: Nodes, arrows: np.ndarray, codes: np.ndarray) -> np.ndarray | float:
    """For each pair, how many times too large the design makes its gain (Lumley and Scott, 2015).

    Few clusters give a rough estimate, so they are never taken to add information.
    """
    if not (sampling := nodes.sampling):
        return 1.0
    lines = np.vstack([whitened(own[:1], nodes.rows) for own in innovations(nodes, arrows, codes)])
    effects = np.full((len(nodes), len(nodes)), nodes.kish)

    def fill(j: int) -> None:
        by_weights, by_clusters = sampling.effects(lines[j], lines[:j])
        effects[j, :j] = effects[:j, j] = by_weights * by_clusters.clip(1)

    in_parallel(fill, range(1, len(nodes)), nodes.is_light)
    return effects.clip(1)


def most_information(nodes: Nodes) -> np.ndarray:
    """A bound on `observed_information`, from the rows that hold both columns.

    A sparse column can be predicted well and still tell nothing that its predictors do not.
    """
    return np.clip(MOST_GAIN * nodes.overlap / nodes.applying, 1e-3, 1)
