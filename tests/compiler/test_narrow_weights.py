"""Narrow weights on each kind of processor: the pass under NumPy, and then its kernels."""

import re

import numpy as np
import pytest

from tests.compiler.interpreter import interpreted
from tests.compiler.narrow_products import FORMS, assert_within_rounding, drawn
from tvmops import prims
from tvmops.compiler.constants import ConstantPool
from tvmops.compiler.cpu import CpuBackend
from tvmops.compiler.passes import FREEZING, narrow_weights, simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.passes.verifier import verify
from tvmops.compiler.pipeline import program_of
from tvmops.compiler.precision import PRECISIONS
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.ir.machine import EXTENSIONS, ISAS
from tvmops.runtime import storage
from tvmops.runtime.cpu import CpuDevice, host_cpu, runnable_isas

KINDS = ("x @ w", "x @ w.T", "w @ x", "convolution")
EVERY_ISA = [*ISAS.values(), *(ISAS[name]._replace(extensions=flags) for name, flags in EXTENSIONS.items())]
slow = pytest.mark.slow


def backend_for(isa):
    return CpuBackend(CpuDevice(host_cpu(2)._replace(isa=isa)))


HOST = backend_for(runnable_isas()[0])  # it runs the real instructions, where the processor has them
# The graph and the loops of AVX-512 with both extensions. No register is that wide, so its products are spelled out.
SPELLED_OUT = backend_for(
    runnable_isas()[-1]._replace(vector_bytes=64, vector_registers=32, extensions=EXTENSIONS["avx512"])
)
BACKENDS = pytest.mark.parametrize("backend", [HOST, SPELLED_OUT], ids=["host", "spelled out"])


def frozen(graph, arrays, backend, precision):
    """The result, and the graph that is left to run."""
    storages = [storage.borrowed(array.ctypes.data, array) for array in arrays]
    rest = ConstantPool(backend, precision).freeze(graph, dict(zip(graph.inputs[1:], storages[1:])))
    (result,), (kind,) = rest.run(storages[:1]), rest.plan.outputs
    return storage.as_array(result, kind.shape, dtypes.to_numpy(kind.dtype), kind.nbytes), rest.graph


def product_of(x, w):
    inputs = tuple(prims.placeholder(each.shape, dtypes.as_dtype(each.dtype)) for each in (x, w))
    wide = dtypes.float32 if inputs[0].dtype.is_float else dtypes.int32
    return Graph(inputs, (prims.matmul(*(prims.cast(each, wide) for each in inputs)),))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("examples", [6, pytest.param(200, marks=slow)])
def test_the_pass_keeps_values_within_its_rounding(kind, form, examples):
    place = FREEZING.index(narrow_weights)
    for seed in range(examples):
        case, random = drawn(seed, kind, form), np.random.default_rng(seed)
        cpu = [None, *(host_cpu()._replace(isa=isa) for isa in EVERY_ISA)][random.integers(len(EVERY_ISA) + 1)]
        precision = str(random.choice(PRECISIONS[form == "floats" :]))
        if cpu is None and kind == "convolution":
            continue
        options = Options(True, True, constants=frozenset(case.graph.inputs[1:]), cpu=cpu, precision=precision)
        before = simplified(case.graph, options, FREEZING[:place])
        after = narrow_weights(before, options)
        verify(after)
        assert after is not before
        assert_within_rounding(interpreted(after, case.arrays)[0], case, form, precision)


def test_a_product_in_float64_is_not_narrowed_unasked():
    x, codes = prims.placeholder((3, 128), dtypes.float64), prims.placeholder((128, 64), dtypes.int8)
    graph = Graph((x, codes), (prims.matmul(x, prims.cast(prims.cast(codes, dtypes.float32), x.dtype)),))
    assert narrow_weights(graph, Options(True, True, constants=frozenset([codes]), cpu=host_cpu())) is graph


def check_kernels(seed, kind, form, precision, backend):
    case = drawn(seed, kind, form)
    result, rest = frozen(case.graph, case.arrays, backend, precision)
    assert_within_rounding(result, case, form, precision)
    assert max(rest.inputs[1:], key=lambda node: node.size).dtype.itemsize <= 1 + (precision == "bfloat16")


@BACKENDS
@pytest.mark.parametrize(
    "seed, kind, form, precision",
    [
        (1, "x @ w", "floats", "int8"),
        (1, "x @ w.T", "floats", "bfloat16"),
        pytest.param(3, "convolution", "floats", "int8", marks=slow),
        pytest.param(1, "x @ w", "integers", "float32", marks=slow),
    ],
)
def test_kernels(seed, kind, form, precision, backend):
    check_kernels(seed, kind, form, precision, backend)


