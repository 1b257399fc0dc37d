"""Binds functions whose first argument is the state of a generator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._errors import explained
from ..frontend.calls.eager import op
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing import seeds
from ._bind import REQUIRED, Primitive, exported


class RandomPrimitive(Primitive):
    """Without seeds it draws from the global generator. With one, each instance repeats a sequence of its own."""

    _draw: Callable[..., Any]
    _state: Tensor | None = None

    def __init_subclass__(cls, function: Callable[..., Any] | None = None) -> None:
        if function is not None:
            cls._draw, cls.__module__ = staticmethod(op(function, cls.__name__)), "tvmops.ops.operations"

    def __init__(self, seed: int = 0, seed2: int = 0) -> None:
        for each in (seed, seed2):
            seeds.check_seed(each, self.name)
        self.seed, self.seed2 = seed, seed2
        if seed or seed2:
            self._state = Tensor(seeds.first_state(seed, seed2))

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        state = seeds.shared_state(None, self.name) if self._state is None else self._state
        return self._draw(seeds.for_this_example(state, self.name), *inputs, **kwargs)


def random_primitive(name: str, function: Callable[..., Any], /, **defaults: Any) -> Any:
    """As `primitive`. Its seeds are among the attributes; `offset` counts as the second, and -1 as none."""
    settings = [each for each in defaults if each not in ("seed", "seed2", "offset")]

    def initialise(self: RandomPrimitive, *args: Any, **kwargs: Any) -> None:
        given = {**defaults, **dict(zip(defaults, args)), **kwargs}
        if max(len(args), len(given)) > len(defaults) or any(value is REQUIRED for value in given.values()):
            raise explained(TypeError(f"got attributes {args} and {kwargs}. Pass ({', '.join(defaults)})."), name)
        seed = given.get("seed", 0)
        RandomPrimitive.__init__(self, 0 if seed == -1 else seed, given.get("seed2", given.get("offset", 0)))
        vars(self).update(given)

    def call(self: RandomPrimitive, *inputs: Any) -> Any:
        return RandomPrimitive.__call__(self, *inputs, **{each: getattr(self, each) for each in settings})

    members = {"__init__": initialise, "__call__": call, "__doc__": function.__doc__, "_attributes": (*defaults,)}
    return type(name, (RandomPrimitive,), members, function=function)


def drawing(library_function: Callable[..., Any], seed_at: int | None = None, name: str = "") -> Callable[..., Any]:
    """The `ops.*` function. In place of the state it takes a `generator`, or a `seed`, also at position `seed_at`."""
    name = name or library_function.__name__
    run = op(library_function, name)

    def call(*args: Any, seed: int | None = None, generator: seeds.Generator | None = None, **kwargs: Any) -> Any:
        if seed_at is not None and len(args) == seed_at + 1:
            args, seed = args[:-1], args[-1]
        state = seeds.shared_state(seed, name) if generator is None else generator._state
        return run(seeds.for_this_example(state, name), *args, **kwargs)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = library_function.__doc__
    return exported(call)
