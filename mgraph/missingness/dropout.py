"""Finding drop-out, and learning its causes among those still present.

Whoever has left is missing for that reason alone, so only the others show why people leave
(Robins, Rotnitzky and Zhao, 1995). Those who died could not have stayed, so death is a gate.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.graph.dropout import Wave
from mgraph.independence.registry import AUTO
from mgraph.missingness.causes import MIN_CELLS, Causes, find_causes
from mgraph.table.column import Column
from mgraph.table.derived import Derivation
from mgraph.table.design import Design
from mgraph.table.gates import EVIDENCE, find_gates
from mgraph.table.table import Table

MOSTLY = 0.8
"""Numbered waves form a chain if this share of those who miss one also miss the next."""
TOGETHER = 0.25
"""Numbered columns are a wave if rows that lack them all make up this share of their gaps."""
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


class Leaving(NamedTuple):
    causes: list[Name]
    #: The column and the condition of each gate.
    gates: list[tuple[Name, str]]
    at_risk: int
    left: int


def causes_of_leaving(
    candidates: Sequence[Column], at_risk: np.ndarray, left: np.ndarray, design: Design | None
) -> Leaving:
    """Search the rows `at_risk` for the causes and gates of `left`, among the candidates."""
    rows = np.flatnonzero(at_risk)
    left, columns = left[rows], [column.on_rows(rows) for column in candidates]
    columns = [c for c in columns if c.profile.low < c.profile.high and c.observed[left].any()]
    if not columns or left.all():
        return Leaving([], [], len(rows), int(left.sum()))
    stayed = Column(None, "binary", np.where(left, np.nan, np.arange(len(rows)) % 2))
    table = Table([*columns, stayed], design and design.on_rows(rows))
    mask = int(table.mask_of[-1])
    found = find_causes(table, AUTO, [], {mask: find_gates(table)[mask]}).mechanisms[mask]
    return Leaving(
        [table.names[j] for j in found.all_causes],
        [(table.names[gate.column], gate.condition) for gate in found.gates],
        int(found.applies.sum()),
        int((left & found.applies).sum()),
    )


def waves_in(table: Table, causes: Causes, derivations: Sequence[Derivation]) -> list[Wave]:
    """The chain of drop-out in a wide table. It is empty unless two waves or more form one."""
    if len(causes.mechanisms) < 2:
        return []
    chain = _numbered_chain(table, causes) or _nested_chain(table, causes, derivations)
    waves: list[Wave] = []
    gone_before, first_before = np.zeros(table.rows, bool), None
    for place, members in enumerate(chain):
        members = sorted(members, key=lambda j: -table.columns[j].count)
        gone, first = _gone(table, members), table.columns[members[0]]
        later = {j for wave in chain[place:] for j in wave}
        candidates = [column for j, column in enumerate(table.columns) if j not in later]
        found = causes_of_leaving(candidates, ~gone_before, gone, table.design)
        waves.append(
            Wave(
                [table.names[j] for j in members],
                first_before.name if first_before else None,
                found.causes,
                [condition for _, condition in found.gates],
                found.at_risk,
                found.left,
                bool(first_before and not (first.observed & ~first_before.observed).any()),
            )
        )
        gone_before, first_before = gone, first
    return waves


def _gone(table: Table, members: Sequence[int]) -> np.ndarray:
    return ~table.masks[table.mask_of[members]].any(axis=0)


def _stays_away(earlier: np.ndarray, later: np.ndarray, share: float) -> bool:
    """Whether those who miss a wave miss the next too, beyond chance, and others join them."""
    both, rate = np.count_nonzero(earlier & later), later.mean()
    if not both or both < share * earlier.sum() or (later & ~earlier).sum() < MIN_CELLS:
        return False
    return bool(both * math.log(both / earlier.sum() / rate) > EVIDENCE)


def _numbered_chain(table: Table, causes: Causes) -> list[list[int]]:
    """Waves of columns that are named like sbp_2 and bmi_2. Single cells may be missing too."""
    gates = {gate.column for one in causes.mechanisms.values() for gate in one.gates}
    numbers: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for j, name in enumerate(table.names):
        if j not in gates and (match := _NUMBERED.fullmatch(str(name))):
            numbers[match[1], match[3]][int(match[2])] = j
    waves = defaultdict(list)
    for number, j in (one for own in numbers.values() if len(own) > 1 for one in own.items()):
        if table.mask_of[j]:
            waves[number].append(j)
    chain = [waves[number] for number in sorted(waves) if len(waves[number]) > 1]
    chain = [members for members in chain if _is_lost_together(table, members)]
    gone = [_gone(table, members) for members in chain]
    links = [_stays_away(*pair, MOSTLY) for pair in itertools.pairwise(gone)]
    if not any(links):
        return []
    return chain[links.index(True) : len(chain) - links[::-1].index(True)]


def _is_lost_together(table: Table, members: Sequence[int]) -> bool:
    missing = np.median([table.rows - table.columns[j].count for j in members])
    return bool(_gone(table, members).sum() >= TOGETHER * missing)


def _nested_chain(
    table: Table, causes: Causes, derivations: Sequence[Derivation]
) -> list[list[int]]:
    """The longest run of masks in which once missing is always missing."""
    chains: dict[int, list[int]] = {}
    for earlier, later in _nestings(table, causes, derivations):
        longer = [*chains.get(earlier, [earlier]), later]
        chains[later] = max(chains.get(later, []), longer, key=len)
    longest: list[int] = max(chains.values(), key=len, default=[])
    chain = [np.flatnonzero(table.mask_of == mask).tolist() for mask in longest]
    return chain if _repeats_columns(table, chain) else []


def _repeats_columns(table: Table, chain: list[list[int]]) -> bool:
    """Waves repeat names, or at least their size. The parts of one examination merely nest."""
    stems = [{re.sub(r"\d+", "", str(table.names[j])) for j in members} for members in chain]
    is_even = len(set(map(len, chain))) == 1 and sum(map(len, chain)) > 2
    return is_even or all(a & b for a, b in itertools.pairwise(stems))


def _nestings(
    table: Table, causes: Causes, derivations: Sequence[Derivation]
) -> Iterator[tuple[int, int]]:
    """Pairs of masks, the fullest first. A follow-up or a total is nested for another reason."""
    masks, firsts = np.unique(table.mask_of[table.incomplete], return_index=True)
    overlap = table.overlap[np.ix_(*[table.incomplete[firsts]] * 2)]
    counts = overlap.diagonal()
    explained = {
        (table.mask_of[j], table.mask_of[one.column]) for one in derivations for j in one.sources
    }
    explained |= {(later, earlier) for earlier, later in explained}
    for mask, mechanism in causes.mechanisms.items():
        explained |= {(table.mask_of[gate.column], mask) for gate in mechanism.gates}
    pairs = np.argwhere((overlap == counts) & (counts[:, None] > counts))
    for a, b in masks[pairs[np.argsort(-counts[pairs[:, 1]], kind="stable")]].tolist():
        if (a, b) not in explained and _stays_away(~table.masks[a], ~table.masks[b], 1):
            yield a, b
