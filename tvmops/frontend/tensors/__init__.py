"""Tensors, Parameters and their memory."""
