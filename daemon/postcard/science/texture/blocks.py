"""Blocks of pixels that kernels hold in vector registers and compute with as if they were numbers.

A block is ROWS rows of LANES float32 or int32 values. It is a generic LLVM vector, so the same
kernels compile to AVX-512, AVX2 or NEON. numba's loop vectoriser cannot do this job: it keeps no
sums in registers across a loop over filter taps.

`load` and `store` check no bounds. `planes.Plane` does, once, when the work is laid out.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")

LANES = 16 if "+avx512f" in _FEATURES else 8
ROWS = 4
_SIZE = ROWS * LANES


class _Block(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Block({dtype}, {_SIZE})")


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, block: _Block) -> None:
        element = manager.lookup(block.dtype).get_value_type()
        super().__init__(manager, block, ir.VectorType(element, _SIZE))


_FLOATS, _INTEGERS = _Block(types.float32), _Block(types.int32)
_I32 = ir.IntType(32)
_FLOAT_VECTOR, _INTEGER_VECTOR = ir.VectorType(ir.FloatType(), _SIZE), ir.VectorType(_I32, _SIZE)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(list(order)))


def _spread(context: Any, builder: Any, value: Any, kind: Any, block: _Block) -> Any:
    """A block as it is; a number in every lane."""
    if kind == block:
        return value
    scalar = context.cast(builder, value, kind, block.dtype)
    vector = builder.insert_element(context.get_value_type(block)(None), scalar, _I32(0))
    return _shuffle(builder, vector, vector, [0] * _SIZE)


def _call(builder: Any, name: str, value: Any, result: Any = _FLOAT_VECTOR) -> Any:
    """One of LLVM's own functions of a float block."""
    kind = ir.FunctionType(result, [_FLOAT_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_SIZE}f32")
    return builder.call(function, [value])


def _row_pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    *outer, y, x = (
        context.cast(builder, value, index_kind, types.intp)
        for value, index_kind in zip(
            cgutils.unpack_tuple(builder, arguments[1]), index_kinds, strict=True
        )
    )
    *outer_strides, row_stride, _ = cgutils.unpack_tuple(builder, array.strides)
    offset = y.type(0)
    for index, stride in zip(outer, outer_strides, strict=True):
        offset = builder.add(offset, builder.mul(index, stride))
    start = builder.bitcast(builder.gep(array.data, [x]), cgutils.voidptr_t)
    row = ir.VectorType(context.get_value_type(kind.dtype), LANES).as_pointer()
    rows = (builder.add(y, y.type(n)) for n in range(ROWS))
    offsets = (builder.add(offset, builder.mul(row_stride, each)) for each in rows)
    return [builder.bitcast(builder.gep(start, [each]), row) for each in offsets]


def _primitive(definition: Callable[..., Any]) -> Any:
    """Callers pass every argument but the first, which is numba's typing context."""
    return intrinsic(definition)


@_primitive
def load(_: Any, array: Any, index: Any) -> Any:
    """The block whose top left corner is `array[index]`. Each row of the array is contiguous."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _row_pointers(context, builder, signature, arguments)
        parts = [builder.load(pointer, align=4) for pointer in pointers]
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [
                _shuffle(builder, left, right, both)
                for left, right in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return _Block(array.dtype)(array, index), generate


@_primitive
def store(_: Any, array: Any, index: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for n, pointer in enumerate(_row_pointers(context, builder, signature, arguments)):
            row = _shuffle(builder, arguments[2], arguments[2], range(n * LANES, (n + 1) * LANES))
            builder.store(row, pointer, align=4)

    return types.void(array, index, _Block(array.dtype)), generate


@_primitive
def full(_: Any, number: Any) -> Any:
    """A block of one float or one integer."""
    block = _INTEGERS if isinstance(number, types.Integer) else _FLOATS

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], number, block)

    return block(number), generate


def _rearrangement(column: Callable[[int], int]) -> Any:
    """Output column x of each row is `column(x)` of two blocks set side by side."""
    sources = [divmod(column(x), LANES) for x in range(LANES)]
    order = [side * _SIZE + row * LANES + x for row in range(ROWS) for side, x in sources]

    def rearrange(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, blocks: Any) -> Any:
            return _shuffle(builder, blocks[0], blocks[1], order)

        return left(left, right), generate

    return _primitive(rearrange)


even_columns = _rearrangement(lambda x: 2 * x)
interleave_left = _rearrangement(lambda x: x % 2 * LANES + x // 2)
interleave_right = _rearrangement(lambda x: x % 2 * LANES + (x + LANES) // 2)


@_primitive
def sqrt(_: Any, block: Any) -> Any:
    return block(block), lambda _, builder, __, values: _call(builder, "sqrt", values[0])


@_primitive
def frexp(_: Any, block: Any) -> Any:
    """(m, e) with block = m · 2^e and 1 ≤ m < 2, for positive values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGER_VECTOR)
        exponent = builder.sub(builder.ashr(bits, _INTEGER_VECTOR(23)), _INTEGER_VECTOR(127))
        mantissa = builder.sub(bits, builder.shl(exponent, _INTEGER_VECTOR(23)))
        parts = builder.bitcast(mantissa, _FLOAT_VECTOR), builder.sitofp(exponent, _FLOAT_VECTOR)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(block, 2)(block), generate


