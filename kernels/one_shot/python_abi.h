// The part of Python's stable ABI that we call. Many hosts have a compiler but no Python.h.
#pragma once
#include <stdint.h>

using PyObject = struct _object;

struct _object {
  intptr_t references;
  PyObject* type;
};

struct PyMethodDef {
  const char* name;
  void* function;
  int flags;
  const char* doc;
};

constexpr int METH_FASTCALL = 0x80;

extern "C" {
extern PyObject _Py_NoneStruct;
PyObject* Py_BuildValue(const char*, ...);
void Py_DecRef(PyObject*);
void Py_IncRef(PyObject*);
char* PyBytes_AsString(PyObject*);
PyObject* PyBytes_FromStringAndSize(const char*, intptr_t);
intptr_t PyBytes_Size(PyObject*);
PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject*, PyObject*);
PyObject* PyErr_NoMemory();
void PyEval_RestoreThread(void*);
void* PyEval_SaveThread();
PyObject* PyList_GetItem(PyObject*, intptr_t);
intptr_t PyList_Size(PyObject*);
long long PyLong_AsLongLong(PyObject*);
void* PyLong_AsVoidPtr(PyObject*);
PyObject* PyObject_CallFunction(PyObject*, const char*, ...);
PyObject* PyTuple_GetItem(PyObject*, intptr_t);
intptr_t PyTuple_Size(PyObject*);
}

// Thrown when Python's error is set, so that the entry point hands it to the caller.
struct PythonError {};

// Owns the result of a call into Python.
struct Owned {
  PyObject* const object;

  explicit Owned(PyObject* result) : object(result) {
    if (!object) throw PythonError{};
  }
  Owned(const Owned&) = delete;
  ~Owned() { Py_DecRef(object); }
};
