// The casts of PyTorch's Tensor.copy_. They are written once, over dtype codes: a FixedCast lets
// the compiler fold the codes away, and an AnyCast reads them at run time.
#pragma once
#include "cell.cuh"
#include "small_floats.cuh"
#include "table.cuh"

// Through int64, so that a negative value wraps when the result is unsigned.
template <class Float>
DEVICE u64 truncate(Float value, u32 to) {
  if (to == UINT64 && value >= (Float)0x1p63) return (u64)value;
  return low_bytes((u64)(i64)value, size_of(to));
}

DEVICE u64 cast_real(u64 bits, u32 from, u32 to) {
  if (from == to) return bits;
  float value;  // every narrower float is rounded from float32, as in PyTorch
  if (is_integer(from)) {
    const u32 spare = 64 - 8 * size_of(from);
    i64 integer = is_signed_integer(from) ? (i64)(bits << spare) >> spare : (i64)bits;
    if (from == BOOL) integer = bits != 0;
    if (is_integer(to)) return low_bytes(integer, size_of(to));
    if (to == FLOAT64) return bit_cast<u64>(from == UINT64 ? (double)bits : (double)integer);
    value = from == UINT64 ? (float)bits : (float)integer;
  } else if (from == FLOAT64) {
    if (is_integer(to)) return truncate(bit_cast<double>(bits), to);
    value = (float)bit_cast<double>(bits);
  } else {
    value = widen((u32)bits, from);
    if (is_integer(to)) return truncate(value, to);
    if (to == FLOAT64) return bit_cast<u64>((double)value);
  }
  return narrow(value, to);
}

DEVICE u64 sign_bit_of(u32 type) { return 1ull << (8 * size_of(type) - 1); }

DEVICE bool is_nonzero(u64 bits, u32 type) {
  return (is_integer(type) || is_fnuz(type) ? bits : bits & ~sign_bit_of(type)) != 0;
}

DEVICE u64 negate(u64 bits, u32 type) {
  if (is_integer(type)) return type == BOOL ? bits : low_bytes(0 - bits, size_of(type));
  if (is_fnuz(type) && (bits & 0x7F) == 0) return bits;
  return bits ^ sign_bit_of(type);
}

DEVICE Cell cast_element(Cell element, u32 from, u32 to, u32 flags) {
  const u32 from_part = part_of(from), to_part = part_of(to);
  const u64 real = get_element(element, 0, size_of(from_part)).low;
  const u64 imaginary = is_complex(from) ? get_element(element, 1, size_of(from_part)).low : 0;
  if (to == BOOL) return {is_nonzero(real, from_part) || is_nonzero(imaginary, from_part), 0};

  u64 new_real = cast_real(real, from_part, to_part);
  if (flags & NEGATE) new_real = negate(new_real, to_part);
  if (!is_complex(to)) return {new_real, 0};

  u64 new_imaginary = 0;
  if (is_complex(from)) {
    // Only three types can be parts. Saying so keeps a second copy of every cast out of AnyCast.
    const u32 source = from_part == FLOAT16 ? FLOAT16 : from_part == FLOAT32 ? FLOAT32 : FLOAT64;
    const u32 result = to_part == FLOAT16 ? FLOAT16 : to_part == FLOAT32 ? FLOAT32 : FLOAT64;
    new_imaginary = cast_real(imaginary, source, result);
  }
  if (bool(flags & NEGATE) != bool(flags & CONJUGATE)) new_imaginary ^= sign_bit_of(to_part);
  return with_element({new_real, 0}, 1, size_of(to_part), {new_imaginary, 0});
}

template <u32 From, u32 To>
struct FixedCast {
  static constexpr u32 src_size = size_of(From), dst_size = size_of(To), flags = 0;
  // Elements that a thread loads before it stores one: 16 registers' worth.
  static constexpr u32 BATCH = 64 / larger(4, larger(src_size, dst_size));
};

struct AnyCast {
  u32 from, to, src_size, dst_size, flags;
  static constexpr u32 BATCH = 2;
};

DEVICE AnyCast cast_of(const Copy& copy) {
  return {copy.src_type, copy.dst_type, size_of(copy.src_type), size_of(copy.dst_type), copy.flags};
}

// Casts the first `count` elements of a cell.
template <u32 From, u32 To>
FOLDED DEVICE Cell apply(FixedCast<From, To>, Cell cell, u32 count = 1) {
  if constexpr (From == To) return cell;
  Cell result = {0, 0};
  UNROLL
  for (u32 i = 0; i < count; ++i) {
    const Cell element = cast_element(get_element(cell, i, size_of(From)), From, To, 0);
    result = with_element(result, i, size_of(To), element);
  }
  return result;
}

// One shared copy of the run-time switch keeps the kernel small and quick to compile.
FOLDED DEVICE_CALL Cell cast_at_run_time(u64 low, u64 high, u32 from, u32 to, u32 flags) {
  return cast_element({low, high}, from, to, flags);
}

DEVICE Cell apply(const AnyCast& cast, Cell cell, u32 count = 1) {
  if (cast.from == cast.to && !(cast.flags & (NEGATE | CONJUGATE))) return cell;
  Cell result = {0, 0};
  NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    const Cell element = get_element(cell, i, cast.src_size);
    const Cell converted = cast_at_run_time(element.low, element.high, cast.from, cast.to, cast.flags);
    result = with_element(result, i, cast.dst_size, converted);
  }
  return result;
}
