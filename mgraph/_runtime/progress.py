"""Progress on the standard error stream, once a run has gone on long enough to need it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from mgraph._runtime.errors import MGraphError
from mgraph.search.pace import Progress

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_LINES = 5.0

Report = Callable[[Progress], None]


@contextmanager
def reporting(progress: bool | Report | None) -> Iterator[Report | None]:
    """None shows a bar on a terminal or in a notebook. True also writes lines to a log."""
    if callable(progress):
        yield progress
        return
    if progress not in (None, True, False):
        raise MGraphError(f"progress must be True, False, None or a function, not {progress!r}.")
    display = _Display(logs=bool(progress))
    try:
        yield None if progress is False else display.show
    finally:
        display.close()


class _Display:
    def __init__(self, logs: bool) -> None:
        self.logs = logs
        self.due = time.monotonic() + QUIET_SECONDS
        self.bar: Bar | None = None

    def show(self, progress: Progress) -> None:
        if time.monotonic() < self.due:
            return
        text = progress.stage
        if progress.depth is not None:
            text += f", depth {progress.depth}, {progress.tests:,} tests so far"
        if self.bar is None:
            console = Console(stderr=True)
            if not (console.is_terminal or console.is_jupyter):
                self.due = time.monotonic() + SECONDS_BETWEEN_LINES
                if self.logs:
                    share = progress.done / progress.total
                    print(f"{text}: {share:.0%}", file=sys.stderr, flush=True)
                return
            columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
            self.bar = Bar(*columns, TimeElapsedColumn(), console=console, transient=True)
            self.bar.add_task(text)
            self.bar.start()
        task = self.bar.task_ids[0]
        # Never quite finished, or the bar would stop its clock at the end of the first stage.
        self.bar.update(task, description=text, completed=progress.done, total=progress.total + 1)

    def close(self) -> None:
        if self.bar:
            self.bar.stop()
