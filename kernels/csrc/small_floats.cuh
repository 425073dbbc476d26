// Conversions between float32 and the 8- and 16-bit floats. Rounding is to nearest, ties to even.
#pragma once
#include "dtypes.cuh"

struct SmallFloat {
  u32 sign_bit, mantissa_bits, bias;
  u32 largest;   // code of the largest finite value
  u32 overflow;  // code for anything larger: infinity, NaN, or `largest` if the format saturates
  u32 nan;
};

DEVICE SmallFloat format_of(u32 type) {
  if (type == FLOAT8_E4M3FN) return {7, 3, 7, 0x7E, 0x7E, 0x7F};
  if (type == FLOAT8_E5M2) return {7, 2, 15, 0x7B, 0x7C, 0x7F};
  if (type == FLOAT8_E4M3FNUZ) return {7, 3, 8, 0x7F, 0x80, 0x80};
  if (type == FLOAT8_E5M2FNUZ) return {7, 2, 16, 0x7F, 0x80, 0x80};
  return {15, 10, 15, 0x7BFF, 0x7C00, 0x7E00};
}

constexpr u32 FLOAT32_INFINITY = 0x7F800000, FLOAT32_NAN = 0x7FC00000;

DEVICE float power_of_two(u32 biased_exponent) { return bit_cast<float>(biased_exponent << 23); }

DEVICE u32 shift_rounding(u32 bits, u32 dropped) {
  return (bits + (1u << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

DEVICE float widen(u32 code, u32 type) {
  if (type == FLOAT32) return bit_cast<float>(code);
  if (type == BFLOAT16) return bit_cast<float>(code << 16);
#ifdef __CUDACC__
  if (type == FLOAT16) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)code));
    return value;
  }
#endif
  const SmallFloat format = format_of(type);
  const u32 magnitude = code & ((1u << format.sign_bit) - 1);
  // Moving the fields into place and then rescaling treats subnormals like any other value.
  const float unscaled = bit_cast<float>(magnitude << (23 - format.mantissa_bits));
  u32 bits = bit_cast<u32>(unscaled * power_of_two(254 - format.bias));
  if (magnitude > format.largest) bits = magnitude == format.overflow ? FLOAT32_INFINITY : FLOAT32_NAN;
  if (is_fnuz(type) && code == format.nan) bits = FLOAT32_NAN;
  return bit_cast<float>(bits | (code >> format.sign_bit << 31));
}

DEVICE u32 narrow(float value, u32 type) {
  const u32 bits = bit_cast<u32>(value), magnitude = bits & 0x7FFFFFFF;
  if (type == FLOAT32) return bits;
#ifdef __CUDACC__
  u16 converted;
  if (type == FLOAT16) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(converted) : "f"(value));
    return converted;
  }
#if __CUDA_ARCH__ >= 800
  if (type == BFLOAT16) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(converted) : "f"(value));
    return converted;
  }
#endif
#endif
  if (type == BFLOAT16) return magnitude > FLOAT32_INFINITY ? 0x7FC0 : shift_rounding(bits, 16);

  const SmallFloat format = format_of(type);
  const u32 dropped = 23 - format.mantissa_bits;
  u32 code;
  if (magnitude < (128 - format.bias) << 23) {
    // A subnormal result. Added to a number whose last bit is worth one subnormal step, the
    // value is rounded by the adder and lands in the low bits.
    const float anchor = power_of_two(128 - format.bias + dropped);
    code = bit_cast<u32>(bit_cast<float>(magnitude) + anchor) - bit_cast<u32>(anchor);
  } else {
    code = shift_rounding(magnitude - ((127 - format.bias) << 23), dropped);
  }
  if (code > format.largest) code = magnitude > FLOAT32_INFINITY ? format.nan : format.overflow;
  if (is_fnuz(type) && code == 0) return 0;
  return code | (bits >> 31 << format.sign_bit);
}
