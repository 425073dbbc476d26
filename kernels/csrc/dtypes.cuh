// The dtypes, in the order of dtypes.py.
#pragma once
#include "portable.cuh"

enum DType : u32 {
  BOOL, UINT8, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64,
  FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT8_E4M3FNUZ, FLOAT8_E5M2FNUZ, BFLOAT16,
  FLOAT16, FLOAT32, FLOAT64, COMPLEX32, COMPLEX64, COMPLEX128,
};

DEVICE constexpr bool is_integer(u32 type) { return type <= INT64; }
DEVICE constexpr bool is_signed_integer(u32 type) { return type >= INT8 && type <= INT64; }
DEVICE constexpr bool is_complex(u32 type) { return type >= COMPLEX32; }

// These formats have no negative zero: the sign bit alone is their NaN.
DEVICE constexpr bool is_fnuz(u32 type) {
  return type == FLOAT8_E4M3FNUZ || type == FLOAT8_E5M2FNUZ;
}

// The type of a complex number's two parts; any other type is its own part.
DEVICE constexpr u32 part_of(u32 type) {
  return is_complex(type) ? type - COMPLEX32 + FLOAT16 : type;
}

DEVICE constexpr u32 log_size_of(u32 type) {
  if (is_integer(type)) return type == BOOL ? 0 : (type - UINT8) % 4;
  if (is_complex(type)) return type - COMPLEX32 + 2;
  if (type >= FLOAT16) return type - FLOAT16 + 1;
  return type == BFLOAT16 ? 1 : 0;
}

DEVICE constexpr u32 size_of(u32 type) { return 1u << log_size_of(type); }
