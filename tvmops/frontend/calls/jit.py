"""Compiles a function in either mode."""

from __future__ import annotations

import functools
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..._errors import explained
from ..control.sources import codes_within, has_loops
from ..effects.sites import contents_of, current, original_code
from ..effects.trust import Role, Wrapper, module_of, with_role
from ..tensors import foreign, tree
from ..tensors.active import this_thread
from ..tensors.tensor import Tensor
from .compiled import Compiled

# MindSpore's options choose among its own compilers, and mean nothing here.
_IGNORED_OPTIONS = {
    "input_signature",
    "hash_args",
    "jit_config",
    "compile_once",
    "mode",
    "capture_mode",
    "jit_level",
    "dynamic",
    "fullgraph",
    "backend",
}


class Jitted(Wrapper):
    """What `jit` returns. As a method, it keeps its plans with each instance, so they go when the instance does."""

    def __init__(self, function: Callable[..., Any], name: str = "") -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._compiled = Compiled(function, name or getattr(function, "__name__", type(function).__name__))

    def wrapped(self) -> Iterable[object]:
        return (self._function,)

    @with_role(Role.FORWARDS)
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is not None:
            return current.observer.bound(self._function, args, kwargs)()
        compiled = self._compiled
        for value in (*args, *kwargs.values()) if kwargs else args:
            if type(value) is not Tensor and (type(value) is np.ndarray or compiled.unkeyed.holds_arrays(value)):
                return self._on_arrays(*args, **kwargs)
        if self._loops_in_numpy and not tree.leaves((args, kwargs), Tensor):
            return self._on_arrays(*args, **kwargs)
        return compiled.call(args, kwargs)

    @functools.cached_property
    def _on_arrays(self) -> Callable[..., Any]:
        return foreign.numpy_door().ArrayCall(self._function, self._compiled.name, self._compiled.unkeyed)

    @functools.cached_property
    def _loops_in_numpy(self) -> bool:
        """Such a function is NumPy code even if it gets only numbers, and makes its arrays itself."""
        if type(function := self._function) is not types.FunctionType or not has_loops(function):
            return False
        names = {name for code in codes_within(original_code(function.__code__)) for name in code.co_names}
        used = [*map(function.__globals__.get, names), *map(contents_of, function.__closure__ or ())]
        homes = {(x.__name__ if type(x) is types.ModuleType else module_of(x)).partition(".")[0] for x in used}
        return "numpy" in homes and "tvmops" not in homes and not any(hasattr(type(x), "construct") for x in used)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None or hasattr(self._function, "construct"):  # a Cell is no method
            return self
        if not hasattr(instance, "__dict__"):
            return types.MethodType(self, instance)
        methods = vars(instance).get("_jitted_methods")
        if methods is None or methods.owner() is not instance:  # a copy shares its original's attributes
            methods = vars(instance)["_jitted_methods"] = _JittedMethods(instance)
        if self not in methods:
            methods[self] = Jitted(types.MethodType(self._function, instance))
        return methods[self]

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where a plain function would go by name, so that a worker keeps its plans from task to task."""
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self and _is_importable(self.__module__):
            return name
        return Jitted, (self._function,)


def _is_importable(module: str) -> bool:
    cloudpickle = sys.modules.get("cloudpickle")
    by_value = {"__main__", "__mp_main__", *(cloudpickle.list_registry_pickle_by_value() if cloudpickle else ())}
    return not any(f"{module}.".startswith(f"{package}.") for package in by_value)


class _JittedMethods(Wrapper, dict[Jitted, Jitted]):
    def __init__(self, instance: object) -> None:
        self.owner = weakref.ref(instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Run a function, a method or a Cell as one compiled plan, whatever the mode. Use it as `@jit` or `jit(fn)`.

    The first call with given shapes, dtypes and Python arguments traces `fn` and compiles it. Later ones launch the
    plan without running the Python, as long as what the function read is unchanged.

    Args:
        fn: A function of Tensors, or a Cell. Called with ndarrays, it is traced as NumPy code.
        **options: MindSpore's options, such as `jit_level` and `fullgraph`. They are accepted and change nothing.

    Returns:
        A callable with the arguments and results of `fn`. Given ndarrays, it returns ndarrays. Without `fn`, the result
        is the decorator itself.

    Example:
        >>> import numpy as np
        >>> from tvmops import Tensor, jit
        >>> @jit
        ... def spread(x):
        ...     return ((x - x.mean()) ** 2).sum()
        >>> spread(Tensor([1.0, 2.0, 6.0])).item()
        14.0
        >>> float(spread(np.array([1.0, 3.0])))
        2.0
    """
    fn = options.pop("function", fn)  # its name in recent releases
    if unknown := sorted(options.keys() - _IGNORED_OPTIONS):
        raise explained(TypeError(f"there is no option {unknown[0]!r}. Leave it out."), "jit")
    if fn is None:
        return jit
    if not callable(fn):
        raise explained(TypeError(f"got a {type(fn).__name__}. Pass a function or a Cell."), "jit")
    return Jitted(fn)
