// Which work is known to come before which. Without an event or a wait, two streams are in no order at all.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>

namespace {

using Clock = std::map<intptr_t, long>;  // for each stream, how many of its uses of memory

std::map<intptr_t, Clock> clocks;
Clock seen_by_host;

void merge(Clock& into, const Clock& other) {
  for (auto [stream, count] : other) into[stream] = std::max(into[stream], count);
}

bool covers(Clock& clock, const Clock& other) {
  return std::all_of(other.begin(), other.end(), [&](auto each) { return clock[each.first] >= each.second; });
}

// Handles 0 and 1 are the legacy stream, and 2 is each thread's own.
intptr_t name_of(void* stream) {
  static std::atomic<intptr_t> threads;
  thread_local intptr_t own = --threads;
  intptr_t handle = reinterpret_cast<intptr_t>(stream);
  return handle == 2 ? own : handle == 1 ? 0 : handle;
}

// What work that is queued there now comes after.
Clock& clock_of(void* stream) {
  Clock& clock = clocks[name_of(stream)];
  return merge(clock, seen_by_host), clock;
}

// Of one allocation.
struct Uses {
  Clock reads, writes;

  // Whether this one comes after all that it conflicts with.
  bool add(void* stream, bool is_write) {
    Clock& clock = clock_of(stream);
    if (!covers(clock, writes) || (is_write && !covers(clock, reads))) return false;
    (is_write ? writes : reads)[name_of(stream)] = ++clock[name_of(stream)];
    return true;
  }
};

}  // namespace
