"""Normalisation layers. Without `affine`, `gamma` and `beta` are still applied, but not trained."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import ops
from ..._errors import explaining
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from ...library.checks import require_choice, require_probability, require_rank
from ._settings import require_counts, require_type, weight

__all__ = [
    "LRN",
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "GroupNorm",
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LayerNorm",
]


class _Tracking(Cell):
    """Normalises channels, and keeps their moving mean and variance."""

    _ranks: tuple[int, ...]

    def __init__(self, count: int, eps: float, momentum: float, affine: bool, inits: Sequence[Any], dtype: Any) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_counts(num_features=count)
            require_type("float", eps=eps)
            require_type("bool", affine=affine)
            require_probability("momentum", momentum)
        self.num_features, self.eps = count, eps
        self.moving_mean, self.moving_variance = (weight(init, count, dtype, False) for init in inits[2:])
        self.gamma, self.beta = (weight(init, count, dtype, affine) for init in inits[:2])

    def _operands(self, x: Any) -> tuple[Tensor, ...]:
        if isinstance(x, Tensor) and x.ndim not in self._ranks:
            with explaining(self.cls_name):
                require_rank("x", x, *self._ranks)  # type: ignore[arg-type]
        return x, self.gamma, self.beta, self.moving_mean, self.moving_variance

    def extend_repr(self) -> str:
        return f"num_features={self.num_features}, eps={self.eps}"


class _BatchNorm(_Tracking):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        moving_mean_init: Any = "zeros",
        moving_var_init: Any = "ones",
        use_batch_statistics: bool | None = None,
        data_format: str = "NCHW",
        dtype: Any = float32,
    ) -> None:
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        super().__init__(num_features, eps, momentum, affine, inits, dtype)
        with explaining(self.cls_name):
            require_choice("use_batch_statistics", use_batch_statistics, (None, True, False))
            require_choice("data_format", data_format, ("NCHW", "NHWC", "NCDHW"))
        # The argument is the share that the moving statistics keep; the attribute, as for the op, is the batch's.
        self.momentum, self.use_batch_statistics, self.format = 1 - momentum, use_batch_statistics, data_format
        # Subclasses written for MindSpore call these.
        self.bn_train, self.bn_infer = (ops.BatchNorm(each, eps, self.momentum, data_format) for each in (True, False))

    def construct(self, x: Tensor) -> Tensor:
        x, gamma, beta, mean, variance = self._operands(x)
        training = bool(self.training if self.use_batch_statistics is None else self.use_batch_statistics)
        return ops.batch_norm(
            x, mean, variance, gamma, beta, training, self.momentum, self.eps, data_format=self.format
        )


class BatchNorm1d(_BatchNorm):
    """Batch normalisation of NC or NCL tensors. In training, the moving statistics keep the share `momentum`."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Batch normalisation of images. In training, the moving statistics keep the share `momentum`."""

    _ranks = (4,)


class _VolumeNorm(_BatchNorm):
    cls_name = "BatchNorm3d"
    _ranks = (5,)


class BatchNorm3d(Cell):
    """Batch normalisation of NCDHW tensors, with the arguments of BatchNorm2d. Its Parameters lie in `bn2d`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        self.bn2d = _VolumeNorm(*args, **kwargs)  # where MindSpore's checkpoints have them

    def construct(self, x: Tensor) -> Tensor:
        return self.bn2d(x)


class _InstanceNorm(_Tracking):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        dtype: Any = float32,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, (gamma_init, beta_init, "zeros", "ones"), dtype)
        self.instance_norm = ops.InstanceNorm(eps, momentum)

    def construct(self, x: Tensor) -> Tensor:
        return self.instance_norm(*self._operands(x))[0]


class InstanceNorm1d(_InstanceNorm):
    """Normalises each channel of each sample of an NCL tensor by its own statistics, also outside training."""

    _ranks = (3,)


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of each sample of an NCHW tensor by its own statistics, also outside training."""

    _ranks = (4,)


class InstanceNorm3d(_InstanceNorm):
    """Normalises each channel of each sample of an NCDHW tensor by its own statistics, also outside training."""

    _ranks = (5,)


class LayerNorm(Cell):
    """Normalises over the axes from `begin_norm_axis` on. `gamma` and `beta` have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: Sequence[int],
        begin_norm_axis: int = -1,
        begin_params_axis: int = -1,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        epsilon: float = 1e-7,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        with explaining(self.cls_name):
            if not isinstance(normalized_shape, tuple | list):
                raise TypeError(f"`normalized_shape` is {normalized_shape!r}. Pass a tuple, such as (768,).")
            if not normalized_shape:
                raise ValueError("`normalized_shape` is empty. Pass the sizes of the last axes.")
        self.normalized_shape, self.epsilon = normalized_shape, epsilon
        self.begin_norm_axis, self.begin_params_axis = begin_norm_axis, begin_params_axis
        self.gamma, self.beta = (weight(init, normalized_shape, dtype) for init in (gamma_init, beta_init))
        self.layer_norm = ops.LayerNorm(begin_norm_axis, begin_params_axis, epsilon)

    def construct(self, input_x: Tensor) -> Tensor:
        return self.layer_norm(input_x, self.gamma, self.beta)[0]

    def extend_repr(self) -> str:
        return f"normalized_shape={self.normalized_shape}, epsilon={self.epsilon}"


class GroupNorm(Cell):
    """Normalises each sample within each of `num_groups` groups of neighbouring channels."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_counts(num_groups=num_groups, num_channels=num_channels)
            require_type("float", eps=eps)
            require_type("bool", affine=affine)
            if num_channels % num_groups:
                raise ValueError(f"{num_channels} channels do not make {num_groups} groups. Pass a divisor.")
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        self.gamma, self.beta = (weight(init, num_channels, dtype, affine) for init in (gamma_init, beta_init))

    def construct(self, x: Tensor) -> Tensor:
        return ops.group_norm(x, self.num_groups, self.gamma, self.beta, self.eps)

    def extend_repr(self) -> str:
        return f"num_groups={self.num_groups}, num_channels={self.num_channels}"


class LRN(Cell):
    """Local response normalisation, with the arguments of `ops.LRN`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        self.lrn = ops.LRN(*args, **kwargs)

    def construct(self, input_x: Tensor) -> Tensor:
        return self.lrn(input_x)
