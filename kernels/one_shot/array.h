// An array as a reader gives it. Each array library has a reader, which defines the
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
  bool is_recorded = false;  // autograd must see what is done with it
  bool is_frozen = false;    // it may be read, but not written
  int ndim;
  const int64_t* shape;
  const int64_t* strides;  // in the library's own unit, and not read if it is contiguous
};

// False if it is not plain strided memory.
static bool read_array(PyObject* object, Array& array);

// What read_array would wait for in a list that is too long for the cache: the array's own record,
// and that of its memory, to which the first may lead.
static const void* array_record(PyObject* object);
static const void* memory_record(PyObject* object);

// Whether something expects to see this thread's operations.
static bool is_intercepted();

// Tells the library of a write that it could not see.
static void mark_written(PyObject* object);
