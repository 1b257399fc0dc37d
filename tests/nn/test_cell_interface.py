import copy

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, nn, ops


class Scale(nn.Cell):
    def __init__(self, factor):
        super().__init__()
        self.factor = Parameter(Tensor([factor]))

    def construct(self, x, shift=0):
        return x * self.factor + shift


def test_forward_hooks_take_effect_and_can_be_removed(mode):
    inner, one = Scale(2.0), Tensor([1.0])
    net = nn.SequentialCell(inner)
    assert net(one).item() == 2
    before = inner.register_forward_pre_hook(lambda cell, args: args[0] + 10)
    assert net(one).item() == 22
    offsets = [100]
    after = inner.register_forward_hook(lambda cell, args, output: output + args[0] * offsets[0])
    assert net(one).item() == 1122
    offsets[0] = 1000
    before.remove()
    assert net(one).item() == 1002
    after.remove()
    inner.register_forward_pre_hook(lambda cell, args, kwargs: (args, {"shift": 5}), with_kwargs=True)
    assert net(one).item() == copy.deepcopy(net)(one).item() == 7


def test_a_hook_that_records_runs_on_every_call(mode):
    net, seen = Scale(2.0), []
    net.register_forward_hook(lambda cell, args, output: seen.append(output.item()))
    for value in (1.0, 2.0, 3.0):
        net(Tensor([value]))
    assert seen == [2, 4, 6]


def test_backward_hooks(mode):
    inner, one, seen = Scale(2.0), Tensor([1.0]), []
    gradient = Wrapped(tvmops.grad(nn.SequentialCell(inner, Scale(3.0))))
    assert gradient(one).item() == 6
    inner.register_backward_pre_hook(lambda cell, grad_output: (grad_output[0] * 10,))
    inner.register_backward_hook(lambda cell, *gradients: seen.extend(each.item() for (each,) in gradients))
    assert gradient(one).item() == 60 and seen == [60, 30]
    inner.register_backward_hook(lambda cell, grad_input, grad_output: grad_input[0] + 1)
    assert gradient(one).item() == 61


def test_to_float(mode):
    net, x = nn.SequentialCell(Scale(1.0001), Scale(1.0002)), Tensor([1.0])
    assert net(x).item() == pytest.approx(1.0003)
    result = net.to_float(tvmops.float16)(x)
    assert (result.dtype, result.item()) == (tvmops.float16, 1)
    net[1].to_float(tvmops.float32)
    assert net(x).item() == np.float32(1.0002)
    gradients = tvmops.grad(net, None, net.trainable_params())(x)
    assert [each.dtype for each in (*gradients, *net.get_parameters())] == [tvmops.float32] * 4


def test_to_float_keeps_the_precision_of_what_is_assigned_to(mode):
    total = Parameter(Tensor([4096.0]))
    Wrapped(lambda x: ops.assign_add(total, x)).to_float(tvmops.float16)(Tensor([1.0001]))
    assert total.item() == 4097


def test_state_dict():
    net = nn.SequentialCell(Scale(1.0), Scale(2.0))
    net[0].register_buffer("steps", Tensor([7]))
    net[0].register_buffer("scratch", Tensor([8]), persistent=False)
    state = net.state_dict()
    assert list(state) == ["0.factor", "1.factor", "0.steps"] and len(list(net.buffers())) == 2
    with pytest.raises(RuntimeError, match=r"1.factor has shape \(2,\).*0.steps missing"):
        net.load_state_dict({"0.factor": Tensor([5.0]), "1.factor": Tensor([5.0, 5.0])})
    swapped = {"0.factor": state["1.factor"], "1.factor": state["0.factor"], "other": Tensor(1)}
    assert net.load_state_dict(swapped, strict=False) == (["0.steps"], ["other"])
    assert [each.item() for each in state.values()] == [2, 1, 7]


def test_declared_primitives(mode):
    class ReduceSum(ops.PrimitiveWithInfer):
        @ops.prim_attr_register
        def __init__(self, keep_dims=True):
            self.init_prim_io_names(inputs=["x", "axis"], outputs=["y"])

    class Times(ops.Primitive):
        @ops.prim_attr_register
        def __init__(self, factor):
            pass

        def __call__(self, x):
            return x * self.factor

    total, times = ReduceSum(), Times(3)
    net = Wrapped(lambda x: ops.Primitive("Neg")(times(total(x, 0))))
    assert net(Tensor([1.0, 2.0])).tolist() == [-9]
    times.add_prim_attr("factor", 4)
    assert net(Tensor([1.0, 2.0])).tolist() == [-12]
    with pytest.raises(NotImplementedError, match="no built-in op has this name"):
        ops.Primitive("Unheard")(Tensor(1))
