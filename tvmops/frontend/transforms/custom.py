"""Ops that users write."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Iterable
from typing import Any

from ..._errors import explained
from ..calls.jit import Jitted
from ..effects.trust import Wrapper
from ..tensors.active import this_thread
from ..tensors.foreign import bridged
from ..tracing.bprop import OwnGradient


class CustomOp(Wrapper):
    """A function on Tensors that counts as one op: it is compiled whole in every mode, and named in reports."""

    def __init__(self, function: Callable[..., Any], gradient: Callable[..., Any] | None) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self.bprop = function, gradient
        self.cls_name = str(getattr(function, "__name__", "custom_op"))
        self._jitted = Jitted(self.__call__, self.cls_name)

    def wrapped(self) -> Iterable[object]:
        return self._function, self.bprop

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is None:
            return self._jitted(*args, **kwargs)
        return bridged(self._traced, args, kwargs)

    def _traced(self, *args: Any, **kwargs: Any) -> Any:
        trace = this_thread.trace
        assert trace is not None
        own = None
        if self.bprop is not None and trace.open_transforms:
            own = OwnGradient(self, self._inputs_for(self.bprop, args, kwargs))
        outer, trace.enclosing = trace.enclosing, trace.enclosing or trace.new_origin(self.cls_name)
        try:
            result = self._function(*args, **kwargs)
        finally:
            trace.enclosing = outer
        return result if own is None else own.attached(result)

    def _inputs_for(self, gradient: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, ...]:
        """The arguments in the function's order, with its defaults if `gradient` has places for them."""
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        if len(inspect.signature(gradient).parameters) == len(bound.signature.parameters) + 2:
            bound.apply_defaults()
        return *bound.args, *bound.kwargs.values()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return CustomOp, (self._function, self.bprop)


def custom_op(function: Callable[..., Any] | None = None, *, gradient: Callable[..., Any] | None = None) -> Any:
    """Make an op from a function of Tensors. It fuses with its neighbours, and works under `grad`, `vmap` and `export`.

    Args:
        function: The op's body, written with `tvmops.te` or with other ops.
        gradient: `gradient(*inputs, out, dout)` gives a gradient for each input. By default the body's is used.

    Returns:
        A callable with the arguments and results of `function`. Without `function`, a decorator that makes one.

    Example:
        >>> from tvmops import Tensor, custom_op, grad, te
        >>> @custom_op
        ... def differences(x):
        ...     return te.compute((len(x) - 1,), lambda i: x[i + 1] - x[i])
        >>> x = Tensor([1.0, 4.0, 9.0])
        >>> differences(x).tolist()
        [3.0, 5.0]
        >>> rounded = custom_op(lambda x: x.round(), gradient=lambda x, out, dout: dout)
        >>> grad(rounded)(x).tolist()
        [1.0, 1.0, 1.0]
    """
    for given in (function, gradient):
        if not (given is None or callable(given)):
            raise explained(TypeError(f"got a {type(given).__name__}. Pass a function."), "custom_op")
    return functools.partial(custom_op, gradient=gradient) if function is None else CustomOp(function, gradient)