@slow
@BACKENDS
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_random_kernels(kind, form, backend):
    for seed, precision in enumerate(PRECISIONS[form == "floats" :], 10 * len(kind + form)):
        check_kernels(seed, kind, form, precision, backend)


@pytest.mark.parametrize("isa", [SPELLED_OUT.device.machine.isa, *runnable_isas()[:2]], ids=lambda isa: isa.name)
def test_products_of_extreme_bytes_do_not_saturate(isa):
    random = np.random.default_rng(0)
    x, w = random.choice([0, 255], (6, 512)).astype(np.uint8), random.choice([-128, 127], (512, 64)).astype(np.int8)
    x[0], w[:, 0] = 255, -128
    result, _ = frozen(product_of(x, w), [x, w], backend_for(isa), "float32")
    np.testing.assert_array_equal(result, x.astype(np.int64) @ w)


@slow
@BACKENDS
def test_the_deepest_sums_do_not_overflow_and_odd_rows_stay_apart(backend):
    x, w = np.ones((6, 1 << 15), np.float32), np.ones((1 << 15, 32), np.float32)
    x[1], x[2, 5], x[3, 7], x[4], x[5], w[:, 1] = 0, np.nan, np.inf, -1e30, 1e-20, 0
    result, _ = frozen(product_of(x, w), [x, w], backend, "int8")
    np.testing.assert_allclose(result[[0, 1, 4, 5]], x[[0, 1, 4, 5]].astype(np.float64) @ w, 1e-5)
    assert not np.isfinite(result[2:4]).any()


@slow
@BACKENDS
def test_products_of_bfloats_are_exact(backend):
    random = np.random.default_rng(0)
    x, w = (random.integers(-128, 129, shape).astype(np.float32) for shape in [(7, 130), (130, 70)])
    result, _ = frozen(product_of(x, w), [x, w], backend, "bfloat16")
    np.testing.assert_array_equal(result, x @ w)


def packed_product(isa, precision, columns=64):
    graph, backend = product_of(np.empty((12, 256), np.float32), np.empty((256, columns), np.float32)), backend_for(isa)
    cpu = backend.device.machine
    options = Options(True, True, constants=frozenset(graph.inputs[1:]), cpu=cpu, precision=precision)
    return backend, program_of(simplified(graph, options, FREEZING), backend, True).units[-1].scheduled


@pytest.mark.parametrize("precision, product", [("int8", "bytes"), ("bfloat16", "bfloats")])
def test_the_spelled_out_products_are_those_of_words(precision, product):
    _, scheduled = packed_product(SPELLED_OUT.device.machine.isa, precision)
    assert scheduled.kernel.body[scheduled.kernel.find("dot")[0]].attr == product


@pytest.mark.compiles
@pytest.mark.parametrize("name", ["avx512", pytest.param("avx2", marks=slow)])
def test_the_rows_for_a_vocabulary_keep_16_bits(name):
    backend, scheduled = packed_product(ISAS[name]._replace(extensions=EXTENSIONS[name]), "int8", 30000)
    assembly = backend.assembly(scheduled)
    assert assembly.count("vpdpwssd") >= 48 and not re.search("vpdpbusd|vpmaddwd", assembly)


@pytest.mark.compiles
@pytest.mark.parametrize(
    "name, extension, precision, instruction",
    [
        ("avx512", "avx512_vnni", "int8", r"\tvpdpbusd\t%zmm"),
        ("avx512", "avx512_bf16", "bfloat16", r"\tvdpbf16ps\t.*%zmm"),
        ("avx2", "avx_vnni", "int8", r"\{vex\}\s+vpdpbusd\t%ymm"),
        pytest.param("avx2", "", "int8", r"\tvpmaddwd\t%ymm", marks=slow),
        pytest.param("avx512", "", "int8", r"\tvfmadd\d+ps\t.*%zmm", marks=slow),
        pytest.param("neon", "", "int8", r"\tfmla\t.*\.4s", marks=slow),
    ],
)
def test_each_processor_gets_its_own_instruction(name, extension, precision, instruction):
    backend, scheduled = packed_product(ISAS[name]._replace(extensions=frozenset([extension])), precision)
    assembly = backend.assembly(scheduled)
    assert len(re.findall(instruction, assembly)) >= 48
    assert name != "avx2" or not re.search(r"%zmm|%k\d|%[xy]mm(1[6-9]|[23]\d)", assembly)
    last_written = {}
    for mnemonic, operands in re.findall(r"\t(v\w+)\t(.*)", assembly):
        *sources, target = operands.split(", ")
        if mnemonic == "vpdpbusd":  # as written, the signed weights come first and the unsigned row second
            assert "broadcast" in last_written[sources[1]] and "broadcast" not in last_written.get(sources[0], "")
        last_written[target] = last_written.get(sources[0], mnemonic) if mnemonic.startswith("vmov") else mnemonic
