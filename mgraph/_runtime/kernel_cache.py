"""The machine code of kernels, kept on disk between runs by numba's own cache."""

import functools
import glob
import hashlib
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from mgraph._runtime.compiler import IS_KNOWN

_DEFINES_KERNELS = re.compile(rb"@(\w+\.)?(kernel|inner|leaf|overload)\b|from numba\.core")


class KernelCache(NullCache):
    """One kernel's cache, which looks for a folder only once the kernel is called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        #: Another process that was started to compile this kernel.
        self.filler: Any = None

    @functools.cached_property
    def _on_disk(self) -> Any:
        try:
            cache = (_QuickCache if IS_KNOWN else FunctionCache)(self.function)
        except RuntimeError:  # No folder can be written to, so each run compiles anew.
            return NullCache()
        # Numba watches only a kernel's own file, but the code holds its callees' from others.
        index, package = cache._cache_file, self.function.__module__.split(".")[0]
        index._source_stamp = index._source_stamp, _digest(package), _digest("mgraph")
        return cache

    def is_empty(self) -> bool:
        """Whether the machine code could be kept on disk, but none is."""
        can_keep = isinstance(self._on_disk, FunctionCache)
        return can_keep and not self._on_disk._cache_file._load_index()

    def load_overload(self, signature: Any, context: Any) -> Any:
        while self.filler and self.filler.poll() is None:
            if compiled := self._on_disk.load_overload(signature, context):
                return compiled
            time.sleep(0.02)
        return self._on_disk.load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self.is_empty():
            # Numba writes the index first. Outdated code must not be found under its new entry.
            name = f"{glob.escape(self._on_disk._impl.filename_base)}.*.nbc"
            for outdated in Path(self._on_disk.cache_path).glob(name):
                with suppress(OSError):
                    outdated.unlink()
        self._on_disk.save_overload(signature, compiled)

    def flush(self) -> None:
        self._on_disk.flush()


class _QuickCache(FunctionCache):
    """Loads machine code alone, where numba would also make ready to compile more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            if saved := self._cache_file.load(self._index_key(signature, context.codegen())):
                return self._rebuilt(context, *saved)
        return None

    def _rebuilt(self, context: Any, code: Any, described: Any, *rest: Any) -> Any:
        name, kind, (machine_code, bitcode) = code
        if b"hashsecret" in machine_code:  # Numba defines these symbols as it makes ready.
            context.refresh()
        rtsys.initialize(context)
        # The intermediate code is of use only if a kernel that calls this one is compiled later.
        context.codegen()._engine._defined_symbols.add(described.llvm_cpython_wrapper_name)
        code = name, kind, (machine_code, llvm.parse_assembly("").as_bitcode())
        compiled = self._impl.rebuild(context, (code, described, *rest))
        compiled.library._get_module_for_linking = lambda: llvm.parse_bitcode(bitcode)
        return compiled


@functools.cache
def _digest(package: str) -> str:
    """Return a hash of all the files of a package that define kernels, or compile them."""
    folders = getattr(sys.modules.get(package), "__path__", ())
    sources = (path.read_bytes() for f in folders for path in sorted(Path(f).rglob("*.py")))
    return hashlib.sha256(b"".join(filter(_DEFINES_KERNELS.search, sources))).hexdigest()
