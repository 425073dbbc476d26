// Compiled against the installed PyTorch's own headers, so it follows each version's layout.
// TENSOR_IMPL_OFFSET is where a tensor's Python object points to its TensorImpl.
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/TensorImpl.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "array.h"

static c10::TensorImpl* tensor_of(PyObject* object) {
  return *(c10::TensorImpl**)((char*)object + TENSOR_IMPL_OFFSET);
}

static bool read_array(PyObject* object, Array& array) {
  using Key = c10::DispatchKey;
  // Any other key, such as a sparse, fake or batched tensor's, gives the memory another meaning.
  constexpr c10::DispatchKeySet plain_keys({Key::CPU, Key::CUDA, Key::AutogradCPU, Key::AutogradCUDA,
                                            Key::AutocastCPU, Key::AutocastCUDA, Key::ADInplaceOrView,
                                            Key::Negative, Key::Conjugate});
  c10::TensorImpl* tensor = tensor_of(object);
  if (!plain_keys.isSupersetOf(tensor->key_set()) || !tensor->has_storage()) return false;
  try {
    if (tensor->numel() > 0 && !tensor->storage().data()) return false;
    array.address = (char*)tensor->mutable_data();
  } catch (const c10::Error&) {
    return false;
  }
  const c10::Device device = tensor->device();
  array.device = device.is_cuda() ? device.index() : HOST;
  const int dtype = (int)c10::typeMetaToScalarType(tensor->dtype());
  array.meaning = 4 * dtype + 2 * tensor->is_neg() + tensor->is_conj();
  array.itemsize = tensor->itemsize();
  array.is_contiguous = tensor->is_contiguous();
  array.is_recorded = c10::GradMode::is_enabled() && tensor->requires_grad();  // the second is slow
  array.is_frozen = tensor->is_inference() && !c10::InferenceMode::is_enabled();
  array.ndim = tensor->dim();
  array.shape = tensor->sizes().data();
  array.strides = tensor->strides().data();
  return true;
}

static const void* array_record(PyObject* object) { return tensor_of(object); }

static const void* memory_record(PyObject* object) { return tensor_of(object)->unsafe_storage().unsafeGetStorageImpl(); }

static bool is_intercepted() {
  constexpr auto plain_keys = c10::default_included_set | c10::DispatchKeySet(c10::DispatchKey::Dense);
  return !plain_keys.isSupersetOf(c10::impl::tls_local_dispatch_key_set().included_);
}

static void mark_written(PyObject* object) {
  if (c10::TensorImpl* tensor = tensor_of(object); !tensor->is_inference()) tensor->bump_version();
}