@_primitive
def pack(_: Any, low: Any, high: Any) -> Any:
    """Two float blocks, cut to whole numbers, as the int16 halves of an int32 block."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        low, high = (builder.fptosi(each, _INTEGER_VECTOR) for each in arguments)
        low = builder.and_(low, _INTEGER_VECTOR(0xFFFF))
        return builder.or_(low, builder.shl(high, _INTEGER_VECTOR(16)))

    return _INTEGERS(low, high), generate


@_primitive
def dot(_: Any, first: Any, second: Any) -> Any:
    """low · low + high · high of two packed blocks. x86 has one instruction for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves, wide = ir.VectorType(ir.IntType(16), 2 * _SIZE), ir.VectorType(_I32, 2 * _SIZE)
        products = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in arguments))
        return builder.add(
            *(_shuffle(builder, products, products, range(n, 2 * _SIZE, 2)) for n in (0, 1))
        )

    return _INTEGERS(first, second), generate


def _operator(function: Any, block: _Block, emit: Callable[..., Any]) -> None:
    """Let `function` take a block, and a block or a number."""

    def result(_: Any) -> Any:
        return lambda left, right: block if left == block else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _spread(context, builder, arguments[1], signature.args[1], block)
        return emit(builder, arguments[0], right)

    type_callable(function)(result)
    lower_builtin(function, block, types.Any)(generate)


for _function, _block, _emit in (
    (operator.add, _FLOATS, ir.IRBuilder.fadd),
    (operator.sub, _FLOATS, ir.IRBuilder.fsub),
    (operator.mul, _FLOATS, ir.IRBuilder.fmul),
    (operator.truediv, _FLOATS, ir.IRBuilder.fdiv),
    (operator.add, _INTEGERS, ir.IRBuilder.add),
    (operator.and_, _INTEGERS, ir.IRBuilder.and_),
    (operator.or_, _INTEGERS, ir.IRBuilder.or_),
):
    _operator(_function, _block, _emit)


@_primitive
def larger_magnitude(_: Any, largest: Any, block: Any) -> Any:
    """max(largest, |block|)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        largest, magnitude = arguments[0], _call(builder, "fabs", arguments[1])
        return builder.select(builder.fcmp_ordered(">", largest, magnitude), largest, magnitude)

    return _FLOATS(largest, block), generate


@_primitive
def smaller(_: Any, first: Any, second: Any) -> Any:
    """The lesser of two integer blocks, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *arguments), *arguments)

    return _INTEGERS(first, second), generate
