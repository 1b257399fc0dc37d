"""MindSpore's names for the library's functions. Every module here is found and exported without being listed."""

from __future__ import annotations

import importlib
import inspect
import pkgutil

from ..._exports import define
from ...frontend.tensors.tensor import Tensor
from .._bind import FUNCTIONS, PRIMITIVES, Primitive
from .._drawing import RandomPrimitive

for _module in pkgutil.iter_modules(__path__):
    for _name, _value in vars(importlib.import_module(f"{__name__}.{_module.name}")).items():
        if _name.startswith("_") or _value is Primitive or _value is RandomPrimitive:
            continue
        if isinstance(_value, type) and issubclass(_value, Primitive):
            define(PRIMITIVES[_value._group], _name, _value, _module.name)
        elif getattr(_value, "is_exported", False) is True:
            define(FUNCTIONS, _name, _value, _module.name)

# Pickle must find each method by name: by value, it would take the op's plans along.
_exported = set(map(id, FUNCTIONS.values()))
for _name, _value in vars(Tensor).items():
    if inspect.isfunction(_value) and id(_value) not in _exported and _value.__module__ != Tensor.__module__:
        _value.__module__, _value.__qualname__ = Tensor.__module__, f"Tensor.{_name}"
