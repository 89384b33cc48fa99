"""From the columns that describe the sampling to a `Design`. Those columns are not nodes."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph._runtime.notes import Note
from mgraph.table.copies import without_copies
from mgraph.table.design import Design
from mgraph.table.intake import ATTRS, as_record

ROLES = ("weights", "strata", "clusters")
LEAST_DEGREES, FEW_DEGREES = 2, 10
FEW_GROUPS = 20
"""An ID with no more values than this names a few large groups, such as sites, and is a node."""
LEAST_REPEATED = 0.1
"""The share of the rows that must repeat an earlier ID. Fewer change no conclusion."""
_UNIT = "subj|subject|patient|pat|participant|respondent|person|individual|household|hh|family"
_NAMES_A_UNIT = re.compile(
    rf"(.* )?id( .*)?|({_UNIT})( ?(id|no|nr|num|number|code))?|seqn|u?subjid|pid|ptid|eid"
)


@dataclass(frozen=True)
class DesignColumns:
    """The names that the caller gave. None means not given."""

    weights: Name | None = None
    strata: Name | None = None
    clusters: Name | None = None

    @property
    def names(self) -> dict[str, Name]:
        return {role: name for role in ROLES if (name := getattr(self, role)) is not None}

    def split(
        self, frame: pd.DataFrame, nodes: Collection[Name] = (), finds_clusters: bool = True
    ) -> tuple[pd.DataFrame, Design | None]:
        """The distinct rows of the domain without these columns, and their design if any.

        `nodes` are columns that the caller wants in the graph. Notes travel in the frame's `attrs`.
        """
        return self.domain(self.distinct_rows(frame), nodes, finds_clusters)[:2]

    def distinct_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Rows are copies only if their designs agree too. Those of a cluster count once anyway."""
        return without_copies(frame) if self.clusters is None else frame

    def domain(
        self, frame: pd.DataFrame, nodes: Collection[Name] = (), finds_clusters: bool = True
    ) -> tuple[pd.DataFrame, Design | None, np.ndarray]:
        """As `split`, but with any copied rows, and with a mark for the rows that were kept."""
        self.check(frame, nodes)
        settled, notes = self.with_repeated_ids(frame, nodes, finds_clusters)
        if not (settled.names or notes):
            return frame, None, np.ones(len(frame), bool)
        design, in_domain = settled.read(frame, notes)
        kept = frame.drop(columns=[*settled.names.values()]).loc[in_domain]
        carried = frame.attrs.get(ATTRS, {})
        records = [*carried.get("notes", ()), *map(as_record, notes)]
        kept.attrs = {**frame.attrs, ATTRS: {**carried, "notes": records}}
        return kept, design, in_domain

    def check(self, frame: pd.DataFrame, nodes: Collection[Name] = ()) -> None:
        for role, name in self.names.items():
            if not isinstance(name, str | int | np.integer):
                raise MGraphError(
                    f"`{role}` must be the name of a column, not this {type(name).__name__}."
                )
            check_known(f"column for `{role}`:", [name], dict.fromkeys(frame.columns))
            if name in nodes:
                raise MGraphError(
                    f"{name!r} holds the {role}, so it is not a variable. To use it as both, copy "
                    "the column under another name."
                )

    def with_repeated_ids(
        self, frame: pd.DataFrame, nodes: Collection[Name], may_use: bool = True
    ) -> tuple["DesignColumns", list[Note]]:
        """Take a column of repeated IDs for the clusters, unless some were given."""
        stated = {*nodes, *self.names.values(), *frame.attrs.get(ATTRS, {}).get("kinds", ())}
        if self.clusters is not None or not (counts := dict(_repeated_ids(frame, stated))):
            return self, []
        name = min(counts, key=lambda one: (counts[one], str(one)))  # The widest units.
        text = f"The {len(frame):,} rows hold only {counts[name]:,} values of {name}"
        if not may_use:
            text += (
                ", but the test takes rows as independent, so edges may be false. Use the test "
                "'auto', or one row for each."
            )
            return self, [Note("repeated-ids", text, [name], "warning", count=counts[name])]
        text += ", so those were used as clusters. To keep it as a variable, give its kind."
        note = Note("repeated-ids", text, [name], count=counts[name])
        return replace(self, clusters=name), [note]

    def read(self, frame: pd.DataFrame, notes: list[Note]) -> tuple[Design | None, np.ndarray]:
        """The design of the rows in the domain, and a mark for those rows. `notes` is added to."""
        weights = np.ones(len(frame)) if self.weights is None else _weights(frame[self.weights])
        in_domain = weights > 0
        if outside := int((~in_domain).sum()):
            text = (
                f"{outside:,} of the rows have a weight of 0 in {self.weights}, so they are "
                "outside the domain and were not analysed."
            )
            notes.append(Note("outside-domain", text, [self.names["weights"]], rows=outside))
        codes = {
            role: _codes(frame[name], role, in_domain)
            for role, name in self.names.items()
            if role != "weights"
        }
        if not codes and not np.ptp(weights[in_domain]):
            if self.weights is not None:
                text = f"The weights in {self.weights} are all equal, so they change nothing."
                notes.append(Note("equal-weights", text, [self.weights]))
            return None, in_domain

        placed = np.all([np.ones(len(frame), bool), *(own >= 0 for own in codes.values())], axis=0)
        groups = {role: own[placed] for role, own in codes.items()}
        whole = Design.of(int(placed.sum()), weights[placed], **groups)
        design = replace(whole.on_rows(in_domain[placed]), names=self.names)
        notes += _notes(design)
        return design, in_domain


