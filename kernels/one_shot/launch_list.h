// Launches a list that has been validated, as many pairs at a time as fit in a kernel's arguments.
#pragma once
#include <optional>

#include "launcher.h"

static const Entry* end_of_batch(const Entry* first, const Entry* end, u32 room) {
  u32 slots = 0;
  while (first < end && (slots += 1 + first->axis_count) <= room) ++first;
  return first;
}

// Takes spans that are sorted and apart. Its search has no branch to mispredict.
static bool touches_any(Span span, const Span* sorted, u32 count) {
  if (span.end <= sorted[0].start || span.start >= sorted[count - 1].end) return false;
  for (; count > 1; count -= count / 2) sorted += (sorted[count / 2].start < span.end) * (count / 2);
  return sorted->end > span.start;
}

// True if no destination's span touches that of any other array. Sources may be shared.
static bool are_apart(const Entry* first, const Entry* end) {
  Span written[MOST_SLOTS];
  Span* const last = std::transform(first, end, written, [](const Entry& entry) { return entry.dst; });
  std::sort(written, last, [](Span a, Span b) { return a.start < b.start; });
  if (std::adjacent_find(written, last, [](Span a, Span b) { return a.end > b.start; }) != last) return false;
  return std::none_of(first, end, [&](const Entry& entry) { return touches_any(entry.src, written, last - written); });
}

// Returns the number of blocks.
static u32 fill_table(LargestTable& table, const List& list, const Launcher& launcher, const Entry* first, const Entry* end) {
  u32 blocks = 0, first_axis = launcher.slots();
  table.copy_count = 0;
  table.fewest_blocks = table.most_blocks = first->blocks;
  for (const Entry* entry = first; entry < end; ++entry) {
    first_axis -= entry->axis_count;
    std::copy_n(list.axes.data() + entry->copy.first_axis, entry->axis_count, table.axes + first_axis);
    Copy& copy = table.copies[table.copy_count++] = entry->copy;
    copy.first_block = blocks;
    copy.first_axis = first_axis;
    copy.body = launcher.body_of(*entry);
    blocks += entry->blocks;
    table.fewest_blocks = std::min(table.fewest_blocks, entry->blocks);
    table.most_blocks = std::max(table.most_blocks, entry->blocks);
  }
  return blocks;
}

struct Outcome {
  u32 launched;    // pairs from the list's start
  int status = 0;  // the driver's
};

// The stream keeps the launches in order, so only the pairs of one launch must be independent.
// The GPU therefore starts before the later pairs have been tested.
static Outcome launch_list(const List& list, const Library& library, PyObject* arch) {
  std::optional<Launcher> launcher;
  const Entry* const end = list.entries.data() + list.entries.size();
  for (const Entry* first = list.entries.data(); first < end;) {
    const Entry* next = end_of_batch(first, end, launcher ? launcher->slots() : MOST_SLOTS);
    if (!are_apart(first, next)) return {first->index};
    if (!launcher) {  // only now, since it may compile
      launcher.emplace(list, library, arch);
      next = end_of_batch(first, next, launcher->slots());
    }
    LargestTable table;
    const u32 blocks = fill_table(table, list, *launcher, first, next);
    if (const int status = launcher->launch(table, blocks)) return {first->index, status};
    first = next;
  }
  return {list.length};
}
