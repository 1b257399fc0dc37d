// What a kernel compiled for the host and the simulator know of each other.
#pragma once

struct CudasimIndex { unsigned x, y, z; };

struct CudasimModule {
  void (*run)(const long long* words);
  const char* parameters;  // a letter each: a pointer to 'r'ead, one to 'w'rite, or an 'i'nteger
  unsigned max_threads;
  char *shared_begin, *shared_end;
};

extern "C" {
__attribute__((const)) CudasimIndex cudasim_index(int which);
void cudasim_barrier(int line);
unsigned long long cudasim_shuffle(unsigned mask, unsigned long long bits, int source_lane);
void cudasim_atomic(void* address, unsigned long size);
float cudasim_half_to_float(unsigned short bits);
unsigned short cudasim_float_to_half(float value);
}
