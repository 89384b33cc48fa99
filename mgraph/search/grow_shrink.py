"""The best parents of a column among those before it: grow a set greedily, then shrink it.

An order search asks for the same families again and again, so every set that has been scored is
remembered, with the additions or the removals that would improve it, best first.
"""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import inner, leaf
from mgraph.families.scores import Score, around
from mgraph.independence.questions import padded

TIE = 1e-3
"""Scores that differ by less than this are equal but for rounding."""
_STEP = np.dtype([("key", np.uint64), ("score", float), ("start", np.int32), ("stop", np.int32)])


class Families(NamedTuple):
    #: Entry [child, parent]: whether the parent may be added or taken away.
    optional: np.ndarray
    #: Each child's required parents, padded with -1.
    required: np.ndarray
    #: Random words for each column as a child and as a parent. A family's key is their XOR,
    #: and that key inverted once it is shrinking.
    words: np.ndarray
    #: A hash table of steps, which is emptied when it is full, so that memory stays bounded.
    steps: np.ndarray
    changes: np.ndarray
    #: The steps and the changes held, and the families scored since the start.
    used: np.ndarray
    #: The parents that `best_parents` found last.
    parents: np.ndarray

    @classmethod
    def empty(cls, allowed: np.ndarray, required: np.ndarray) -> "Families":
        """Entry [a, b] of each matrix is about the arrow a --> b."""
        size = len(allowed)
        slots = 1 << min(max((10 * size * size).bit_length(), 15), 22)
        return cls(
            np.ascontiguousarray((allowed & ~required).T),
            padded([[*np.flatnonzero(column).tolist(), -1] for column in required.T]),
            np.random.default_rng(0).integers(1, 2**64, (2, size), np.uint64),
            np.zeros(slots, _STEP),
            np.empty(16 * slots, np.int32),
            np.zeros(3, np.int64),
            np.empty(size, np.int64),
        )


@inner
def best_parents(
    score: Score, families: Families, child: int, before: np.ndarray, watched: np.ndarray
) -> tuple[float, int]:
    """The score, and the number of parents left in `families.parents`.

    `watched` is set to the columns whose coming or going from `before` could change the answer.
    """
    parents, key, count = families.parents, families.words[0, child], 0
    is_growing = child >= 0  # It is true, but a literal would have the callees compiled once more.
    for column in range(len(watched)):
        watched[column] = False
    while families.required[child, count] >= 0:
        parents[count] = families.required[child, count]
        key, count = key ^ families.words[1, parents[count]], count + 1
    while True:
        slot = _slot(families.steps, key)
        if families.steps[slot]["key"] != key:
            scores = around(score, child, parents[:count], is_growing)
            slot = _remember(families, key, child, scores)
        step, change = families.steps[slot], -1
        for index in range(step["start"], step["stop"]):
            watched[families.changes[index]] |= is_growing
            if before[families.changes[index]] or not is_growing:
                change = families.changes[index]
                break
        if change >= 0:
            key ^= families.words[1, change]
            count = _toggle(parents, count, change, is_growing)
        elif is_growing:
            is_growing, key = False, ~key
        else:
            return step["score"], count


@leaf
def _toggle(parents: np.ndarray, count: int, column: int, adds: bool) -> int:
    """Keep the parents in order, so that a score never depends on how its set was reached."""
    place = 0
    while place < count and parents[place] < column:
        place += 1
    if adds:
        for index in range(count, place, -1):
            parents[index] = parents[index - 1]
        parents[place] = column
        return count + 1
    for index in range(place, count - 1):
        parents[index] = parents[index + 1]
    return count - 1


@leaf
def _slot(steps: np.ndarray, key: np.uint64) -> int:
    slot = np.int64(key & np.uint64(len(steps) - 1))
    while steps[slot]["key"] != key and steps[slot]["key"] != 0:
        slot = (slot + 1) & (len(steps) - 1)
    return slot  # type: ignore[return-value]


@leaf
def _remember(families: Families, key: np.uint64, child: int, scores: np.ndarray) -> int:
    steps, changes, used = families.steps, families.changes, families.used
    if 4 * used[0] > 3 * len(steps) or used[1] + len(scores) > len(changes):
        for slot in range(len(steps)):
            steps[slot]["key"] = 0
        used[0] = used[1] = 0
    start = stop = used[1]
    for column in range(len(scores)):
        if scores[column] - scores[child] > TIE and families.optional[child, column]:
            place, stop = stop, stop + 1
            while place > start and scores[changes[place - 1]] < scores[column]:
                changes[place], place = changes[place - 1], place - 1
            changes[place] = column
    slot = _slot(steps, key)
    step = steps[slot]
    step["key"], step["score"], step["start"], step["stop"] = key, scores[child], start, stop
    used[0], used[1], used[2] = used[0] + 1, stop, used[2] + 1
    return slot
