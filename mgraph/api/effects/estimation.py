"""The estimate for each adjustment set, pooled over the completed tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph.api.effects.layouts import Layout, Nodes
from mgraph.api.effects.sample import Completions
from mgraph.api.pool import pool
from mgraph.effects.features import Amount, Levels, has_labels
from mgraph.effects.rivals import Interval
from mgraph.effects.standardisation import Estimate, OutcomeModel, Rows
from mgraph.table.column import MIN_ROWS_TO_SHOW, Column

MOST_LABELS = 50
LEAST_OVERLAP = 0.05
FEW_EVENTS = 5


@dataclass
class Estimator:
    x: Name
    y: Name
    layout: Layout
    level: float
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        outcome = self.layout.incomplete[self.y]
        if has_labels(outcome) and outcome.kind != "binary":
            raise MGraphError(
                f"The outcome {self.y!r} has {outcome.level_count} labels, so it has no mean. Turn "
                "it into a number, or into two labels."
            )

    @cached_property
    def exposure(self) -> Levels | Amount:
        """The contrasts, among the values that are seen beside the outcome."""
        column, outcome = self.layout.incomplete[self.x], self.layout.incomplete[self.y]
        seen = column.on_rows(np.flatnonzero(column.observed & outcome.observed))
        counts = np.bincount(column.codes[column.observed & outcome.observed], minlength=1)
        is_common = counts >= MIN_ROWS_TO_SHOW
        if seen.level_count < 2 or (has_labels(column) and is_common.sum() < 2):
            raise MGraphError(
                f"{self.x} hardly varies in the {seen.count:,} rows that hold both it and "
                f"{self.y}, so there is nothing to compare."
            )
        if not has_labels(column):
            return Amount(column.on_rows(np.flatnonzero(column.observed)))
        if is_common.sum() > MOST_LABELS:
            raise MGraphError(
                f"The exposure {self.x!r} has {is_common.sum()} labels, and the limit is "
                f"{MOST_LABELS}. Merge some, or give its kind as 'continuous'."
            )
        if rare := column.level_count - int(is_common.sum()):
            text = (
                f"{rare} of the labels of {self.x} are seen beside {self.y} in under "
                f"{MIN_ROWS_TO_SHOW} rows, so their rows were left out. Merge them with others."
            )
            self.notes.append(Note("rare-exposure", text, [self.x], "warning", labels=rare))
        return Levels(column, column.levels[np.flatnonzero(is_common)])

    @property
    def zero(self) -> Interval:
        return Interval(*np.zeros((4, len(self.exposure.contrasts))))

    def estimates(
        self,
        sets: Sequence[tuple],
        completions: Completions,
        seed: int,
        trusts_imputed_exposure: bool,
        spare: Sequence[tuple] = (),
    ) -> dict[tuple, Interval]:
        """An interval for each of `sets`, and for each `spare` set that can be estimated."""
        models: dict[tuple, OutcomeModel] = {}
        found: dict[tuple, list[Estimate]] = {}
        for number, nodes in enumerate(self._tables(completions, seed)):
            rows, places = self._rows(nodes, trusts_imputed_exposure)
            for names in models if number else dict.fromkeys([*sets, *spare]):
                adjusters = [nodes.columns[name].on_rows(places) for name in names]
                own = replace(rows, adjusters=adjusters)
                if not number:
                    try:
                        models[names] = OutcomeModel(own, self.exposure)
                    except MGraphError:
                        if names in sets:
                            raise
                        continue
                one = models[names].estimate(own)
                found.setdefault(names, []).append(
                    one._replace(variances=one.variances * nodes.inflation)
                )
            if not number:
                self.notes += [*nodes.notes, *self._notes(rows, [models[names] for names in sets])]
        return {names: self._pooled(each) for names, each in found.items()}

    def _tables(self, completions: Completions, seed: int) -> Iterator[Nodes]:
        rng = np.random.default_rng(seed)
        for number in range(max(len(completions), self.layout.draws)):
            completed = completions[number % len(completions)]
            yield self.layout.nodes(completed, int(rng.integers(2**32)))

    def _rows(self, nodes: Nodes, trusts_imputed_exposure: bool) -> tuple[Rows, np.ndarray | slice]:
        exposure, outcome = nodes.columns[self.x], nodes.columns[self.y]
        applies = exposure.observed & outcome.observed
        if isinstance(self.exposure, Levels):
            applies &= np.isin(exposure.values, self.exposure.levels)
        places = slice(None) if applies.all() else np.flatnonzero(applies)
        design = self.layout.design and self.layout.design.on_rows(places)
        is_fitted = (self.layout.incomplete[self.x].observed | trusts_imputed_exposure)[places]
        nuisance = [column.on_rows(places) for column in nodes.nuisance]
        ends = (exposure.on_rows(places), outcome.on_rows(places))
        return Rows(*ends, [], nuisance, design, is_fitted), places

    def _pooled(self, each: list[Estimate]) -> Interval:
        values, variances, degrees = np.array(each).transpose(1, 0, 2)
        if len(each) == 1:
            margin = special.stdtrit(degrees[0], (1 + self.level) / 2) * np.sqrt(variances[0])
            return Interval(
                values[0], np.sqrt(variances[0]), values[0] - margin, values[0] + margin
            )
        variances = variances.clip(1e-30 * values**2 + 1e-300)  # The outcome may have no noise.
        pooled = [
            pool(own, spread, df_complete=float(df.mean()), level=self.level)
            for own, spread, df in zip(values.T, variances.T, degrees.T, strict=True)
        ]
        return Interval(*(np.array([one[n].iloc[0] for one in pooled]) for n in Interval._fields))

    def _notes(self, rows: Rows, models: list[OutcomeModel]) -> Iterator[Note]:
        x, y = self.x, self.y
        text = f"The effect is an average over {len(rows.is_fitted):,} rows."
        if rows.outcome.kind == "binary":
            event = _upper(self.layout.incomplete[y])
            text += f" It is a difference in the risk that {y} is {event}."
            if (events := self._fewest_events(rows)) < FEW_EVENTS:
                few = (
                    f"Only {events} of the rows in one group of {x} have the rarer value of {y}, "
                    "so the interval is rough. Merge groups, or find more rows."
                )
                yield Note("few-events", few, [x, y], "warning", events=events)
        yield Note("effect-rows", text, [x, y], rows=len(rows.is_fitted))
        for model in models:
            if terms := model.added_terms():
                text = f"Beside its lines, the model of {y} has {', '.join(terms)}."
                yield Note("outcome-model", text, [y], terms=terms)
        if (overlap := min((model.overlap for model in models), default=1)) < LEAST_OVERLAP:
            text = (
                f"The adjustment set explains {1 - overlap:.1%} of the variance of {x}, so the "
                "estimate leans on the form of the model. Keep to rows in which exposures overlap."
            )
            yield Note("little-overlap", text, [x], "warning", share=1 - overlap)

    def _fewest_events(self, rows: Rows) -> int:
        groups = rows.exposure.codes * isinstance(self.exposure, Levels)
        counts = np.zeros((groups.max() + 1, 2), int)
        np.add.at(counts, (groups, rows.outcome.codes), 1)
        return int(counts.min())


def _upper(column: Column) -> str:
    return str(column.label(column.levels[-1])) if column.may_show[-1] else "its rare label"
