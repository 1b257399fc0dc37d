// Checks each access that a kernel makes, and journals its writes so that it can run again.
#pragma once
#include <stdlib.h>
#include <string.h>

#include <vector>

#include "threads.h"

namespace {

enum class Access { READ, WRITE, ATOMIC };
constexpr uint16_t SEVERAL = 0xffff, ATOMICALLY = 0xfffe;

// The last accesses to a byte: in which stretch between barriers, and by which thread.
struct History {
  uint32_t written, read;
  uint16_t writer, reader;
};

struct Region {
  char* begin;
  size_t size;
  int parameter;     // -1 for shared memory
  History* history;  // none for memory that is only read
};

struct Write {
  char* at;
  size_t size;
  char before[16];
};

std::vector<Region> regions;
std::vector<Write> journal;

const char* verb(Access access) { return access == Access::READ ? "reads" : "writes"; }

[[noreturn]] void fail_out_of_bounds(char* at, size_t size, Access access) {
  const Region* nearest = nullptr;
  auto distance = [at](const Region& region) { return labs(at - region.begin - (at > region.begin) * region.size); };
  for (const Region& region : regions)
    if (region.size && (!nearest || distance(region) < distance(*nearest))) nearest = &region;
  if (!nearest) fail("%s out of bounds", verb(access));
  fail("%s out of bounds: %zu bytes at offset %td of parameter %d, which has %zu", verb(access), size,
       at - nearest->begin, nearest->parameter, nearest->size);
}

[[noreturn]] void fail_race(const Region& region, size_t offset, Access access, const char* other) {
  if (region.parameter < 0)
    fail("races: it %s byte %zu of shared memory, which another thread %s with no barrier between", verb(access),
         offset, other);
  fail("races: it %s byte %zu of parameter %d, which another thread %s", verb(access), offset, region.parameter, other);
}

// Two accesses are ordered if one thread made both, or if a barrier of their block lies between them.
void record(const Region& region, size_t offset, Access access) {
  History& last = region.history[offset];
  uint32_t first = grid.first_stretch_of_block;
  if (region.parameter < 0 && last.written < first) {
    if (access != Access::WRITE) fail("reads byte %zu of shared memory before any thread has written it", offset);
    last = {};
  }
  auto is_unordered = [&](uint32_t stretch, uint16_t thread) {
    return stretch && (stretch < first || (stretch == grid.stretch && thread != grid.thread));
  };
  bool both_atomic = access == Access::ATOMIC && last.writer == ATOMICALLY;
  if (!both_atomic && is_unordered(last.written, last.writer)) fail_race(region, offset, access, "writes");
  if (access != Access::READ) {
    if (is_unordered(last.read, last.reader)) fail_race(region, offset, access, "reads");
    if (!both_atomic || last.written >= first) last.written = grid.stretch;
    last.writer = access == Access::ATOMIC ? ATOMICALLY : grid.thread;
  } else if (is_unordered(last.read, last.reader)) {
    last.reader = SEVERAL;
  } else {
    last.read = grid.stretch, last.reader = grid.thread;
  }
}

void check(void* address, size_t size, Access access) {
  char* at = static_cast<char*>(address);
  if (size_t(at - stacks[grid.thread]) < STACK_BYTES) return;
  for (const Region& region : regions) {
    size_t offset = at - region.begin;
    if (offset >= region.size || offset + size > region.size) continue;
    if (size > sizeof(Write::before) || uintptr_t(at) % size)
      fail("%s %zu bytes at offset %zu of parameter %d, which is misaligned", verb(access), size, offset,
           region.parameter);
    if (!region.history) {
      if (access != Access::READ) fail("writes to parameter %d, which is read-only", region.parameter);
      return;
    }
    for (size_t byte = 0; byte < size; ++byte) record(region, offset + byte, access);
    if (access != Access::READ && region.parameter >= 0) {
      journal.push_back({at, size});
      memcpy(journal.back().before, at, size);
    }
    return;
  }
  fail_out_of_bounds(at, size, access);
}

}  // namespace

// What g++ calls from code compiled with -fsanitize=thread,bounds.
extern "C" {

#define HOOKS(size)                                                                 \
  void __tsan_read##size(void* at) { check(at, size, Access::READ); }               \
  void __tsan_write##size(void* at) { check(at, size, Access::WRITE); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void* at, size_t size) { check(at, size, Access::READ); }
void __tsan_write_range(void* at, size_t size) { check(at, size, Access::WRITE); }
void __tsan_init() {}
void __ubsan_handle_out_of_bounds(void*, void* index) {
  fail("indexes an array out of bounds, at %d", int(intptr_t(index)));
}
void cudasim_atomic(void* at, unsigned long size) { check(at, size, Access::ATOMIC); }
}
