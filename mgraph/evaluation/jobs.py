"""Many independent runs, on this machine's cores or on a Dask cluster."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

from mgraph._runtime.errors import MGraphError

Item = TypeVar("Item")
Output = TypeVar("Output")

WORTH_WORKERS = 6.0
"""Below this many seconds of work, starting worker processes costs more than it saves."""


@contextlib.contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Within the block, jobs go to the Dask scheduler at this address, or of this client."""
    if scheduler is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError as error:
        raise MGraphError(
            "A scheduler needs Dask. Install mgraph with its extra `dask`."
        ) from error
    with contextlib.ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise MGraphError(f"No Dask scheduler answers at {scheduler}: {error}") from error
        stack.enter_context(joblib.parallel_config(backend="dask", client=client))
        yield


def run_jobs(
    job: Callable[[Item], Output], items: Iterable[Item], n_jobs: int | None, seconds: float
) -> Generator[Output, None, None]:
    """Yield each item's output, in order. `seconds` estimates the time of all jobs on one core."""
    import joblib

    backend, chosen = joblib.parallel.get_active_backend()
    is_local = isinstance(backend, joblib.parallel.LokyBackend)
    if n_jobs is None:
        n_jobs = chosen or (1 if is_local and seconds < WORTH_WORKERS else -1)
    # The table travels inside the function. As an argument, Dask would store it on one worker,
    # and lose it if that worker died.
    calls = (joblib.delayed(functools.partial(job, item))() for item in items)
    outputs = joblib.Parallel(n_jobs, return_as="generator", batch_size=1)(calls)
    try:
        for output in outputs:  # noqa: UP028 (`yield from` would close it outside the filter)
            yield output
    finally:
        with warnings.catch_warnings(action="ignore"):  # It warns of jobs cut short on purpose.
            outputs.close()
