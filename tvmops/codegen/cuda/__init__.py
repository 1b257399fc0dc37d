"""Writes kernels for NVIDIA GPUs. TVM's CUDA code generator turns their TIR into CUDA C++."""
