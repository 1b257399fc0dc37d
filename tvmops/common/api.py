"""`jit`, also under its older name."""

from ..frontend.calls.jit import jit

ms_function = jit

__all__ = ["jit", "ms_function"]
