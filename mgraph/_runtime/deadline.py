"""The one deadline, which every long loop consults so that a run can stop on time.

A stage that should leave time for later ones runs under an earlier deadline of its own.
"""

import itertools
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")

GRACE = 2.0
"""After the deadline, the edges found so far may be oriented for this many more seconds."""


@dataclass
class Deadline:
    #: The moment, on the clock of `time.monotonic`.
    at: float
    #: Whether any work ended early because of this deadline, or of a stage's own.
    was_hit: bool = False


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def seconds_left() -> float:
    return current.at - time.monotonic() if (current := _current.get()) else math.inf


@contextmanager
def deadline(seconds: float = math.inf) -> Iterator[Deadline]:
    """Give the block this many seconds, or as many as are left if that is fewer."""
    outer, own = _current.get(), Deadline(time.monotonic() + min(seconds, seconds_left()))
    token = _current.set(own)
    try:
        yield own
    finally:
        own.at = -math.inf  # After an error or Ctrl-C, threads that are still at work must stop.
        _current.reset(token)
        if outer:
            outer.was_hit |= own.was_hit


def should_hurry(grace: float = 0.0) -> bool:
    """Tell whether a long loop should end now, with what it has.

    Parameters
    ----------
    grace : float, default 0
        Seconds past the time limit that the loop may still use.

    Returns
    -------
    bool
        True once the time limit has passed or Ctrl-C was pressed. The result of the run is
        then marked as partial. Outside a run it is always False.
    """
    if (current := _current.get()) is None or time.monotonic() <= current.at + grace:
        return False
    current.was_hit = True
    return True


def in_time(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items of an orientation step, until the grace period is over."""
    return itertools.takewhile(lambda _: not should_hurry(GRACE), items)
