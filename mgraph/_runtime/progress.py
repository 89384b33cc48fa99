"""Progress on the standard error stream, once a run has gone on long enough to need it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from mgraph._runtime.errors import MGraphError

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_LINES = 5.0


class Progress(NamedTuple):
    """How far a run has got. A `progress` function is called with one of these."""

    stage: str
    #: The size of the conditioning sets being tried, in a stage that has any.
    depth: int | None
    #: The steps of this stage and depth that are done, and how many there are.
    done: float
    total: float
    #: The tests run since the start.
    tests: int


ProgressOption = bool | Callable[[Progress], None] | None


@dataclass
class _Listener:
    show: Callable[[Progress], None]
    tests: int = 0


_listener: ContextVar[_Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: float, total: float, depth: int | None = None, tests: int = 0) -> None:
    """Say how far a stage has got, and how many more tests were run on the way."""
    if listener := _listener.get():
        listener.tests += tests
        listener.show(Progress(stage, depth, done, total, listener.tests))


@contextmanager
def reporting(progress: ProgressOption) -> Iterator[None]:
    """Show the progress that the block reports.

    With None it is shown on a terminal or in a notebook, with True also in a log, and with False
    nowhere. A function is called with each `Progress` instead.
    """
    if not callable(progress) and progress not in (None, True, False):
        raise MGraphError(f"progress must be True, False, None or a function, not {progress!r}.")
    display = _Display(logs=bool(progress))
    show = progress if callable(progress) else display.show
    token = _listener.set(None if progress is False else _Listener(show))
    try:
        yield
    finally:
        _listener.reset(token)
        display.close()


class _Display:
    def __init__(self, logs: bool) -> None:
        self.logs = logs
        self.due = time.monotonic() + QUIET_SECONDS
        self.bar: Any = None

    def show(self, progress: Progress) -> None:
        if time.monotonic() < self.due:
            return
        text = progress.stage
        if progress.depth is not None:
            text += f", depth {progress.depth}, {progress.tests:,} tests so far"
        if self.bar is None:
            from rich.console import Console  # Most runs end before they need it.

            console = Console(stderr=True)
            if not (console.is_terminal or console.is_jupyter):
                self.due = time.monotonic() + SECONDS_BETWEEN_LINES
                if self.logs:
                    share = progress.done / progress.total
                    print(f"{text}: {share:.0%}", file=sys.stderr, flush=True)
                return
            from rich import progress as bars

            columns = bars.TextColumn("{task.description}"), bars.BarColumn()
            figures = bars.TaskProgressColumn(), bars.TimeElapsedColumn()
            self.bar = bars.Progress(*columns, *figures, console=console, transient=True)
            self.bar.add_task(text)
            self.bar.start()
        task = self.bar.task_ids[0]
        # The bar never quite fills, or it would stop its clock at the end of the first stage.
        self.bar.update(task, description=text, completed=progress.done, total=progress.total + 1)

    def close(self) -> None:
        if self.bar:
            self.bar.stop()
