// What generated kernels use beyond the language. It includes no header: parsing those takes ten times as long.
#define int64_t long long
#define uint64_t unsigned long long
#define uint unsigned int
#define ushort unsigned short
#define uchar unsigned char
#define CUDART_INF_F as<float, uint>(0x7f800000u)
#define CUDART_NAN_F as<float, uint>(0x7fc00000u)
#define CUDART_INF as<double, uint64_t>(0x7ff0000000000000ull)
#define CUDART_NAN as<double, uint64_t>(0x7ff8000000000000ull)

template <class To, class From> __device__ __forceinline__ To as(From from) {
  union { From from; To to; } both = {from};
  return both.to;
}

// Moves N neighbouring elements in one instruction. The side that is in memory must be aligned to all N.
template <class T, int N> struct alignas(N * sizeof(T)) Vector { T lane[N]; };

template <int N, class T> __device__ __forceinline__ void load_vector(T* registers, const T* memory) {
  Vector<T, N> vector = *(const Vector<T, N>*)memory;
#pragma unroll
  for (int i = 0; i < N; ++i) registers[i] = vector.lane[i];
}

template <int N, class T> __device__ __forceinline__ void store_vector(T* memory, const T* registers) {
  Vector<T, N> vector;
#pragma unroll
  for (int i = 0; i < N; ++i) vector.lane[i] = registers[i];
  *(Vector<T, N>*)memory = vector;
}

#ifdef __CUDACC__
__device__ __forceinline__ float half_to_float(ushort bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ __forceinline__ ushort float_to_half(float value) {
  ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif
