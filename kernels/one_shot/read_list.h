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
constexpr u32 READ_AHEAD = 16;  // pairs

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

static std::string_view bytes_of(const std::vector<int64_t>& words) {
  return {(const char*)words.data(), words.size() * sizeof words[0]};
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

  // GCC would drop a call of it, as one that has no effect.
  __attribute__((always_inline)) void prefetch(PyObject* arrays, u32 present) const {
    PyObject *near = PyList_GetItem(arrays, present + READ_AHEAD / 2), *far = PyList_GetItem(arrays, present + READ_AHEAD);
    if (near->type != known_class || far->type != known_class) return;
    for (const int line : {0, 64, 128, 192}) __builtin_prefetch((const char*)array_record(far) + line);
    for (const int line : {0, 64}) __builtin_prefetch((const char*)memory_record(near) + line);
  }
};

class List {
 public:
  const u32 length;
  std::vector<Entry> entries;  // without the empty pairs
  std::vector<Axis> axes;
  std::vector<Work> work;
  int device = HOST;
  bool is_ready = !is_intercepted();  // otherwise Python decides how it is copied

  List(PyObject* dsts, PyObject* srcs, const Library& library) : length(PyList_Size(dsts)), library(library), reader{library} {
    entries.swap(spare_entries);
    entries.reserve(length);
    for (u32 i = 0; i < length && is_ready; ++i) {
      if (i + READ_AHEAD < length) {
        reader.prefetch(dsts, i);
        reader.prefetch(srcs, i);
      }
      add(PyList_GetItem(dsts, i), PyList_GetItem(srcs, i), i);
    }
  }

  ~List() {
    entries.clear();
    entries.swap(spare_entries);
  }

 private:
  // For a long list, new memory would take longer to map than to fill.
  static inline auto& spare_entries = *new std::vector<Entry>;

  const Library& library;
  Reader reader;
  std::vector<int64_t> layout;  // all that the recipe of the present pair depends on
  // Most pairs are like the one before them, and then need no search for their recipe.
  const Recipe* latest_recipe = nullptr;

  void add(PyObject* dst_object, PyObject* src_object, u32 index) {
    Array dst, src;
    is_ready = reader.read(dst_object, dst) && reader.read(src_object, src) && !dst.is_recorded && !dst.is_frozen &&
               !src.is_recorded;
    if (!is_ready) return;
    const i64 flat_elements = describe_layout(dst, src);
    if (!latest_recipe || latest_recipe->layout != layout) latest_recipe = &recipe_for(dst_object, src_object);
    is_ready = !latest_recipe->is_for_planner;
    if (is_ready && latest_recipe->head.blocks) add_entry(*latest_recipe, dst, src, flat_elements, index);
  }

  // Sets `layout`. Contiguous pairs of equal shapes share one recipe for every length, and for
  // those it returns the length. Otherwise it returns 0.
  i64 describe_layout(const Array& dst, const Array& src) {
    const bool is_misplaced = ((u64)dst.address & (dst.itemsize - 1)) || ((u64)src.address & (src.itemsize - 1));
    bool is_flat = dst.is_contiguous && src.is_contiguous && dst.ndim == src.ndim && !is_misplaced;
    u64 elements = 1;
    for (int axis = 0; is_flat && axis < dst.ndim; ++axis) {
      is_flat = dst.shape[axis] == src.shape[axis];
      elements *= dst.shape[axis];
    }
    is_flat &= elements > 0 && elements < MAX_ELEMENTS;
    layout = {dst.meaning, src.meaning, 2 * is_flat + is_misplaced};
    if (is_flat) return elements;
    for (const Array* array : {&dst, &src}) {
      layout.push_back(2 * array->ndim + array->is_contiguous);
      layout.insert(layout.end(), array->shape, array->shape + array->ndim);
      if (!array->is_contiguous) layout.insert(layout.end(), array->strides, array->strides + array->ndim);
    }
    return 0;
  }

  // The result holds only until Python next runs, since another thread may then empty the cache.
  const Recipe& recipe_for(PyObject* dst, PyObject* src) {
    static auto& recipes = *new std::unordered_map<std::string_view, std::unique_ptr<Recipe>>;
    const auto found = recipes.find(bytes_of(layout));
    if (found != recipes.end()) return *found->second;

    const Owned answer(PyObject_CallFunction(library.recipe_for, "OO", dst, src));
    const char* bytes = PyBytes_AsString(answer.object);
    const size_t size = PyBytes_Size(answer.object);
    auto recipe = std::make_unique<Recipe>();
    recipe->layout = layout;
    recipe->is_for_planner = size == 0;
    if (size) {
      memcpy(&recipe->head, bytes, sizeof recipe->head);
      recipe->axes.resize((size - sizeof recipe->head) / sizeof(Axis));
      std::copy(bytes + sizeof recipe->head, bytes + size, (char*)recipe->axes.data());
    }
    if (recipes.size() >= MAX_RECIPES) recipes.clear();
    const std::string_view key = bytes_of(recipe->layout);
    return *recipes.try_emplace(key, std::move(recipe)).first->second;
  }

  void add_entry(const Recipe& recipe, const Array& dst, const Array& src, i64 flat_elements, u32 index) {
    if (entries.empty()) device = dst.device;
    is_ready = dst.device == device && src.device == device;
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
