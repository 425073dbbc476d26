// Reads and validates a list. The rules stay in Python: for each layout that is new to this
// process, recipes.py is asked once how such a pair is copied.
#pragma once
#include <string.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "array.h"
#include "table.cuh"

constexpr size_t MAX_RECIPES = 1 << 16;

// What native.py gives for one array library.
struct Library {
  PyObject* classes;  // its array class, and the subclasses that add nothing to it
  PyObject *recipe_for, *launcher_for, *current_stream, *warn_of_lost_parts;
};

struct Span {
  char *start, *end;
};

// A pair that is ready for a table. Its `copy.first_axis` counts in List::axes.
struct Entry {
  Copy copy;
  Span dst, src;
  u32 blocks, axis_count;
  u32 work;   // its place in List::work
  u32 index;  // its place in the caller's lists
};

// All the pairs of one body.
struct Work {
  u8 route, src_type, dst_type, flags;
  u64 elements;
};

// An entry for arrays at address 0.
struct Recipe {
  struct {
    Copy copy;
    i64 dst_start, dst_end, src_start, src_end, blocks, dense_tile;
  } head;
  std::vector<Axis> axes;
  bool is_for_planner;
  std::vector<int64_t> layout;  // what it is found by
};

static std::string_view bytes_of(const int64_t* words, size_t count) {
  return {(const char*)words, count * sizeof *words};
}

// Reads arrays of the library's plain classes.
struct Reader {
  const Library& library;
  PyObject* known_class = nullptr;

  bool read(PyObject* object, Array& array) {
    for (intptr_t i = 0; object->type != known_class; ++i) {
      if (i == PyTuple_Size(library.classes)) return false;
      known_class = PyTuple_GetItem(library.classes, i);
    }
    return read_array(object, array);
  }
};

class List {
 public:
  const u32 length;
  std::vector<Entry> entries;  // without the empty pairs
  std::vector<Axis> axes;
  std::vector<Work> work;
  std::vector<int64_t> signature;  // equal only for lists with the same addresses and layouts
  int device = HOST;
  bool is_fit = !is_intercepted();  // otherwise Python decides who copies it
  bool is_for_planner = false;

  List(PyObject* dsts, PyObject* srcs, const Library& library) : length(PyList_Size(dsts)), library(library), reader{library} {
    entries.reserve(length);
    signature.reserve(8 * length);
    for (u32 i = 0; i < length && is_fit; ++i) add(PyList_GetItem(dsts, i), PyList_GetItem(srcs, i), i);
  }

 private:
  const Library& library;
  Reader reader;

  void add(PyObject* dst_object, PyObject* src_object, u32 index) {
    Array dst, src;
    is_fit = reader.read(dst_object, dst) && reader.read(src_object, src) && !dst.is_recorded && !dst.is_frozen &&
             !src.is_recorded;
    if (!is_fit) return;
    const size_t layout_start = signature.size();
    const i64 flat_elements = describe_layout(dst, src);
    if (!is_for_planner) {
      const Recipe& recipe = recipe_for(layout_start, dst_object, src_object);
      is_for_planner = recipe.is_for_planner;
      if (!is_for_planner && recipe.head.blocks) add_entry(recipe, dst, src, flat_elements, index);
    }
    for (const i64 word : {flat_elements, (i64)dst.address, (i64)src.address, (i64)dst.device, (i64)src.device})
      signature.push_back(word);
  }

  // Appends all that a recipe depends on to the signature. Contiguous pairs of equal shapes share
  // one recipe for every length, and for those it returns the length. Otherwise it returns 0.
  i64 describe_layout(const Array& dst, const Array& src) {
    const bool is_misplaced = ((u64)dst.address & (dst.itemsize - 1)) || ((u64)src.address & (src.itemsize - 1));
    bool is_flat = dst.is_contiguous && src.is_contiguous && dst.ndim == src.ndim && !is_misplaced;
    u64 elements = 1;
    for (int axis = 0; is_flat && axis < dst.ndim; ++axis) {
      is_flat = dst.shape[axis] == src.shape[axis];
      elements *= dst.shape[axis];
    }
    is_flat &= elements > 0 && elements < MAX_ELEMENTS;
    for (const i64 word : {(i64)dst.meaning, (i64)src.meaning, (i64)(2 * is_flat + is_misplaced)}) signature.push_back(word);
    if (is_flat) return elements;
    for (const Array* array : {&dst, &src}) {
      signature.push_back(2 * array->ndim + array->is_contiguous);
      signature.insert(signature.end(), array->shape, array->shape + array->ndim);
      if (!array->is_contiguous) signature.insert(signature.end(), array->strides, array->strides + array->ndim);
    }
    return 0;
  }

  // The result holds only until Python next runs, since another thread may then empty the cache.
  const Recipe& recipe_for(size_t layout_start, PyObject* dst, PyObject* src) {
    static auto& recipes = *new std::unordered_map<std::string_view, std::unique_ptr<Recipe>>;
    const auto found = recipes.find(bytes_of(&signature[layout_start], signature.size() - layout_start));
    if (found != recipes.end()) return *found->second;

    const Owned answer(PyObject_CallFunction(library.recipe_for, "OO", dst, src));
    const char* bytes = PyBytes_AsString(answer.object);
    const size_t size = PyBytes_Size(answer.object);
    auto recipe = std::make_unique<Recipe>();
    recipe->layout.assign(signature.begin() + layout_start, signature.end());
    recipe->is_for_planner = size == 0;
    if (size) {
      memcpy(&recipe->head, bytes, sizeof recipe->head);
      recipe->axes.resize((size - sizeof recipe->head) / sizeof(Axis));
      std::copy(bytes + sizeof recipe->head, bytes + size, (char*)recipe->axes.data());
    }
    if (recipes.size() >= MAX_RECIPES) recipes.clear();
    const std::string_view key = bytes_of(recipe->layout.data(), recipe->layout.size());
    return *recipes.try_emplace(key, std::move(recipe)).first->second;
  }

  void add_entry(const Recipe& recipe, const Array& dst, const Array& src, i64 flat_elements, u32 index) {
    if (entries.empty()) device = dst.device;
    is_for_planner = dst.device != device || src.device != device;
    auto head = recipe.head;
    if (flat_elements) {
      head.copy.elements = flat_elements;
      head.dst_end = flat_elements * dst.itemsize;
      head.src_end = flat_elements * src.itemsize;
      head.blocks = ((u32)flat_elements - 1) / (u32)head.dense_tile + 1;
    }
    head.copy.dst = dst.address + (i64)head.copy.dst;
    head.copy.src = src.address + (i64)head.copy.src;
    head.copy.first_axis = axes.size();
    axes.insert(axes.end(), recipe.axes.begin(), recipe.axes.end());
    entries.push_back({head.copy,
                       {dst.address + head.dst_start, dst.address + head.dst_end},
                       {src.address + head.src_start, src.address + head.src_end},
                       (u32)head.blocks, (u32)recipe.axes.size(), add_work(head.copy), index});
  }

  u32 add_work(const Copy& copy) {
    u32 place = 0;
    while (place < work.size() && memcmp(&work[place].route, &copy.body, 4) != 0) ++place;
    if (place == work.size()) work.push_back({copy.body, copy.src_type, copy.dst_type, copy.flags, 0});
    work[place].elements += copy.elements;
    return place;
  }
};
