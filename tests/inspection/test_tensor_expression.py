"""`KernelReport.te`, compiled and run by stock TVM."""

import zlib

import ml_dtypes
import numpy as np
import pytest

import tvmops
from tests.edges import OPERATIONS, each_dtype, every_pair
from tests.modes import Wrapped
from tests.op_table import ROWS
from tests.op_table.run import as_cell, drawn, widened, with_arrays
from tests.op_table.sampling import rows
from tests.processes import run
from tvmops import Parameter, Tensor, nn, ops
from tvmops._host import import_quietly
from tvmops.frontend.calls.eager import op
from tvmops.ir.graph import PRIMS
from tvmops.ir.kernel import ORDERED
from tvmops.library.composites.attention import attention_and_log_totals
from tvmops.prims.host import HostPrim
from tvmops.runtime.plan import TensorType
from tvmops.tuning import trials

pytestmark = pytest.mark.usefixtures("graph_mode")
RANDOM = np.random.default_rng(0)


def shape_of(tensor):
    return tuple(map(int, tensor.shape))


def compiled(inputs, outputs, arrays):
    tvm = import_quietly("tvm")
    assert all(type(tensor) is tvm.te.Tensor for tensor in (*inputs, *outputs))
    assert [(shape_of(each), str(each.dtype)) for each in inputs] == [(a.shape, a.dtype.name) for a in arrays]
    results = [tvm.runtime.empty(shape_of(output), output.dtype) for output in outputs]
    tvm.compile(tvm.te.create_prim_func([*inputs, *outputs]), "llvm")(*map(tvm.runtime.tensor, arrays), *results)
    return [result.numpy() for result in results]


def stock(kernel, *arrays):
    return compiled(*kernel.te(), arrays)


def through_stock(function, *arrays):
    (kernel,) = tvmops.explain(function, *map(Tensor, arrays)).kernels
    return stock(kernel, *arrays)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def test_a_nested_contraction():
    q, k, v = normal(2, 9, 4), normal(2, 7, 4), normal(2, 7, 5)
    (got,) = through_stock(lambda q, k, v: ops.softmax(q @ k.swapaxes(1, 2)) @ v, q, k, v)
    powers = np.exp(q.astype(np.float64) @ k.swapaxes(1, 2))
    np.testing.assert_allclose(got, powers / powers.sum(2, keepdims=True) @ v, atol=1e-5)


def test_a_nested_contraction_with_its_totals():
    q, k, v = arrays = normal(9, 4), normal(7, 4), normal(7, 5)
    attend = op(lambda q, k, v: attention_and_log_totals(q, k, v, 1.0, ()), "Attention")
    (got,) = stock(tvmops.explain(attend, *map(Tensor, arrays)).kernels[0], *arrays)
    largest = (scores := q.astype(np.float64) @ k.T).max(1, keepdims=True)
    total = (powers := np.exp(scores - largest)).sum(1, keepdims=True)
    np.testing.assert_allclose(got, np.hstack([powers @ v / total, largest, total]), atol=1e-5)


def test_inputs_are_in_the_calls_order_and_outputs_in_that_of_the_return():
    def function(x, y, z):
        first = z * 2.5 - y
        return first / x, first

    x, y, z = normal(2, 3, 4), normal(3, 1), normal(2, 3, 4)
    inputs, _ = tvmops.explain(function, *map(Tensor, (x, y, z))).kernels[0].te()
    assert [each.name for each in inputs] == ["argument_0", "argument_1", "argument_2"]
    np.testing.assert_array_equal(through_stock(function, x, y, z), function(x, y, z))


def test_parameters_follow_under_names_that_are_safe_in_source():
    layer, x = nn.Dense(5, 3), normal(4, 5)
    layer.bias.name = "1 */ bias"
    (kernel,) = tvmops.explain(layer, Tensor(x)).kernels
    assert [each.name for each in kernel.te()[0]] == ["argument_0", "weight", "_1____bias"]
    weight, bias = layer.weight.asnumpy(), layer.bias.asnumpy()
    np.testing.assert_allclose(stock(kernel, x, weight, bias)[0], x.astype("d") @ weight.T + bias, 1e-5, 1e-6)


def test_an_update_in_place_is_an_input_and_an_output():
    start, step = normal(3, 4), normal(3, 4)
    weight = Parameter(start, name="w")
    (kernel,) = tvmops.explain(lambda step: (ops.assign(weight, weight - step), None)[1], Tensor(step)).kernels
    assert [[each.name for each in tensors] for tensors in kernel.te()] == [["argument_0", "w"], ["w_new"]]
    np.testing.assert_array_equal(stock(kernel, step, start), [start - step])


def test_a_product_reads_as_one_would_write_it():
    inputs, outputs = tvmops.explain(ops.matmul, Tensor(normal(32, 64)), Tensor(normal(64, 48))).kernels[0].te()
    script = import_quietly("tvm").te.create_prim_func([*inputs, *outputs]).script()
    assert "argument_0[v_i0, v_r2] * argument_1[v_r2, v_i1]" in script and "//" not in script


