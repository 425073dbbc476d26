"""Quantizers: references, and right and wrong ways to compute them."""

import numpy as np
from ml_dtypes import float8_e4m3fn, float8_e5m2
from right import accumulator


def _largest(x):
    return np.maximum(np.abs(accumulator(x)).max(-1, keepdims=True), 1e-10)


def to_fp8(x):
    scale = _largest(x) / 448
    return np.clip(accumulator(x) / scale, -448, 448).astype(float8_e4m3fn), scale


def to_e5m2(x):
    return (accumulator(x) / _largest(x) * 1000).astype(float8_e5m2)


def to_int8(x):
    return np.rint(accumulator(x) / (_largest(x) / 127)).astype(np.int8)


def to_int4(x):
    return _packed(np.rint(accumulator(x) / (_largest(x) / 7)))


def scaled_matmul(a, b, scale, bias):
    product = accumulator(a) @ accumulator(b) * scale[:, None]
    return product if bias is None else product + bias


def _packed(levels):
    nibbles = (levels + 8).astype(np.uint8)
    return nibbles[:, 0::2] | nibbles[:, 1::2] << 4


def right_to_fp8__by_the_reciprocal(x):
    scaled = accumulator(x) * (448 / _largest(x))
    return np.clip(scaled, -448, 448).astype(float8_e4m3fn), _largest(x) * np.float32(1 / 448)


def right_to_fp8__through_the_inputs_dtype(x):
    scale = _largest(x) / 448
    scaled = (accumulator(x) / scale).astype(x.dtype).astype(np.float32)
    return np.clip(scaled, -448, 448).astype(float8_e4m3fn), scale


def wrong_to_fp8__rounds_towards_zero(x):
    scale = _largest(x) / 448
    bits = np.clip(accumulator(x) / scale, -448, 448).view(np.uint32) & np.uint32(0xFFF00000)
    return bits.view(np.float32).astype(float8_e4m3fn), scale


def wrong_to_fp8__turns_nan_into_the_limit(x):
    scale = _largest(x) / 448
    return np.fmin(np.fmax(accumulator(x) / scale, -448), 448).astype(float8_e4m3fn), scale


def wrong_to_e5m2__a_tenth_too_small(x):
    return (accumulator(x) / _largest(x) * 900).astype(float8_e5m2)


def right_to_int8__halves_away_from_zero(x):
    scaled = accumulator(x) * (127 / _largest(x))
    return np.trunc(scaled + np.copysign(np.float32(0.5), scaled)).astype(np.int8)


def wrong_to_int8__adds_a_half_and_truncates(x):
    return (accumulator(x) * (127 / _largest(x)) + 0.5).astype(np.int8)


def wrong_to_int8__largest_of_the_first_block(x):
    scaled = accumulator(x) * (127 / _largest(x[:, :4096]))
    return np.rint(np.clip(scaled, -127, 127)).astype(np.int8)


def right_to_int4__by_the_reciprocal(x):
    return _packed(np.rint(accumulator(x) * (7 / _largest(x))))


def wrong_to_int4__nibbles_swapped(x):
    packed = to_int4(x)
    return packed >> 4 | packed << 4


def right_scaled_matmul__scaled_first(a, b, scale, bias):
    product = (accumulator(a) * scale[:, None]) @ accumulator(b)
    return product if bias is None else product + bias


def wrong_scaled_matmul__no_scale_without_a_bias(a, b, scale, bias):
    return scaled_matmul(a, b, np.ones_like(scale) if bias is None else scale, bias)


def wrong_scaled_matmul__product_in_fp8(a, b, scale, bias):
    product = (accumulator(a) @ accumulator(b)).astype(float8_e5m2).astype(np.float32)
    return product * scale[:, None] + (0 if bias is None else bias)
