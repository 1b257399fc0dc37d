// CUDA's additions to C++, for a host compiler. Every kernel parses this, so it includes no system header.
#include "module.h"

#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("cudasim_shared")))  // blocks run one after another
#define alignas(bytes) __attribute__((aligned(bytes)))
#define threadIdx cudasim_index(0)
#define blockIdx cudasim_index(1)
#define blockDim cudasim_index(2)
#define gridDim cudasim_index(3)
#define __syncthreads() cudasim_barrier(__LINE__)
#define half_to_float cudasim_half_to_float
#define float_to_half cudasim_float_to_half
#define CUDASIM_UNCHECKED __attribute__((no_sanitize("thread"), noinline)) static

#define CUDASIM_MATH(name, ...)                                                    \
  extern "C" { namespace f32 { using T = float; T name##f(__VA_ARGS__); }          \
               namespace f64 { using T = double; T name(__VA_ARGS__); } }          \
  using f32::name##f; using f64::name;
#define CUDASIM_UNARY(a, b, c, d) CUDASIM_MATH(a, T) CUDASIM_MATH(b, T) CUDASIM_MATH(c, T) CUDASIM_MATH(d, T)
CUDASIM_UNARY(sqrt, fabs, floor, ceil)
CUDASIM_UNARY(trunc, rint, erf, erfc)
CUDASIM_UNARY(sin, cos, tan, asin)
CUDASIM_UNARY(acos, atan, exp, log)
CUDASIM_MATH(copysign, T, T) CUDASIM_MATH(atan2, T, T) CUDASIM_MATH(pow, T, T) CUDASIM_MATH(fmod, T, T)
CUDASIM_MATH(fma, T, T, T) CUDASIM_MATH(log2, T) CUDASIM_MATH(log10, T)

__forceinline__ unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

template <class T> CUDASIM_UNCHECKED T __shfl_sync(unsigned mask, T value, int lane) {
  union { unsigned long long bits; T value; } both = {0};
  both.value = value;
  both.bits = cudasim_shuffle(mask, both.bits, lane & 31);
  return both.value;
}

template <class T> __forceinline__ T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return __shfl_sync(mask, value, threadIdx.x ^ flipped);
}

template <class T> __forceinline__ T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, threadIdx.x % 32 < distance ? threadIdx.x : threadIdx.x - distance);
}

#define CUDASIM_ATOMIC(name, updated)                                    \
  template <class T, class V> CUDASIM_UNCHECKED T name(T* at, V given) { \
    cudasim_atomic(at, sizeof(T));                                       \
    T old = *at, value = given;                                          \
    *at = updated;                                                       \
    return old;                                                          \
  }
CUDASIM_ATOMIC(atomicAdd, old + value)
CUDASIM_ATOMIC(atomicMax, old < value ? value : old)
CUDASIM_ATOMIC(atomicMin, value < old ? value : old)

// The linker defines these two if there is shared memory.
extern "C" __attribute__((weak, visibility("hidden"))) char __start_cudasim_shared[], __stop_cudasim_shared[];

#define CUDASIM_ENTRY(parameters, max_threads, call)                     \
  CUDASIM_UNCHECKED void cudasim_run(const long long* words) { call; }   \
  extern "C" const CudasimModule cudasim_module = {                      \
      cudasim_run, parameters, max_threads, __start_cudasim_shared, __stop_cudasim_shared};
