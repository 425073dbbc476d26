// The kernel for a list's work. launchers.py is asked once for each kind of work.
#pragma once
#include <string>

#include "read_list.h"

constexpr size_t MAX_LAUNCHERS = 1 << 12;

class Launcher {
 public:
  Launcher(const List& list, const Library& library, PyObject* arch) {
    const std::string& answer = answer_for(list, library, arch);
    memcpy(&head, answer.data(), sizeof head);
    body_numbers = answer.substr(sizeof head);
    if (head.drops_imaginary_parts) Owned(PyObject_CallFunction(library.warn_of_lost_parts, nullptr));
    if (list.device == HOST) return;
    const Owned handle(PyObject_CallFunction(library.current_stream, "i", list.device));
    stream = PyLong_AsVoidPtr(handle.object);
  }

  u32 slots() const { return head.slots; }

  u8 body_of(const Entry& entry) const { return body_numbers[entry.work]; }

  // Returns the driver's status.
  int launch(LargestTable& table, u32 blocks) const {
    void* const thread = PyEval_SaveThread();  // the driver waits when its queue is full
    const int status = head.context ? launch_on_gpu(table, blocks) : run_on_host(table, blocks);
    PyEval_RestoreThread(thread);
    return status;
  }

 private:
  struct {
    void *kernel, *context;
    int (*cuCtxPushCurrent)(void*);
    int (*cuCtxPopCurrent)(void**);
    int (*cuLaunchKernel)(void*, u32, u32, u32, u32, u32, u32, u32, void*, void**, void**);
    u32 slots, drops_imaginary_parts;
  } head;
  std::string body_numbers;  // one for each of the list's Work
  void* stream = nullptr;

  // The result holds only until Python next runs.
  static const std::string& answer_for(const List& list, const Library& library, PyObject* arch) {
    // Only orders of magnitude matter, which keeps the questions few.
    const u32 slots = std::min<size_t>(list.entries.size() + list.axes.size(), MOST_SLOTS);
    const int16_t rounded_slots = ~0u >> __builtin_clz(slots);
    const int16_t target[] = {(int16_t)list.device, (int16_t)PyLong_AsLongLong(arch), rounded_slots};
    std::string question((const char*)target, sizeof target);
    for (const Work& work : list.work) {
      const char log2_elements = 63 - __builtin_clzll(work.elements);
      question.append((const char*)&work.route, 4).push_back(log2_elements);
    }
    static auto& answers = *new std::unordered_map<std::string, std::string>;
    if (const auto found = answers.find(question); found != answers.end()) return found->second;

    const Owned bytes(PyBytes_FromStringAndSize(question.data(), question.size()));
    const Owned answer(PyObject_CallFunction(library.launcher_for, "O", bytes.object));
    if (answers.size() >= MAX_LAUNCHERS) answers.clear();
    return answers[question].assign(PyBytes_AsString(answer.object), PyBytes_Size(answer.object));
  }

  int launch_on_gpu(LargestTable& table, u32 blocks) const {
    if (const int status = head.cuCtxPushCurrent(head.context)) return status;
    void *arguments[] = {&table}, *popped;
    const int status = head.cuLaunchKernel(head.kernel, blocks, 1, 1, THREADS, 1, 1, 0, stream, arguments, nullptr);
    head.cuCtxPopCurrent(&popped);
    return status;
  }

  int run_on_host(const LargestTable& table, u32 blocks) const {
    ((void (*)(const LargestTable*, u32))head.kernel)(&table, blocks);
    return 0;
  }
};
