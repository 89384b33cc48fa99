"""What the program may do to start and end quickly, since it has the process to itself."""

import atexit
import functools
import gc
import importlib
from collections.abc import Callable
from typing import Any

from mgraph._runtime.deferred import Deferred

UNUSED_BY_SCIPY = ("f2py", "testing")
"""SciPy copies every name of NumPy's, and so would import these large parts without using them."""


def begin() -> None:
    """Pause the collector of cycles until a command starts: what is imported is never garbage."""
    gc.disable()
    atexit.register(gc.freeze)  # Nor need it be taken apart at the end.


def after_imports(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command import the libraries that all commands use, and then resume collecting."""

    @functools.wraps(command)
    def started(**options: Any) -> None:
        if not gc.isenabled():
            import numpy as np

            for name in UNUSED_BY_SCIPY:
                vars(np).setdefault(name, Deferred(f"numpy.{name}"))
            importlib.import_module("mgraph.api.discover")
            gc.freeze()
            gc.enable()
        command(**options)

    return started
