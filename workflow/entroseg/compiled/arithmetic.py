"""Branch-free float32 functions, for row loops that must vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from entroseg.compiled.kernel import inline, kernel

f32 = np.float32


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
    """Of two float32 that are not NaN. Python's `max` in a loop compiles to a slow masked store."""

    def typed(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            single = arguments[0].type
            shape = ir.FunctionType(single, [single, single])
            function = builder.module.declare_intrinsic(name, [single], shape)
            return builder.call(function, arguments, fastmath=("nnan", "nsz"))

        return types.float32(types.float32, types.float32), generate

    return intrinsic(typed)


greater, lesser = _extreme("llvm.maxnum"), _extreme("llvm.minnum")


@inline
def fast_exp(x: Any) -> Any:
    """exp(x) to a relative 1e-5, with x held within +-60 so that nothing turns subnormal."""
    held = min(max(f32(x), f32(-60)), f32(60)) * f32(1.442695041)
    whole = np.floor(held)
    t = held - whole
    power = f32(1.0000026) + t * (
        f32(0.69300383) + t * (f32(0.24144276) + t * (f32(0.052011463) + t * f32(0.013534168)))
    )
    return power * _float_from_bits(np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)))


@inline
def fast_odds(bits: Any) -> Any:
    """2 ** bits to a relative 1e-4, for float32 up to 0. Below -60, or for NaN, it is 2 ** -60."""
    held = bits if bits > f32(-60) else f32(-60)
    whole = np.floor(held)
    t = held - whole
    power = f32(0.9999252) + t * (f32(0.69583356) + t * (f32(0.22606716) + t * f32(0.078024521)))
    return _float_from_bits(np.int32(_bits_from_float(power) + (np.int32(whole) << np.int32(23))))


@inline
def fast_log(x: Any) -> Any:
    """The natural logarithm of a positive float32, to 1e-5."""
    bits = _bits_from_float(f32(x))
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))
    mantissa = _float_from_bits(np.int32(bits - np.int32(exponent << np.int32(23))))
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    series = s * (f32(2) + s * s * (f32(2 / 3) + s * s * f32(0.41)))
    return series + f32(exponent) * f32(0.693147181)


@kernel
def add_products(weights: Any, planes: Any, scores: Any) -> None:
    """scores += weights @ planes. BLAS is avoided, since its sums depend on its thread count."""
    run, (features, count) = 1024, planes.shape
    for start in range(0, count, run):
        length = min(run, count - start)
        for first in range(0, features, 4):
            # Four planes a pass. Past the last one it is taken again, with no weight.
            second, third = min(first + 1, features - 1), min(first + 2, features - 1)
            fourth = min(first + 3, features - 1)
            a, b = planes[first, start:], planes[second, start:]
            c, d = planes[third, start:], planes[fourth, start:]
            for k in range(len(scores)):
                p, q = weights[k, first], weights[k, second] * f32(second > first)
                r, s = (
                    weights[k, third] * f32(third > second),
                    weights[k, fourth] * f32(fourth > third),
                )
                out = scores[k, start:]
                for i in range(length):
                    out[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]


def products(weights: np.ndarray, planes: np.ndarray, start: np.ndarray | None = None) -> Any:
    """(K, features) weights times float32 (features, *shape) planes, added into `start`."""
    sums = np.zeros((len(weights), *planes.shape[1:]), f32) if start is None else start
    flat = np.ascontiguousarray(planes).reshape(len(planes), -1)
    add_products(np.ascontiguousarray(weights, f32), flat, sums.reshape(len(sums), -1))
    return sums
