"""The back end that `torch.compile(model, backend="tvmops")` finds by its entry point. Importing this imports torch.

AOTAutograd gives pure graphs of ATen ops, forward and backward. Each becomes a `Program`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd

from .._errors import explaining
from ..compiler.precision import checked_precision
from . import fallbacks
from .decompositions import decompositions
from .freezing import FrozenProgram
from .program import Program, Shared
from .saving import forward_and_backward

__all__ = ["backend"]

_OPTIONS = {"freezing": False, "precision": "float32"}


def backend(
    module: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Compiles one graph for `torch.compile`, which passes on its `options` and its `mode`. The mode has no effect.

    With `options={"freezing": True}`, what depends only on parameters and buffers is computed once, in inference.
    A "precision" of "bfloat16" or "int8" freezes too, and rounds the weights of products and convolutions.
    """
    chosen, warner = _checked(options or {}), fallbacks.Warner()
    is_guarded = "dynamo_compile_id" in getattr(module, "meta", ())

    def compiled(graph: torch.fx.GraphModule, _: object, is_guarded: bool, is_frozen: bool = False) -> Any:
        given = graph, Shared(warner, None), is_guarded
        program: Any = FrozenProgram(*given, chosen["precision"]) if is_frozen else Program(*given)
        program._boxed_call = True  # it takes its arguments as one list
        return program

    return aot_autograd(
        fw_compiler=functools.partial(compiled, is_guarded=is_guarded),
        bw_compiler=functools.partial(compiled, is_guarded=False),
        inference_compiler=functools.partial(compiled, is_guarded=is_guarded, is_frozen=chosen["freezing"]),
        partition_fn=forward_and_backward,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )(module, example_inputs)


backend.reset = fallbacks.forget  # type: ignore[attr-defined]  # `torch.compiler.reset` calls it


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in options.items():
        if name not in _OPTIONS:
            raise ValueError(f"tvmops has no option {name!r}. The known ones are: {', '.join(_OPTIONS)}.")
        if name == "freezing" and value not in (True, False):
            raise TypeError(f"tvmops's option {name!r} is {value!r}. Pass True or False.")
    with explaining("tvmops's options"):
        precision = checked_precision(options.get("precision", "float32"))
        is_narrow = precision != "float32"
        if is_narrow and not options.get("freezing", True):
            raise ValueError(f"`precision` {precision!r} needs frozen weights. Leave `freezing` out, or pass True.")
    return {**_OPTIONS, "freezing": is_narrow, **options}
