// Runs a block: a fiber for each thread, and each warp alone as far as the next barrier.
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <ucontext.h>

#include "module.h"

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 128 << 10;

enum class State { NEW, READY, AT_SHUFFLE, AT_BARRIER, DONE };

struct Fiber {
  jmp_buf start, resume;
  bool exists;
  State state;
  int line, source_lane;
  unsigned mask;
  uint64_t sent, received;
};

struct Grid {
  const CudasimModule* module;
  const long long* words;
  unsigned blocks, threads, block, thread;
  bool backwards;
  // Stretches between barriers are numbered through a whole run, from 1.
  uint32_t stretch, first_stretch_of_block;
} grid;

Fiber fibers[MAX_THREADS];
alignas(64) char stacks[MAX_THREADS][STACK_BYTES + 320];  // the odd size spreads their tops over the cache's sets
jmp_buf scheduler, failure;
thread_local char complaint[512];

// Abandons the launch.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char* format, ...) {
  int length = snprintf(complaint, sizeof complaint, "thread %u of block %u ", grid.thread, grid.block);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint + length, sizeof complaint - length, format, arguments);
  va_end(arguments);
  _longjmp(failure, 1);
}

// Fibers switch by _setjmp and _longjmp: swapcontext would make a system call each time.
void pause_thread(State state) {
  fibers[grid.thread].state = state;
  if (!_setjmp(fibers[grid.thread].resume)) _longjmp(scheduler, 1);
}

void thread_main() {
  _setjmp(fibers[grid.thread].start);
  grid.module->run(grid.words);
  fibers[grid.thread].state = State::DONE;
  _longjmp(scheduler, 1);
}

__attribute__((noinline)) void run_thread(unsigned thread) {
  Fiber& fiber = fibers[grid.thread = thread];
  if (_setjmp(scheduler)) return;
  if (fiber.exists) _longjmp(fiber.state == State::NEW ? fiber.start : fiber.resume, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks[thread];
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, thread_main, 0);
  fiber.exists = true;
  setcontext(&context);
}

unsigned in_order(unsigned position, unsigned count) { return grid.backwards ? count - 1 - position : position; }

// Completes the shuffles whose threads have all arrived. Returns whether there were any.
bool exchange(unsigned first, unsigned lanes) {
  Fiber* warp = fibers + first;
  bool any = false;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    if (warp[lane].state != State::AT_SHUFFLE) continue;
    unsigned mask = warp[lane].mask, arrived = 0, absent = 0;
    for (unsigned other = 0; other < lanes; ++other) {
      bool is_here = warp[other].state == State::AT_SHUFFLE && warp[other].mask == mask;
      arrived |= unsigned(is_here) << other;
      absent |= unsigned(!is_here && warp[other].state != State::DONE) << other;
    }
    if (absent & mask) continue;
    for (unsigned other = 0; other < lanes; ++other) {
      if (!(arrived >> other & 1)) continue;
      grid.thread = first + other;
      int source = warp[other].source_lane;
      if (!(arrived >> source & 1)) fail("shuffles from lane %d, which takes no part under mask 0x%08x", source, mask);
      warp[other].received = warp[source].sent;
      warp[other].state = State::READY;
    }
    any = true;
  }
  return any;
}

void run_warp(unsigned first) {
  unsigned lanes = grid.threads - first < WARP ? grid.threads - first : WARP;
  do {
    for (unsigned position = 0; position < lanes; ++position) {
      unsigned thread = first + in_order(position, lanes);
      if (fibers[thread].state <= State::READY) run_thread(thread);
    }
  } while (exchange(first, lanes));
  for (grid.thread = first; grid.thread < first + lanes; ++grid.thread) {
    Fiber& fiber = fibers[grid.thread];
    if (fiber.state == State::AT_SHUFFLE)
      fail("waits at a shuffle for lanes of mask 0x%08x that never come", fiber.mask);
  }
}

void run_block() {
  for (unsigned thread = 0; thread < grid.threads; ++thread) fibers[thread].state = State::NEW;
  grid.first_stretch_of_block = grid.stretch + 1;
  for (unsigned warps = (grid.threads + WARP - 1) / WARP;;) {
    ++grid.stretch;
    for (unsigned position = 0; position < warps; ++position) run_warp(WARP * in_order(position, warps));
    for (grid.thread = 1; grid.thread < grid.threads; ++grid.thread) {
      Fiber& fiber = fibers[grid.thread];
      if (fiber.state != fibers[0].state || (fiber.state == State::AT_BARRIER && fiber.line != fibers[0].line))
        fail("and thread 0 do not reach the same barrier");
    }
    if (fibers[0].state == State::DONE) return;
    for (unsigned thread = 0; thread < grid.threads; ++thread) fibers[thread].state = State::READY;
  }
}

}  // namespace

extern "C" {

CudasimIndex cudasim_index(int which) {
  unsigned x[] = {grid.thread, grid.block, grid.threads, grid.blocks}, rest = which >= 2;
  return {x[which], rest, rest};
}

void cudasim_barrier(int line) {
  fibers[grid.thread].line = line;
  pause_thread(State::AT_BARRIER);
}

unsigned long long cudasim_shuffle(unsigned mask, unsigned long long bits, int source_lane) {
  if (!(mask >> grid.thread % WARP & 1)) fail("shuffles under mask 0x%08x, which leaves out its own lane", mask);
  Fiber& fiber = fibers[grid.thread];
  fiber.mask = mask, fiber.sent = bits, fiber.source_lane = source_lane;
  pause_thread(State::AT_SHUFFLE);
  return fiber.received;
}

float cudasim_half_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
unsigned short cudasim_float_to_half(float value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }
}
