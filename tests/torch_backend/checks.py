"""Compares compiled functions with torch's eager mode."""

import contextlib
import copy
import warnings

import torch
from torch.utils._pytree import tree_leaves

from tvmops.runtime import timing
from tvmops.torch_backend import backend


def compiled(function, **settings):
    return torch.compile(function, backend=backend, **settings)


@contextlib.contextmanager
def our_warnings():
    """A list that afterwards holds them."""
    found = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield found
    found += [warning for warning in caught if "tvmops" in str(warning.message)]


@contextlib.contextmanager
def launches():
    """A list of the plans that ran, each as the list of its kernels."""
    calls = []
    with timing.listening(lambda call: calls.append([each.kernel for each in call.timings])):
        yield calls


def assert_like_eager(function, *args, tolerance=1e-5, **settings):
    """Results, their strides, what happens to the arguments and all gradients agree, and no op is left to torch."""
    outcomes = []
    for wrap in (lambda function: function), (lambda function: compiled(function, **settings)):
        own, own_args = copy.deepcopy((function, args))
        with our_warnings() as warned:
            results = wrap(own)(*own_args)
            tensors = [leaf for leaf in tree_leaves(results) if isinstance(leaf, torch.Tensor)]
            if losses := [
                (x * torch.linspace(0.5, 1, x.numel()).view(x.shape)).sum() for x in tensors if x.requires_grad
            ]:
                sum(losses).abs().backward()
        assert not warned, warned[0].message
        state = [*own.parameters(), *own.buffers()] if isinstance(own, torch.nn.Module) else []
        state += [leaf for leaf in tree_leaves(own_args) if isinstance(leaf, torch.Tensor)]
        strides = [[step for step, size in zip(x.stride(), x.shape) if size > 1] for x in tensors]
        outcomes.append((results, state, [x.grad for x in state], strides))
    torch.testing.assert_close(*outcomes[::-1], rtol=tolerance, atol=tolerance)
