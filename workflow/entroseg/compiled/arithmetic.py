"""Branch-free float32 functions, for row loops that must vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from entroseg.compiled.kernel import inline, kernel

f32 = np.float32
RUN = 1024
"""So many pixels of a few planes stay in the fastest cache, from one pass to the next."""


@intrinsic
def _float_from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), generate


@intrinsic
def _bits_from_float(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.int32))

    return types.int32(types.float32), generate


def _extreme(name: str) -> Any:
    """Of two floats that are not NaN. Python's `max` in a loop compiles to a slow masked store."""

    def typed(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            own = arguments[0].type
            shape = ir.FunctionType(own, [own, own])
            function = builder.module.declare_intrinsic(name, [own], shape)
            return builder.call(function, arguments, fastmath=("nnan", "nsz"))

        kind = a if a == b else types.float32
        return kind(kind, kind), generate

    return intrinsic(typed)


greater, lesser = _extreme("llvm.maxnum"), _extreme("llvm.minnum")


@inline
def _doubled(value: Any, times: Any) -> Any:
    return _float_from_bits(np.int32(_bits_from_float(value) + (np.int32(times) << np.int32(23))))


@inline
def fast_exp(x: Any) -> Any:
    """exp(x) to a relative 1e-5, with x held within +-60 so that nothing turns subnormal."""
    held = lesser(f32(x) if f32(x) > f32(-60) else f32(-60), f32(60)) * f32(1.442695041)
    whole = np.floor(held)
    t = held - whole
    power = f32(1.0000026) + t * (
        f32(0.69300383) + t * (f32(0.24144276) + t * (f32(0.052011463) + t * f32(0.013534168)))
    )
    return _doubled(power, whole)


@inline
def fast_odds(bits: Any) -> Any:
    """2 ** bits to a relative 1e-4, for float32 up to 0. Below -60, or for NaN, it is 2 ** -60."""
    held = bits if bits > f32(-60) else f32(-60)
    whole = np.floor(held)
    t = held - whole
    power = f32(0.9999252) + t * (f32(0.69583356) + t * (f32(0.22606716) + t * f32(0.078024521)))
    return _doubled(power, whole)


@inline
def fast_log(x: Any) -> Any:
    """The natural logarithm of a positive float32, to 1e-5."""
    bits = _bits_from_float(f32(x))
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))
    mantissa = _float_from_bits(np.int32(bits - np.int32(exponent << np.int32(23))))
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    series = s * (f32(2) + s * s * (f32(2 / 3) + s * s * f32(0.41)))
    return series + f32(exponent) * f32(0.693147181)


@inline
def add_runs(row: Any, side: Any, sums: Any) -> None:
    """To each of `sums`, its `side` neighbours in `row`. Only a constant stride vectorises."""
    if side == 4:
        for x in range(len(sums)):
            sums[x] += (row[4 * x] + row[4 * x + 1]) + (row[4 * x + 2] + row[4 * x + 3])
    elif side == 2:
        for x in range(len(sums)):
            sums[x] += row[2 * x] + row[2 * x + 1]
    else:
        for x in range(len(sums)):
            sums[x] += row[x]


@inline
def add_run_products(
    weights: Any, planes: Any, start: Any, length: Any, scores: Any, at: Any
) -> None:
    """scores[:, at : at + length] += weights @ planes[:, start : start + length]"""
    features, source, target = len(planes), np.uint64(start), np.uint64(at)
    for a in range(0, features, 4):
        # Four planes a pass. Past the last one it is taken again, with no weight.
        b, c, d = min(a + 1, features - 1), min(a + 2, features - 1), min(a + 3, features - 1)
        for k in range(len(scores)):
            p, q = weights[k, a], weights[k, b] * f32(b > a)
            r, s = weights[k, c] * f32(c > b), weights[k, d] * f32(d > c)
            for place in range(np.uint64(length)):
                i = source + place
                scores[k, target + place] += (
                    p * planes[a, i] + q * planes[b, i] + r * planes[c, i] + s * planes[d, i]
                )


@kernel
def add_products(weights: Any, planes: Any, scores: Any) -> None:
    """scores += weights @ planes. BLAS is avoided, since its sums depend on its thread count."""
    count = planes.shape[1]
    for start in range(0, count, RUN):
        add_run_products(weights, planes, start, min(RUN, count - start), scores, start)


def products(weights: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """(K, features) weights times float32 (features, *shape) planes."""
    sums = np.zeros((len(weights), *planes.shape[1:]), f32)
    add_products(np.ascontiguousarray(weights, f32), flat(np.ascontiguousarray(planes)), flat(sums))
    return sums


def flat(planes: np.ndarray) -> np.ndarray:
    """(planes, *shape) as (planes, pixels)."""
    return planes.reshape(len(planes), -1)
