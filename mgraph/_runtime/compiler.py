"""Numba's compiler, less the work that our kernels do not need. Nobody else's code sees it.

Numba optimises every function three times and makes machine code of it, and then does so again
inside each function that calls it. Here a function that Python cannot call stays as LLVM's
intermediate code, and is optimised once, as part of its caller.
"""

import functools
import sys
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from mgraph._runtime.collector import collector_paused

IS_KNOWN = (0, 62) <= numba.version_info.short <= (0, 68)
"""Whether this numba's insides were checked. Any other compiles in its own, slower way."""


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        _announce()
        if IS_KNOWN:
            state = self.state
            library = _Callee if state.flags.no_cpython_wrapper else _Entry
            state.library = library(state.targetctx.codegen(), function.__qualname__)
            state.library.enable_object_caching()
        with collector_paused():
            return super().compile_extra(function)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _run(self, *passes: str, optimises: bool = False) -> None:
        """Run LLVM's passes of these names, after all the usual ones if it `optimises`."""
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = False  # It takes a sixth of LLVM's time, and gains us nothing.
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        manager = builder.getModulePassManager() if optimises else llvm.ModulePassManager()
        for name in passes:
            getattr(manager, f"add_{name}_pass")()
        manager.run(self._final_module, builder)


class _Callee(_Library):
    """The code of a function that only kernels call."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "linkonce_odr"
        # Callers link with the copy. Nothing is left of the original to make machine code of.
        self._shared_module = self._final_module.clone()
        self._run("global_dead_code_eliminate")


class _Entry(_Library):
    """The code of a function that Python calls."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # It only unpacks the arguments.
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        # Needless counts of references go first, since a loop that has one cannot take SIMD.
        self._run("sroa", "simplify_cfg", "instruction_combine", "simplify_cfg", "refprune")
        self._run("refprune", optimises=True)


@functools.cache
def _announce() -> None:
    print("Compiling kernels. Later runs will skip this.", file=sys.stderr, flush=True)