def put_back(domain: pd.DataFrame, whole: pd.DataFrame, in_domain: np.ndarray) -> pd.DataFrame:
    """The `whole` table, with the cells of its domain in place of its own."""
    if domain.shape == whole.shape:
        return domain
    stacked = (
        domain if in_domain.all() else pd.concat([domain, whole.loc[~in_domain, domain.columns]])
    )
    places = np.argsort(np.argsort(~in_domain, kind="stable"))
    restored = whole.copy()
    for name, cells in stacked.iloc[places].items():
        restored[name] = cells
    return restored


def _repeated_ids(frame: pd.DataFrame, stated: Collection[Name]) -> Iterator[tuple[Name, int]]:
    """Each complete column that is named like an ID and has many small groups, with their count."""
    for name in frame.columns:
        words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())
        if name in stated or not _NAMES_A_UNIT.fullmatch(" ".join(words)):
            continue
        cells = frame[name]
        if cells.isna().any() or (cells.dtype.kind == "f" and (cells % 1).any()):
            continue
        if FEW_GROUPS < (count := cells.astype(str).nunique()) <= (1 - LEAST_REPEATED) * len(frame):
            yield name, count


def _weights(cells: pd.Series) -> np.ndarray:
    numbers = cells if cells.dtype.kind in "biuf" else cells.astype(str)
    weights = pd.to_numeric(numbers, errors="coerce").to_numpy(float, na_value=np.nan)
    advice = "Give a weight of 0 to a row that is outside the domain."
    _refuse(cells, "weights", cells.isna().to_numpy(), "missing", advice)
    _refuse(cells, "weights", ~np.isfinite(weights), "not a finite number", advice)
    _refuse(cells, "weights", weights < 0, "negative", advice)
    if not weights.any():
        raise MGraphError(f"The weights in column {cells.name!r} are all 0, so no row is left.")
    return weights


def _codes(cells: pd.Series, role: str, in_domain: np.ndarray) -> np.ndarray:
    """A number for each label, and -1 for none, which only a row outside the domain may have."""
    is_missing = cells.isna().to_numpy()
    _refuse(cells, role, is_missing & in_domain, "missing", "Fill it in, or leave those rows out.")
    labels = cells if cells.dtype.kind in "biuf" else cells.astype(str)
    return np.where(is_missing, -1, pd.factorize(labels, sort=True)[0])


def _refuse(cells: pd.Series, role: str, is_wrong: np.ndarray, fault: str, advice: str) -> None:
    if count := int(is_wrong.sum()):
        rows = ", ".join(map(str, cells.index[is_wrong][:5]))
        rows += f" and {count - 5:,} more" if count > 5 else ""
        raise MGraphError(
            f"Column {cells.name!r}, which holds the {role}, is {fault} in the "
            f"{'row' if count == 1 else 'rows'} with index {rows}. {advice}"
        )


def _notes(design: Design) -> Iterator[Note]:
    names, degrees = design.names, design.degrees
    clusters = int(np.count_nonzero(design.sizes))
    strata, unit = clusters - degrees, "cluster" if "clusters" in names else "row"
    counts = f"{clusters:,} {unit}{'s' * (clusters > 1)}"
    counts += f" in {strata:,} {'strata' if strata > 1 else 'stratum'}" * ("strata" in names)
    if degrees < LEAST_DEGREES:
        raise MGraphError(
            f"The design in {', '.join(map(repr, names.values()))} has {counts}, which is too few "
            f"to estimate a variance: {unit}s must outnumber strata by {LEAST_DEGREES} or more."
        )
    text = f"The design has {counts}, which give {degrees:,} degrees of freedom."
    yield Note("design", text, names.values(), clusters=clusters, strata=strata, degrees=degrees)
    if lone := int(np.count_nonzero(np.diff(design.stratum_starts) == 1)):
        text = (
            f"In {lone:,} of the strata of {names['strata']} there is only one {unit}. It was "
            "compared with the mean of the whole sample, which errs towards larger variances."
        )
        yield Note("lone-cluster", text, [names["strata"]], strata=lone)
    if degrees < FEW_DEGREES:
        text = (
            f"With only {degrees} degrees of freedom, variances are rough and edges may be missed. "
            "If the clusters are a few large groups, such as sites, make them a variable instead."
        )
        yield Note("few-clusters", text, names.values(), "warning", degrees=degrees)
