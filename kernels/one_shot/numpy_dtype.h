// A dtype in NumPy 2's ABI. CuPy uses the same objects.
#pragma once
#include "python_abi.h"

struct NumpyDtype : PyObject {
  PyObject* scalar_type;
  char kind, letter, byte_order, unused;
  int number;
  uint64_t flags;
  intptr_t itemsize;
};

static int64_t meaning_of(const NumpyDtype& dtype) { return (int64_t)dtype.number * 256 + dtype.byte_order; }
