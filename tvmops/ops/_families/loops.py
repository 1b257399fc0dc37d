"""Loops as ops. In a compiled call each becomes one node, as a plain `for` or `while` does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._errors import explained
from ...frontend.effects.guards import Guards
from ...frontend.effects.sites import current
from ...frontend.effects.trust import Role, with_role
from ...frontend.effects.uses import Unaccounted
from ...frontend.effects.watcher import Watcher
from ...frontend.tensors import tree
from ...frontend.tensors.active import this_thread
from ...frontend.tracing import numbers
from ...frontend.transforms import loop_forms
from ...ir.sizes import as_index
from .._bind import Primitive, exported


def _run(name: str, form: Callable[..., Any], *args: Any, **functions: Any) -> Any:
    for role, function in functions.items():
        if not callable(function):
            raise explained(TypeError(f"`{role}` is a {type(function).__name__}. Pass a function."), name)
    trace = this_thread.trace
    if trace is None or trace.flow is not None or not trace.compiles_control:
        return current.observer.bound(form, args, {})()
    watcher = Watcher(trace, Guards(0))  # nobody watches this call, so nothing that it has done can be taken back
    watcher.unaccounted = Unaccounted(watcher.line(), "", "")
    return tree.mapped(numbers.plain, watcher.run(form, args, {}))


@exported
class WhileLoop(Primitive):
    """`WhileLoop()(cond_func, loop_func, init_val)` stands for:

        value = init_val
        while cond_func(value):
            value = loop_func(value)
        return value

    The value may be a Tensor, a number, or tuples, lists and dicts of those.
    """

    @with_role(Role.FORWARDS)
    def __call__(self, cond_func: Callable[[Any], Any], loop_func: Callable[[Any], Any], init_val: Any) -> Any:
        args = cond_func, loop_func, init_val
        return _run("WhileLoop", loop_forms.while_loop, *args, cond_func=cond_func, loop_func=loop_func)


@exported
class ForiLoop(Primitive):
    """`ForiLoop()(lower, upper, loop_func, init_val)` stands for:

        value = init_val
        for i in range(lower, upper):
            value = loop_func(i, value)
        return value

    The bounds are ints or integer Tensors. `unroll` is a hint, and changes nothing: only short loops are unrolled.
    """

    @with_role(Role.FORWARDS)
    def __call__(
        self, lower: Any, upper: Any, loop_func: Callable[[Any, Any], Any], init_val: Any, unroll: bool = True
    ) -> Any:
        for bound in (lower, upper):
            if not isinstance(bound, int) and getattr(getattr(bound, "dtype", None), "kind", "") not in ("i", "u"):
                raise explained(TypeError(f"a bound is {bound!r}. Pass an int or an integer Tensor."), "ForiLoop")
        return _run("ForiLoop", loop_forms.fori_loop, lower, upper, loop_func, init_val, loop_func=loop_func)


@exported
class Scan(Primitive):
    """`Scan()(loop_func, init, xs, length=None)` stands for:

        carry, ys = init, []
        for x in [None] * length if xs is None else xs:
            carry, y = loop_func(carry, x)
            ys.append(y)
        return carry, ys

    Where `xs` is a Tensor or None, `ys` comes stacked: a Tensor, or a tuple of them if `y` is one. `unroll` is a hint,
    and changes nothing.
    """

    @with_role(Role.FORWARDS)
    def __call__(
        self, loop_func: Callable[[Any, Any], Any], init: Any, xs: Any, length: Any = None, unroll: bool = True
    ) -> tuple[Any, Any]:
        if xs is None and (length is None or length < 0):
            raise explained(ValueError(f"`xs` is None and `length` is {length}. Pass one of them."), "Scan")
        if isinstance(xs, tuple | list):
            current.observer.use(xs)
        count = as_index(length) if xs is None else len(xs)
        if length is not None and length != count:
            raise explained(ValueError(f"`xs` has {count} items and `length` is {length}. Leave `length` out."), "Scan")
        if isinstance(xs, tuple | list) or not count:
            return _run("Scan", loop_forms.scan_items, loop_func, init, xs if count else (), loop_func=loop_func)
        return _run("Scan", loop_forms.scan_rows, loop_func, init, xs, count, loop_func=loop_func)
