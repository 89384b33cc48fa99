"""Shorter intermediate code for the commonest statements: arithmetic, and the cells of arrays.

Numba works out their types a second time, and writes three times as many instructions, which LLVM
must then read and remove. Whatever is not plain is left to numba.
"""

import operator
from typing import Any

from numba import types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

_NUMBER = types.Integer | types.Float
_PLAIN = {
    getattr(operator, name)
    for name in ("add", "sub", "mul", "truediv", "eq", "ne", "lt", "le", "gt", "ge")
}


class _BriefLower(Lower):
    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        if operation not in _PLAIN or not all(isinstance(a, _NUMBER) for a in signature.args):
            return super().lower_binop(result, expression, operation)
        sides = map(self._cast_var, (expression.lhs, expression.rhs), signature.args)
        value = self.context.get_function(operation, signature)(self.builder, [*sides])
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = self.typeof(array.name).dtype
        value = self.context.unpack_value(self.builder, kind, cell)
        return self.context.cast(self.builder, value, kind, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, kind, self._cast_var(value, kind), cell)

    def delvar(self, name: str) -> None:
        if self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo():
            super().delvar(name)

    def _cell(self, array: Any, index: Any) -> Any:
        """The address of one number in a contiguous array, or None if this is not such a cell."""
        context, builder = self.context, self.builder
        kind, indexed_by = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(indexed_by, types.BaseTuple)
        places = [*indexed_by] if is_tuple else [indexed_by]
        if not (
            type(kind) is types.Array
            and (kind.layout, kind.aligned, kind.ndim) == ("C", True, len(places))
            and isinstance(kind.dtype, _NUMBER | types.Boolean)
            and all(isinstance(place, types.Integer) for place in places)
            and places
            and not context.enable_boundscheck
        ):
            return None
        model, fields = context.data_model_manager[kind], self.loadvar(array.name)
        indices, offset = self.loadvar(index.name), None
        for axis, place in enumerate(places):
            length = builder.extract_value(fields, [model.get_field_position("shape"), axis])
            at = builder.extract_value(indices, axis) if is_tuple else indices
            at = context.cast(builder, at, place, types.intp)
            if place.signed:  # A negative index counts from the end.
                is_negative = builder.icmp_signed("<", at, at.type(0))
                at = builder.select(is_negative, builder.add(at, length), at)
            offset = builder.add(builder.mul(offset, length), at) if axis else at
        return builder.gep(
            builder.extract_value(fields, model.get_field_position("data")), [offset]
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class BriefLowering(NativeLowering):
    _name = "mgraph_lowering"
    lowering_class = _BriefLower
