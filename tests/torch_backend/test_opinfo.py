"""torch's own samples of each op, in float32. They go straight to the back end, since Dynamo would add only time."""

import functools
import warnings
from unittest import mock

import pytest

torch = pytest.importorskip("torch")

from torch._subclasses import fake_tensor  # noqa: E402
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten  # noqa: E402

from tvmops.torch_backend import backend, entry, fallbacks  # noqa: E402

from .checks import our_warnings  # noqa: E402

pytestmark = pytest.mark.slow
SHARDS = 16
# Dynamo leaves these to eager mode.
UNTRACEABLE = (
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
    GuardOnDataDependentSymNode,
)


@functools.cache
def float32_ops():
    """Importing them takes seconds, so it is not done to collect the tests."""
    from torch.testing._internal.common_methods_invocations import op_db

    return [op for op in op_db if torch.float32 in op.supported_dtypes("cpu") and "jiterator" not in op.name]


def samples_of(op, count, requires_grad=False):
    """Some that are spread over all, from the last."""
    samples = list(op.sample_inputs("cpu", torch.float32, requires_grad=requires_grad))
    return [Applied(op, sample) for sample in samples[:: -max(len(samples) // count, 1)][:count]]


class Applied(torch.nn.Module):
    """An op on one sample, as a function of that sample's tensors."""

    def __init__(self, op, sample):
        super().__init__()
        self._op, (self._leaves, self._tree) = op, tree_flatten(((sample.input, *sample.args), sample.kwargs))
        self._tensors = [leaf for leaf in self._leaves if isinstance(leaf, torch.Tensor)]
        self.is_dense = op.name != "to_sparse" and all(x.layout is torch.strided for x in self._tensors)

    def tensors(self):
        """Copies with the same strides, since an op may write them."""
        return [
            torch.empty(0, dtype=x.dtype)
            .set_(x.untyped_storage().clone(), x.storage_offset(), x.shape, x.stride())
            .requires_grad_(x.requires_grad)
            for x in self._tensors
        ]

    def forward(self, *tensors):
        remaining = iter(tensors)
        leaves = [next(remaining) if isinstance(leaf, torch.Tensor) else leaf for leaf in self._leaves]
        args, kwargs = tree_unflatten(leaves, self._tree)
        return tree_leaves(self._op(*args, **kwargs))

    def compiled(self):
        """None if torch would not show this sample to a back end."""
        if not self.is_dense:
            return None
        try:
            return backend(self, self.tensors())
        except UNTRACEABLE:
            return None


class Chance(TorchDispatchMode):
    """Notices draws."""

    is_involved = False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        before = torch.get_rng_state()
        result = op(*args, **kwargs or {})
        self.is_involved |= not torch.equal(before, torch.get_rng_state())
        return result


def outcome(function, tensors):
    """The results, the arguments afterwards, and their gradients."""
    results = list(function(*tensors))
    if ends := [y for y in results if getattr(y, "requires_grad", False) and y.layout is torch.strided]:
        torch.autograd.backward(ends, [torch.linspace(0.5, 1, y.numel()).view(y.shape).to(y.dtype) for y in ends])
    return results, tensors, [torch.zeros_like(x) if x.grad is None else x.grad.to_dense() for x in tensors]


def check(op, sample):
    if (fast := sample.compiled()) is not None:
        with Chance() as chance:
            expected = outcome(sample, sample.tensors())
        found = outcome(fast, sample.tensors())
        if chance.is_involved or "empty" in op.name:
            assert [(y.shape, y.dtype) for y in found[0]] == [(y.shape, y.dtype) for y in expected[0]]
        else:
            torch.testing.assert_close(found, expected, rtol=2e-4, atol=2e-4, equal_nan=True)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_results_and_gradients(shard):
    failures = []
    for op in float32_ops()[shard::SHARDS]:
        for sample in samples_of(op, 2) + (samples_of(op, 1, requires_grad=True) if op.supports_autograd else []):
            try:
                with our_warnings():
                    check(op, sample)
            except Exception as error:
                failures.append(f"{op.full_name}: {error!r}")
    assert not failures, "\n".join(failures)


def is_wholly_ours(sample):
    fallbacks.forget()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "tvmops has no kernel")
        try:
            if (fast := sample.compiled()) is not None:
                fast(*sample.tensors())
        except RuntimeWarning:
            return False
    return fast is not None


def harmless_result(shape, strides, dtype):
    """0 is a valid index, and True passes torch's checks of the arguments."""
    return torch.empty_strided(shape, strides, dtype=dtype).fill_(dtype is torch.bool)


def test_most_ops_run_wholly_on_our_kernels(monkeypatch):
    """Graphs are built, and not compiled."""
    monkeypatch.setattr(entry, "plan_for", lambda *_, **__: mock.Mock(workspace_bytes=0, launch=lambda *_: 0))
    monkeypatch.setattr(entry, "_empty_strided_cpu", harmless_result)
    ours = [op for op in float32_ops() if all(map(is_wholly_ours, samples_of(op, 4)))]
    print(f"{len(ours)} of {len(float32_ops())} ops")
    assert len(ours) >= 0.75 * len(float32_ops())
