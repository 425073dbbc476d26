// Element types. Each float is a struct of its bits that converts to and from double.
#pragma once
#include "device.h"

enum Type { BOOL, INT32, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 };

struct Half { unsigned short bits; };
struct Brain { unsigned short bits; };
struct Single { float bits; };
struct Double { double bits; };

union Word { float value; unsigned bits; };
DEVICE float as_float(unsigned bits) { Word word; word.bits = bits; return word.value; }
DEVICE unsigned as_bits(float value) { Word word; word.value = value; return word.bits; }

DEVICE double read(Double x) { return x.bits; }
DEVICE double read(Single x) { return x.bits; }
DEVICE double read(Brain x) { return as_float((unsigned)x.bits << 16); }
DEVICE double read(Half x) {
  const unsigned moved = (x.bits & 0x7FFFu) << 13;
  const float size = moved >= 0x0F800000 ? as_float(moved | 0x7F800000) : as_float(moved) * 0x1p112f;
  return x.bits & 0x8000 ? -size : size;
}

DEVICE void write(Double& x, double value) { x.bits = value; }
DEVICE void write(Single& x, double value) { x.bits = (float)value; }
DEVICE void write(Brain& x, double value) {
  const unsigned bits = as_bits((float)value);
  x.bits = value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
DEVICE void write(Half& x, double value) {
  const unsigned bits = as_bits((float)value), size = bits & 0x7FFFFFFF;
  const unsigned normal = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
  const unsigned subnormal = as_bits(as_float(size) + 0.5f) - as_bits(0.5f);
  const unsigned code = size < 0x38800000 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
  x.bits = value != value ? 0x7E00 : code | (bits >> 16 & 0x8000);
}

DEVICE int size_of(int type) {
  if (type == BOOL) return 1;
  if (type == FLOAT16 || type == BFLOAT16) return 2;
  if (type == INT32 || type == FLOAT32) return 4;
  return type == COMPLEX128 ? 16 : 8;
}
