"""Asking in slices, so that a long search reports its progress and stops on time."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgraph._runtime.threads import should_hurry
from mgraph.independence.questions import Ask


class Progress(NamedTuple):
    stage: str
    #: The size of the conditioning sets being tried, in a stage that has any.
    depth: int | None
    #: The steps of this stage and depth that are done, and how many there are.
    done: float
    total: float
    #: The tests run since the start.
    tests: int


class OutOfTime(Exception):
    pass


@dataclass
class Pace:
    #: The most questions to ask at once.
    batch: int = 20_000
    deadline: float = math.inf
    report: Callable[[Progress], None] | None = None
    tests: int = 0

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline or should_hurry()

    def answers(
        self, ask: Ask, questions: np.ndarray, position: Progress
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each slice of `questions` with its answers, until the time is up."""
        # Questions with no conditioning set are the cheapest, and gain most from large batches.
        step = self.batch * (10 if questions.shape[1] == 2 else 1)
        for start in range(0, len(questions), step):
            if self.is_late():
                raise OutOfTime
            part = slice(start, start + step)
            answers = ask(questions[part])
            self.tests += len(answers)
            if self.report:
                done = min(position.done + start + len(answers), position.total)
                self.report(position._replace(done=done, tests=self.tests))
            yield part, answers
