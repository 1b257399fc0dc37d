"""Runs kernels on an NVIDIA GPU through the driver alone, or on a simulator that stands in for the driver."""
