"""The machine code of kernels, kept on disk between runs by numba's own cache."""

import functools
import hashlib
import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from mgraph._runtime.compiler import IS_KNOWN

_DEFINES_KERNELS = re.compile(rb"@(\w+\.)?(kernel|inner|leaf|overload)\b")


class KernelCache(NullCache):
    """One kernel's cache, which looks for a folder only once the kernel is called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @functools.cached_property
    def _on_disk(self) -> Any:
        try:
            cache = (_QuickCache if IS_KNOWN else FunctionCache)(self.function)
        except RuntimeError:  # No folder can be written to, so each run compiles anew.
            return NullCache()
        # Numba watches only a kernel's own file, but the code holds its callees' from others.
        index, package = cache._cache_file, self.function.__module__.split(".")[0]
        index._source_stamp = index._source_stamp, _digest(package)
        return cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._on_disk.load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._on_disk.save_overload(signature, compiled)

    def flush(self) -> None:
        self._on_disk.flush()


class _QuickCache(FunctionCache):
    """Loads machine code without first importing all that numba would need to compile it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        importlib.import_module("numba.cpython.hashing")  # Code that hashes links with its keys.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@functools.cache
def _digest(package: str) -> str:
    """Return a hash of all the files of a package that define kernels."""
    folders = getattr(sys.modules.get(package), "__path__", ())
    sources = (path.read_bytes() for f in folders for path in sorted(Path(f).rglob("*.py")))
    return hashlib.sha256(b"".join(filter(_DEFINES_KERNELS.search, sources))).hexdigest()
