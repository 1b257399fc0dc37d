"""Functions that a Cell calls around its `construct`, and around that one's gradient."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from ..._errors import explained
from ..tensors import tree
from ..tensors.active import this_thread
from ..tensors.tensor import Tensor
from ..tracing.bprop import OwnGradient


@dataclasses.dataclass(eq=False)
class Hook:
    """A registered function. It is also the handle that registering returns."""

    _cell: Hooked
    _moment: str
    _function: Callable[..., Any]
    _with_kwargs: bool

    def remove(self) -> None:
        """Stop calling the function."""
        vars(self._cell)["_hooks"] = tuple(hook for hook in self._cell._hooks if hook is not self)


class Hooked:
    """The part of a Cell that keeps hooks. A hook that returns something replaces the last thing it was given."""

    __slots__ = ()
    _hooks: tuple[Hook, ...] = ()  # replaced rather than changed, so that a guard on it sees every change

    def register_forward_pre_hook(
        self, hook_fn: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> Hook:
        """Call `hook_fn(cell, args)` before `construct`; with `with_kwargs`, `hook_fn(cell, args, kwargs)`."""
        return self._register("before", hook_fn, prepend, with_kwargs)

    def register_forward_hook(
        self, hook_fn: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> Hook:
        """Call `hook_fn(cell, args, output)` after `construct`; with `with_kwargs`, `kwargs` comes before `output`."""
        return self._register("after", hook_fn, prepend, with_kwargs)

    def register_backward_pre_hook(self, hook_fn: Callable[..., Any]) -> Hook:
        """Call `hook_fn(cell, grad_output)` with the tuple of the gradients of the results."""
        return self._register("before gradient", hook_fn)

    def register_backward_hook(self, hook_fn: Callable[..., Any]) -> Hook:
        """Call `hook_fn(cell, grad_input, grad_output)` once the arguments have gradients. It may replace those."""
        return self._register("after gradient", hook_fn)

    def _register(
        self, moment: str, function: Callable[..., Any], prepend: bool = False, with_kwargs: bool = False
    ) -> Hook:
        if not callable(function):
            raise explained(TypeError(f"the hook is {function!r}. Pass a function."), type(self).__name__)
        hook = Hook(self, moment, function, with_kwargs)
        vars(self)["_hooks"] = (hook, *self._hooks) if prepend else (*self._hooks, hook)
        return hook

    def _hooks_at(self, moment: str) -> list[Hook]:
        return [hook for hook in self._hooks if hook._moment == moment]

    def _run_with_hooks(self, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        for hook in self._hooks_at("before"):
            if hook._with_kwargs:
                args, kwargs = hook._function(self, args, kwargs) or (args, kwargs)
            else:
                args = _replaced(args, hook._function(self, args))
        trace = this_thread.trace
        if trace is not None and trace.open_transforms and any("gradient" in hook._moment for hook in self._hooks):
            output = self._run_with_gradient_hooks(run, args, kwargs)
        else:
            output = run(*args, **kwargs)
        for hook in self._hooks_at("after"):
            changed = hook._function(self, *((args, kwargs) if hook._with_kwargs else (args,)), output)
            output = output if changed is None else changed
        return output

    def _run_with_gradient_hooks(self, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        grad_output: tuple[Tensor, ...] = ()

        def of_results(gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            nonlocal grad_output
            for hook in self._hooks_at("before gradient"):
                gradients = _replaced(gradients, hook._function(self, gradients))
            grad_output = gradients
            return gradients

        def of_arguments(gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            for hook in self._hooks_at("after gradient"):
                gradients = _replaced(gradients, hook._function(self, gradients, grad_output))
            return gradients

        name = f"a hook of {type(self).__name__}"
        return Tap(name, of_results)(run(*Tap(name, of_arguments)(args), **kwargs))


def _replaced(values: tuple[Any, ...], returned: Any) -> tuple[Any, ...]:
    return values if returned is None else returned if isinstance(returned, tuple) else (returned,)


class Tap:
    """Passes tensors on as they are, and their gradients through a function."""

    def __init__(self, name: str, function: Callable[[tuple[Tensor, ...]], tuple[Tensor, ...]]) -> None:
        self.cls_name, self._function = name, function

    def __call__(self, value: Any) -> Any:
        tensors = tuple(tree.leaves(value, Tensor))
        return tree.refilled(value, Tensor, OwnGradient(self, tensors).attached(tensors))

    def bprop(self, *inputs_out_and_dout: Any) -> tuple[Tensor, ...]:
        return self._function(inputs_out_and_dout[-1])