def test_softmax_keeps_nans_and_infinities():
    x = normal(4, 33)
    x[1, 5], x[2, ::2], x[3] = np.nan, -np.inf, -3e38
    powers = np.exp(x.astype("d") - x.max(1, keepdims=True))
    np.testing.assert_allclose(through_stock(ops.softmax, x)[0], powers / powers.sum(1, keepdims=True), 1e-5)


def test_a_long_sum_is_accurate():
    x = np.full(1 << 22, 0.1, "f")
    np.testing.assert_allclose(through_stock(ops.sum, x), x.sum(dtype="d"), 1e-7)


def test_a_gather_counts_from_the_end_and_reads_nothing_outside():
    x, indices = normal(5, 3), np.array([4, -1, 0, 1 << 40, -6])
    np.testing.assert_array_equal(through_stock(lambda x, at: ops.gather(x, at, 0), x, indices), [x[[4, 4, 0, 0, 0]]])


@pytest.mark.parametrize("family", OPERATIONS)
@each_dtype("float32", "uint32")
def test_scalar_operations_on_edge_values(family, dtype):
    function, arrays = op(OPERATIONS[family], family, is_storable=False), every_pair(dtype)
    expected = function(*map(Tensor, arrays))
    (kernel,) = tvmops.explain(function, *map(Tensor, arrays)).kernels
    given = [arrays[int(each.name[-1])] for each in kernel.te()[0]]
    for number, (found, wanted) in enumerate(zip(stock(kernel, *given), expected, strict=True)):
        found, wanted = widened(found), wanted.asnumpy()
        if family == "functions" and wanted.dtype.kind not in "iub":
            limits = ml_dtypes.finfo(wanted.dtype)
            np.testing.assert_allclose(
                found, widened(wanted), 8 * float(limits.eps), float(limits.tiny), True, f"{number}"
            )
        else:
            np.testing.assert_array_equal(found, widened(wanted), f"result {number}")


@rows(ROWS, 10)
@pytest.mark.compiles
def test_kernels_of_the_op_table_give_what_our_binaries_give(row):
    from tvmops.codegen.te.stock import tensor_expression

    others = row.dtypes[1:] or row.dtypes
    for sample, dtype in (
        (row.samples[0], others[zlib.crc32(row.name.encode()) % len(others)]),
        (row.samples[-1], row.dtypes[0]),
    ):
        args, kwargs = drawn(row, sample, dtype)
        for report in tvmops.explain(as_cell(row, row.name, kwargs), *with_arrays(Tensor, args)).kernels:
            kernel, nodes, checks = report._unit.lowered
            if kernel.find(*ORDERED):
                continue
            subject = trials.Subject(("CPU", 0, 1), kernel, [TensorType(*node.type) for node in nodes], checks)
            inputs, outputs = tensor_expression(
                kernel, [node.shape for node in nodes], [f"b{i}" for i in range(len(nodes))]
            )
            arrays = [trials._sample_data(subject, buffer).reshape(nodes[buffer].shape) for buffer in inputs]
            found = compiled(inputs.values(), [outputs[buffer] for buffer in sorted(outputs)], arrays)
            for result, wanted in zip(found, trials.Bench(subject)._expected, strict=True):
                assert trials._agree(result.ravel(), wanted, trials._TOLERANCES.get(wanted.dtype.name, 0)), report


def test_a_host_step_is_refused_by_name(monkeypatch):
    class Same(HostPrim):
        def result_types(self, operands):
            return operands

    monkeypatch.setitem(PRIMS, "same", None)  # so that the table forgets it afterwards
    same = op(lambda x: Same("same")([x])[0], "same", is_storable=False)
    (step,) = tvmops.explain(same, Tensor(normal(3))).host_steps
    with pytest.raises(NotImplementedError, match="same is a host step"):
        step.te()


@pytest.mark.parametrize(
    "kind, function",
    [("scan", lambda x: x.cumsum(0)), ("sort", ops.argsort), ("scatter", tvmops.grad(lambda x: x[Tensor([1])].sum()))],
)
def test_an_ordered_kernel_is_refused_by_name(kind, function):
    kernels = tvmops.explain(Wrapped(function), Tensor(normal(9))).kernels
    with pytest.raises(NotImplementedError, match=f"this kernel is a {kind}"):
        next(kernel for kernel in kernels if kernel.schedule == kind).te()


@pytest.mark.parametrize(
    "first",
    [
        pytest.param("import tvm", marks=pytest.mark.slow),
        "check(); tvmops.explain(ops.neg, Tensor(1.0)).kernels[0].te()",
    ],
)
def test_stock_tvm_works_whoever_imported_it(first):
    program = """
    import ml_dtypes, tvm
    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    inputs, outputs = tvmops.explain(lambda x: x * x, Tensor(x)).kernels[0].te()
    y = tvm.runtime.empty((2,), "bfloat16")
    tvm.compile(tvm.te.create_prim_func([*inputs, *outputs]), "llvm")(tvm.runtime.tensor(x), y)
    print(*y.numpy())
    """
    assert run(f"\n    {first}{program}") == "2.25 9"
