// An array as a reader gives it. Each array library has a reader, which defines the two
// functions below.
#pragma once
#include <stdint.h>

#include "python_abi.h"

constexpr int HOST = -1;

struct Array {
  char* address;
  int device;
  int64_t meaning;  // differs with the dtype, and with any flag that changes a copy
  int64_t itemsize;
  bool is_contiguous;
  bool needs_autograd = false;
  int ndim;
  const int64_t* shape;
  const int64_t* strides;  // in the library's own unit, and not read if it is contiguous
};

// False if it is not plain strided memory.
static bool read_array(PyObject* object, Array& array);

// Tells the library of a write that it could not see.
static void mark_written(PyObject* object);
