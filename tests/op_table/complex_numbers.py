"""The parts of complex numbers, and which rows of the other families take complex tensors too."""

from dataclasses import replace

import numpy as np

from tests.op_table.row import BINARY, COMPLEX, UNARY, Error, Row, Sample, T

PART = {"complex64": "float32", "complex128": "float64"}
WHOLE = {part: whole for whole, part in PART.items()}
REAL_ONLY = Error(TypeError, "Float32 is not supported. Pass a Complex64", Sample(T(3)), "float32")
MATRIX = [Sample(T(5, 7))]


def part(dtype):
    return PART.get(dtype, dtype)


ROWS = [
    Row(
        "Complex",
        lambda real, imag: real + 1j * imag,
        BINARY,
        tuple(WHOLE),
        WHOLE.get,
        [Error(TypeError, "Float16 is not supported", Sample(T(3), T(3)), "float16")],
    ),
    Row("Polar ops.polar", lambda size, angle: size * np.exp(1j * angle), BINARY, tuple(WHOLE), WHOLE.get),
    Row("Real ops.real Tensor.real", np.real, UNARY, (*COMPLEX, *WHOLE, "int32"), part),
    Row("Imag ops.imag Tensor.imag", np.imag, UNARY, (*COMPLEX, *WHOLE, "int32"), part),
    Row("Conj ops.conj Tensor.conj", np.conj, UNARY, (*COMPLEX, *WHOLE, "int32")),
    Row("Angle ops.angle Tensor.angle", np.angle, UNARY, (*COMPLEX, *WHOLE), part),
    Row("ComplexAbs", np.abs, UNARY, COMPLEX, part, [REAL_ONLY]),
    Row("ops.view_as_real", lambda z: np.stack([z.real, z.imag], -1), UNARY, COMPLEX, part, [REAL_ONLY]),
    Row("ops.isreal Tensor.isreal", np.isreal, UNARY, (*COMPLEX, "float32"), gradient=False),
    Row("ops.is_complex Tensor.is_complex", np.iscomplexobj, UNARY, (*COMPLEX, "float32"), gradient=False),
    Row("ops.adjoint Tensor.adjoint Tensor.mH", lambda z: z.conj().swapaxes(-1, -2), MATRIX, (*COMPLEX, *WHOLE)),
    Row("Tensor.H", lambda z: z.conj().T, MATRIX, (*COMPLEX, *WHOLE)),
]

# By the first of a row's names. These take complex tensors as the row stands.
_ALIKE = """
    AbsGrad Add Sub Mul Div Neg Square Sqrt Exp Log Equal NotEqual Select Tensor.bool Tensor.select Tanh ReduceSum
    ReduceMean Reshape Transpose Assign AssignAdd AssignSub MatMul BatchMatMul ops.matmul ops.dense Conv2D Conv3D
    ops.conv1d ops.conv2d ops.conv3d Conv2DBackpropFilter Ones Zeros Eye ScalarToTensor OnesLike ZerosLike
    Tensor.new_ones Tensor.new_zeros Tensor.new_full Fills FillV2 Fill Gather GatherD GatherDGradV2 GatherNd
    EmbeddingLookup nn.Embedding ops.embedding ops.index_select ops.take Tensor.take OneHot ReverseSequence NonZero
    MaskedSelect MaskedScatter ops.unique_consecutive UniqueConsecutive ops.repeat_interleave ScatterUpdate
    ScatterNdUpdate TensorScatterUpdate ScatterAdd ScatterNdAdd TensorScatterAdd ScatterSub ScatterNdSub
    TensorScatterSub ScatterNd TensorScatterElements ops.scatter Tensor.scatter_ Tensor.scatter_add Tensor.scatter_add_
    Tensor.index_add Tensor.index_add_ IndexFill Tensor.index_fill_ Tensor.index_put Tensor.index_put_ IndexAdd
    ops.slice_scatter ops.diagonal_scatter ops.select_scatter ops.inplace_update ops.inplace_add ops.inplace_sub
    UnsortedSegmentSum BiasAdd ops.bias_add BiasAddGrad CumSum Tensor.cumsum CumProd Pad ops.pad PadV3 MirrorPad Padding
    nn.ZeroPad2d nn.ConstantPad1d nn.ConstantPad2d nn.ConstantPad3d nn.ReflectionPad1d nn.ReflectionPad2d
    nn.ReplicationPad1d nn.ReplicationPad2d SpaceToBatchND SpaceToBatch BatchToSpaceND BatchToSpace SpaceToDepth
    DepthToSpace nn.PixelUnshuffle nn.PixelShuffle BatchToSpaceNDV2 Diag DiagPart ops.diagonal ops.diag_embed
    ops.diagflat FillDiagonal Tril Triu MatrixBandPart Trace Tensor.trace TraceGrad Pow Reciprocal Inv Rsqrt Expm1
    ops.log2 ops.log10 Log1p Sin Cos Tan Sign LogicalAnd LogicalOr LogicalXor LogicalNot IsNan IsInf IsFinite AddN
    SquaredDifference Addcmul DivNoNan MulNoNan MaskedFill NanToNum ops.tensor_exp ops.tensor_div ops.where Tensor.where
    Tensor.add_ Tensor.sub_ Tensor.mul_ Tensor.div_ Tensor.exp_ Tensor.log_ Tensor.sign_ Tensor.masked_fill_
    Tensor.tanh_ ReduceAll ReduceAny ReduceProd ops.nansum ops.count_nonzero ResizeNearestNeighbor
    ResizeNearestNeighborV2 ExpandDims Squeeze Flatten ops.flatten FlattenGrad ops.ravel nn.Unflatten ops.view_as
    ops.swapaxes ops.t ops.movedim Identity Tensor.copy IdentityN BroadcastTo ops.expand_as Tile Tensor.repeat
    ops.repeat_elements Meshgrid ops.meshgrid Concat ParallelConcat Stack ops.vstack ops.hstack ops.dstack
    ops.column_stack Split ops.split ops.chunk ops.tensor_split ops.hsplit ops.dsplit Unstack Slice SliceGrad
    StridedSlice StridedSliceGrad ops.narrow ReverseV2 ops.flipud ops.fliplr ops.rot90 Roll Einsum ops.einsum
    ops.tensor_dot ops.dot ops.batch_dot ops.inner Ger ops.mv ops.mm ops.kron Cross ops.addmv ops.addr ops.addmm
    ops.baddbmm ops.addbmm nn.MatMul StopGradient
"""
# And these, with changes to the row.
_CHANGED = {
    **{name: {} for name in _ALIKE.split()},
    **{name: {"out": None} for name in ("ops.sum", "ops.prod", "ops.cumprod")},
    **{name: {"out": part} for name in ("Abs", "ops.vector_norm", "ops.norm", "ops.var", "ops.std")},
    **{name: {"out": (part, None)} for name in ("ops.var_mean", "ops.std_mean", "ReduceStd")},
    "nn.Norm": {"out": part, "reference": lambda z, axis, keep_dims: np.linalg.norm(z, 2, axis, keep_dims)},
    "Sign": {"reference": lambda z: z / abs(z)},  # NumPy 1's is another
    "RealDiv": {"reference": np.divide},
    "ReciprocalGrad": {"reference": lambda y, dy: -dy * np.conj(y) ** 2},
}


def for_complex(row):
    """The row for complex tensors alone, or None if it is not listed as taking them."""
    is_listed = row.name in _CHANGED or set(row.dtypes) >= set(COMPLEX)
    return replace(row, dtypes=COMPLEX, **_CHANGED.get(row.name, {})) if is_listed else None
