"""Eight floats that a kernel adds and multiplies as one.

The compiler does not vectorise a loop as short as a patch's row. These are LLVM's own vectors, so they suit any
processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_VECTOR, _INDEX = ir.VectorType(ir.FloatType(), WIDTH), ir.IntType(32)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float32), _INDEX(0))
    return _shuffled(builder, first, [0] * WIDTH)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """From an array and a flat index."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def _load(_typing: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, signature, values), align=4)

    return (_LANES(array, types.intp), generate) if _holds_lanes(array) else None


@intrinsic
def _store(_typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _place(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, lanes), generate) if _holds_lanes(array) else None


@intrinsic
def _filled(_typing: Any, value: Any) -> Any:
    return _LANES(value), lambda context, builder, _signature, values: _as_lanes(context, builder, values[0], value)


@intrinsic
def _total(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = values[0]
        for apart in (4, 2, 1):
            vector = builder.fadd(vector, _shuffled(builder, vector, [lane ^ apart for lane in range(WIDTH)]))
        return builder.extract_element(vector, _INDEX(0))

    return types.float32(lanes), generate


def _define(symbol: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (_as_lanes(context, builder, *each) for each in zip(values, signature.args, strict=True))
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(symbol)(lambda _context: lambda left, right: _LANES if _LANES in (left, right) else None)
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(symbol, *kinds)(generate)


for _symbol, _instruction in (operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"):
    _define(_symbol, _instruction)

load: Any = _load
"""`load(array, start)`: the eight values from a flat index of a contiguous float32 array. Nothing checks its bounds."""
store: Any = _store
"""`store(array, start, lanes)`: the other way."""
filled: Any = _filled
"""`filled(value)`: the same in each lane."""
total: Any = _total
"""`total(lanes)`: their sum."""
