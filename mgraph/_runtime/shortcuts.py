"""Direct code for the few library functions that every kernel calls.

Numba compiles `max` or `np.zeros` as a function of its own, anew for each list of argument types,
which takes as long as a small kernel does. These write the same few instructions in place. Any
call that they do not know is left to numba.
"""

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin
from numba.np.arrayobj import populate_array

_NUMBERS = (types.Integer, types.Float, types.Boolean)
_INDEXING = (*_NUMBERS, types.Array, types.BaseTuple)


@functools.cache
def with_shortcuts(numbas: Any) -> Any:
    """A copy of numba's typing context that knows the shortcuts, and remembers plain operations."""
    context = copy.copy(numbas)
    replaced = {
        numbas.resolve_value_type(function): _function_type(numbas, function, *shortcut)
        for function, shortcut in _SHORTCUTS.items()
    }
    remembered = functools.cache(lambda func, args: numbas.resolve_function_type(func, args, {}))

    def resolve_value_type(value: Any) -> Any:
        found = numbas.resolve_value_type(value)
        return replaced.get(found, found)

    def resolve_function_type(function: Any, args: Any, keywords: Any) -> Any:
        is_operator = getattr(function, "__module__", None) == "_operator"
        plain = _INDEXING if function in (operator.getitem, operator.setitem) else _NUMBERS
        if is_operator and not keywords and all(isinstance(a, plain) for a in args):
            return remembered(function, tuple(args))
        return numbas.resolve_function_type(function, args, keywords)

    context.resolve_value_type = resolve_value_type
    context.resolve_function_type = resolve_function_type
    return context


def _function_type(numbas: Any, function: Any, result: Callable, write: Callable) -> Any:
    """The type of a function whose first template is the shortcut."""

    class Shortcut(AbstractTemplate):
        key, metadata = function, {"target": "cpu"}

        def generic(self, args: Any, keywords: Any) -> Any:
            found = None if keywords else result(self.context, args)
            return None if found is None else found(*args)

        def get_impl_key(self, _: Any) -> Any:
            return write

    lower_builtin(write, types.VarArg(types.Any))(write)
    return types.Function([Shortcut, *numbas.resolve_value_type(function).templates])


def _common_type(context: Any, args: Any) -> Any:
    if len(args) > 1 and all(isinstance(a, types.Integer | types.Float) for a in args):
        return context.unify_types(*map(types.unliteral, args))
    return None


def _extreme(beats: Callable, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.return_type
    compare = context.get_function(beats, types.boolean(kind, kind))
    best, *others = (
        context.cast(builder, *typed, kind) for typed in zip(args, signature.args, strict=True)
    )
    for other in others:
        best = builder.select(compare(builder, (other, best)), other, best)
    return best


def _array_type(_: Any, args: Any) -> Any:
    shape, dtype = (*args, types.NumberClass(types.float64))[:2]
    lengths = list(shape) if isinstance(shape, types.BaseTuple) else [shape]
    is_plain = lengths and all(isinstance(length, types.Integer) for length in lengths)
    if is_plain and len(args) < 3 and isinstance(dtype, types.NumberClass):
        return types.Array(dtype.instance_type, len(lengths), "C")
    return None


def _allocate(clears: bool, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, shape = signature.return_type, signature.args[0]
    typed: Any = [(args[0], shape)]
    if isinstance(shape, types.BaseTuple):
        typed = zip(cgutils.unpack_tuple(builder, args[0]), shape, strict=True)
    lengths = [context.cast(builder, *length, types.intp) for length in typed]
    item = context.get_data_type(kind.dtype)
    strides = [context.get_constant(types.intp, context.get_abi_sizeof(item))]
    for length in reversed(lengths):
        strides.insert(0, builder.mul(strides[0], length))
    size = strides.pop(0)
    memory = context.nrt.meminfo_alloc_aligned(builder, size, 32)
    data = context.nrt.meminfo_data(builder, memory)
    if clears:
        cgutils.memset(builder, data, size, 0)
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, item.as_pointer())
    return populate_array(array, data, lengths, strides, strides[-1], memory)._getvalue()


_SHORTCUTS: dict[Any, tuple[Callable, Callable]] = {
    max: (_common_type, lambda *call: _extreme(operator.gt, *call)),
    min: (_common_type, lambda *call: _extreme(operator.lt, *call)),
    np.empty: (_array_type, lambda *call: _allocate(False, *call)),
    np.zeros: (_array_type, lambda *call: _allocate(True, *call)),
}
