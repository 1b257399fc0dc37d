"""Says whether a function could have an effect, or an input, that guards do not see. When in doubt, it could."""

from __future__ import annotations

import sys
import types
from collections import deque
from collections.abc import Iterator

from .guards import Reach

_STATELESS = {"tvmops", "numpy", "ml_dtypes", "math", "cmath", "operator", "_operator", "functools", "_functools"}
_STATELESS |= {"builtins", "itertools", "collections", "dataclasses", "enum", "abc", "types", "typing", "contextlib"}
_IMPURE_BUILTINS = {"print", "open", "input", "eval", "exec", "breakpoint", "id", "globals", "__import__"}
# The exceptions within the packages above.
_IMPURE_NAMES = {"random", "load", "loadtxt", "genfromtxt", "fromfile", "tofile", "memmap", "save", "savez", "savetxt"}
_IMPURE_NAMES |= {"savez_compressed", "set_seed", "manual_seed", "set_context", "initializer", "print", "cache"}
_IMPURE_NAMES |= {"save_checkpoint", "load_checkpoint", "load_param_into_net", "explain", "profile", "Print", "print_"}
_DEFINITIONS = (type, types.FunctionType, types.BuiltinFunctionType)


def is_self_contained(reach: Reach) -> bool:
    if reach.loaded & _IMPURE_BUILTINS or reach.names & _IMPURE_NAMES or reach.imported - sys.modules.keys():
        return False
    return all(_is_covered(value, reach) for value in reach.objects)


def _is_covered(value: object, reach: Reach) -> bool:
    if isinstance(value, Iterator | memoryview):
        return False
    if isinstance(value, tuple | list | dict | set | frozenset | deque):
        return True
    if isinstance(value, types.ModuleType):
        module = value.__name__
    else:
        definition = value if isinstance(value, _DEFINITIONS) else type(value)
        # A built-in method has no module; its object is judged instead.
        module = definition.__module__ or "builtins"
        if isinstance(value, types.FunctionType):
            module = str(value.__globals__.get("__name__"))
        if definition.__name__ in _IMPURE_BUILTINS | _IMPURE_NAMES:
            return False
    package, *parts = module.split(".")
    return reach.is_users(package) or (package in _STATELESS and (package == "tvmops" or "random" not in parts))
