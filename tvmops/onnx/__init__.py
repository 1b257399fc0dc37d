"""Runs ONNX models, with ONNX Runtime's interface. Reading a model needs the `onnx` package."""

from .options import ExecutionMode, GraphOptimizationLevel, SessionOptions, get_available_providers
from .session import InferenceSession

__all__ = ["ExecutionMode", "GraphOptimizationLevel", "InferenceSession", "SessionOptions", "get_available_providers"]
