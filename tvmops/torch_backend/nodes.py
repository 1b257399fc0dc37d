"""What an FX node says of itself: the tensors that torch expects of it, and where it came from."""

from __future__ import annotations

import functools
import operator
import os
import re
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from .._errors import SourceLine, between_user_and_us
from ..ir import dtypes
from ..ir.graph import Origin

DTYPES = {getattr(torch, name): dtype for name, dtype in dtypes.BY_NAME.items()}
TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}
ASSIGN = torch.ops.aten.copy_.default  # how a graph, otherwise pure, ends by updating an input
CONTROL_FLOW = ("cond", "while_loop")
_FRAME = re.compile(r'File "(.+)", line (\d+)')
_WORD = re.compile(r"\w+")
_NO_LAYERS = ("L", "G", "self", "fn", "_modules", "_orig_mod")
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
between_user_and_us += _TORCH_FOLDER, "<eval_with_key>"  # the latter is the code that FX generates


def expected(node: fx.Node) -> Any:
    """Its value as torch traced it: a tensor without data, a number, or a tuple of those."""
    return node.meta.get("val")


def tensors_of(node: fx.Node) -> list[torch.Tensor]:
    value = expected(node)
    if isinstance(value, torch.Tensor):
        return [value]
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def obstacle_in(tensor: torch.Tensor) -> str:
    """Why kernels cannot read or write such a tensor, if they cannot."""
    if tensor.dtype not in DTYPES:
        return f" for {tensor.dtype}"
    if tensor.layout is not torch.strided or tensor.is_nested:
        return " for sparse or nested tensors"
    return "" if tensor.device.type in ("cpu", "cuda") else f" on the device {tensor.device.type}"


def is_view(node: fx.Node) -> bool:
    """Whether its value shares the memory of its first argument."""
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return node.target is ASSIGN or getattr(node.target, "is_view", False)


def base_of(node: fx.Node) -> fx.Node:
    """The node that owns the memory."""
    while is_view(node):
        node = node.args[0]
    return node


def name_of(node: fx.Node) -> str:
    """Such as "aten.add". For torch's wrapper around an op with effects, it is that op's."""
    wrapped = [arg for arg in node.args if isinstance(arg, torch._ops.OpOverload)]
    op = wrapped[0] if wrapped else node.target
    return str(op.overloadpacket) if isinstance(op, torch._ops.OpOverload) else getattr(op, "__name__", str(op))


def body_operands(node: fx.Node) -> list[fx.Node]:
    """Those that name subgraphs. Only `CONTROL_FLOW` has any."""
    return [x for x in node.all_input_nodes if x.op == "get_attr"] if name_of(node) in CONTROL_FLOW else []


def bodies_of(node: fx.Node) -> dict[fx.Node, fx.GraphModule]:
    return {x: operator.attrgetter(x.target)(node.graph.owning_module) for x in body_operands(node)}


def origin_of(node: fx.Node) -> Origin:
    return Origin(name_of(node), line_of(node), _layer_of(node))


def _layer_of(node: fx.Node) -> str:
    """Its module's path. Dynamo gives an expression, such as `L['self']._modules['layer1'][0]`."""
    modules = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {"": ("", None)}
    expression, _ = next(reversed(modules.values()))
    return ".".join(word for word in _WORD.findall(expression)[1:] if word not in _NO_LAYERS)


def line_of(node: fx.Node) -> SourceLine:
    """The innermost line outside torch. A gradient has that of its forward op."""
    return _line_in(node.meta.get("stack_trace") or "")


@functools.lru_cache(maxsize=4096)
def _line_in(stack_trace: str) -> SourceLine:
    lines = [SourceLine(file, int(number)) for file, number in _FRAME.findall(stack_trace)]
    users = [line for line in lines if not line.file.startswith(_TORCH_FOLDER)]
    return (users or lines or [SourceLine("<unknown>", 0)])[-1]
