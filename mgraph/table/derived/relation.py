"""Whether a linear relation is exact up to rounding, and which of its columns it determines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from mgraph.table.derived.derivation import DETERMINED, MIN_ROWS, MISTYPED, Derivation, Formula
from mgraph.table.derived.sample import FINEST, Sample

MARGIN = 1.25
"""Fitted weights are a little off, so errors may exceed those of rounding by this factor."""


def rows_needed(sources: int) -> int:
    return MIN_ROWS + 5 * (sources - 1)


@dataclass(frozen=True, eq=False)
class Relation:
    """On these rows of a sample, the weighted sum of the members is nearly `constant`."""

    sample: Sample
    members: list[int]
    rows: np.ndarray
    #: The weights of the standardised members. The first is 1.
    weights: np.ndarray
    constant: float

    @classmethod
    def fit(cls, sample: Sample, members: Sequence[int], rows: np.ndarray) -> "Relation":
        """Regress the first member on the rest, with no heed to the few rows that fit worst."""
        values = sample.values[list(members)][:, rows]
        design = np.vstack([values[1:], np.ones(len(rows))])
        trust = np.ones(len(rows))
        for _ in range(3):
            weighted = design * trust
            gram = weighted @ design.T
            slopes = np.linalg.solve(
                gram + 1e-13 * np.diag(gram.diagonal() + 1), weighted @ values[0]
            )
            fitted = cls(sample, list(members), rows, np.append(1, -slopes[:-1]), slopes[-1])
            if fitted._is_loose:
                break
            trust = fitted.is_trusted * (fitted.bounds.min() / fitted.bounds) ** 2
        return fitted

    @cached_property
    def values(self) -> np.ndarray:
        return self.sample.values[self.members][:, self.rows]

    @cached_property
    def errors(self) -> np.ndarray:
        return self.weights @ self.values - self.constant

    @cached_property
    def _is_loose(self) -> bool:
        """Whether so many errors are large that the columns' digits need no look."""
        return bool(np.mean(self.errors**2 > 4 * (1 - DETERMINED)) > 0.2)

    @cached_property
    def _roundings(self) -> np.ndarray:
        """For each member and row, the most that its rounding can add to the error."""
        slack = np.array([self.sample.slack(member)[self.rows] for member in self.members])
        # Ratings and yes/no answers are exact, unless they are the result.
        slack[
            [self.sample.columns[j].is_discrete and j != self.members[0] for j in self.members]
        ] = 0
        return np.abs(self.weights)[:, None] * slack

    @cached_property
    def bounds(self) -> np.ndarray:
        return self._roundings.sum(axis=0) + FINEST

    @cached_property
    def _telling_rows(self) -> int:
        """The rows that are off the first member's median. Shared zeros fit any relation."""
        middle = len(self.rows) // 2
        return int(np.count_nonzero(self.values[0] != np.partition(self.values[0], middle)[middle]))

    @cached_property
    def _slips_allowed(self) -> int:
        return int(MISTYPED * self._telling_rows)

    @cached_property
    def is_trusted(self) -> np.ndarray:
        """All rows but the few worst, which may have been mistyped."""
        if self._is_loose:
            return np.ones(len(self.rows), bool)
        misfit, last = np.abs(self.errors) / self.bounds, len(self.rows) - 1 - self._slips_allowed
        return misfit <= max(MARGIN, np.partition(misfit, last)[last])

    @cached_property
    def slips(self) -> int:
        return int(np.count_nonzero(np.abs(self.errors) > MARGIN * self.bounds))

    @cached_property
    def unexplained(self) -> float:
        """The share of the first member's variance that the others leave."""
        kept = self.is_trusted
        return float(np.mean(self.errors[kept] ** 2) / max(self.values[0, kept].var(), 1e-300))

    @cached_property
    def misfit(self) -> float:
        """The squared errors, as a multiple of what rounding alone would make them."""
        expected = (self._roundings**2).sum(axis=0) / 3 + FINEST**2
        squares = (self.errors**2 / expected)[self.is_trusted]
        return float(squares.sum() / (len(squares) - len(self.members)))

    @property
    def is_exact(self) -> bool:
        return (
            not self._is_loose
            and self.slips <= self._slips_allowed
            and self._telling_rows >= MIN_ROWS // 2
            and self.unexplained <= 1 - DETERMINED
            and self.misfit <= MARGIN + 2 / np.sqrt(len(self.rows))
        )

    def simplified(self) -> "Relation":
        """The same relation with simple fractions and a round constant, where those fit as well."""
        spread, centre = self.sample.spread[self.members], self.sample.centre[self.members]
        natural = self.weights / spread * spread[0]
        simple = np.array([float(Fraction(w).limit_denominator(30)) for w in natural])
        if not simple.all():
            return self
        weights = simple * spread / spread[0]
        constant = np.average(weights @ self.values, weights=self.is_trusted / self.bounds**2)
        # A product often has a power of ten for its units, as with a height in centimetres.
        offset = constant * spread[0] + simple @ centre
        plain = np.log(10) * round(offset / np.log(10)) if self.sample.in_logs else round(offset)
        for tried in ((plain - simple @ centre) / spread[0], constant):
            other = replace(self, weights=weights, constant=tried)
            if other.is_exact and other.misfit <= self.misfit * (1 + 20 / len(self.rows)) + 1e-3:
                return other
        return self

    def derivations(self, positions: Sequence[int]) -> Iterator[Derivation]:
        """One for each member that the rest determine. `positions` places them in the table."""
        sample, members = self.sample, np.array(self.members)
        natural = self.weights / sample.spread[members]
        offset = self.constant + natural @ sample.centre[members]
        raw = sample.raw[members]
        raw = raw[:, ~np.isnan(raw).any(axis=0)]
        errors = np.abs(self.errors[self.is_trusted])
        for k, member in enumerate(self.members):
            own = self.weights[k] * self.values[k, self.is_trusted]
            if np.mean(errors**2) > (1 - DETERMINED) * own.var():
                continue
            rest = [i for i in np.argsort(members) if i != k]
            rule = Formula(-natural[rest] / natural[k], offset / natural[k], sample.in_logs)
            if sample.in_logs:
                agreement = np.nanmean(np.sign(rule(raw[rest])) * np.sign(raw[k]))
                rule = replace(rule, sign=-1 if agreement < 0 else 1)
                # Logs say nothing of signs and zeros: x² does not determine x.
                spread = np.ptp(raw[k]) * (raw[k] / np.ptp(raw[k])).std()  # Squares could overflow.
                if np.mean(np.abs(rule(raw[rest]) - raw[k]) <= spread / 2) < 1 - 2 * MISTYPED:
                    continue
            slack = abs(self.weights[k]) * sample.slack(member)[self.rows[self.is_trusted]]
            is_rounded = (
                errors.max() > FINEST and np.mean(errors > 1.1 * slack + FINEST) <= MISTYPED
            )
            sources = tuple(positions[j] for j in members[rest])
            yield Derivation(positions[member], sources, rule, bool(is_rounded))
