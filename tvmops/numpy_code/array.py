"""The stand-in for an ndarray."""

from __future__ import annotations

import dis
import math
import operator
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._errors import explained, warn
from ..frontend.calls.guards import Opaque
from ..frontend.tensors.active import this_thread
from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..ir import dtypes
from ..ir.graph import Node
from ..library import arithmetic, repeating, state
from . import dispatch, masks, views
from .dispatch import as_op, run
from .views import View

READ_ONLY = "assignment destination is read-only. Write to a copy."
_STORE_SUBSCRIPT = {dis.opmap[name] for name in ("STORE_SUBSCR", "STORE_SLICE") if name in dis.opmap}
ALIVE: weakref.WeakValueDictionary[int, TracedArray] = weakref.WeakValueDictionary()


class TracedArray(Foreign, Opaque):
    """It is `whole` seen through `chain`, so views share their writes as NumPy's do."""

    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 2000

    def __init__(self, tensor: Tensor, is_scalar: bool | None = None, read_only: str = "") -> None:
        self._whole, self.read_only = tensor, read_only  # why it cannot be written, if it cannot
        self._picked: masks.Picked | None = None
        self.chain: tuple[View, ...] = ()
        self.is_scalar = not tensor.shape if is_scalar is None else is_scalar  # NumPy would give a scalar, not an array
        self._layout: np.ndarray[Any, Any] | None = None
        self._read: tuple[Node, Tensor] | None = None  # the base's node when the view was last read, and its value
        ALIVE[id(self)] = self

    @staticmethod
    def picking(source: TracedArray, mask: TracedArray) -> TracedArray:
        array = TracedArray(source.tensor, is_scalar=False)
        array._picked = masks.Picked(source, mask)
        return array

    @property
    def whole(self) -> Tensor:
        if self._picked is not None:
            with as_op("indexing"):
                self._whole, self._picked = self._picked.source.tensor[self._picked.mask.tensor], None
        return self._whole

    @property
    def is_current(self) -> bool:
        """Whether it belongs to the call that this thread is tracing."""
        return getattr(self._whole._storage, "trace", None) is this_thread.trace

    def _is_masked_by(self, key: Any) -> bool:
        is_mask = type(key) is TracedArray and key.dtype == bool and key.ndim > 0
        return is_mask and key.shape == self.shape[: key.ndim] and not dispatch.trace().open_transforms

    @property
    def layout(self) -> np.ndarray[Any, Any]:
        """An array of bytes that is laid out like this one, for NumPy to work out views on."""
        if self._layout is None:
            self._layout = views.blank(tuple(self.whole.shape))
        return self._layout

    def viewed(self, view: View, layout: np.ndarray[Any, Any], is_writable: bool = True) -> TracedArray:
        other = TracedArray(self.whole, False, self.read_only if is_writable else READ_ONLY)
        other.chain, other._layout = (*self.chain, view), layout
        return other

    @property
    def tensor(self) -> Tensor:
        if not self.chain:
            return self.whole
        node = dispatch.trace().node_of(self.whole)
        if self._read is None or self._read[0] is not node:
            value = self.whole
            for view in self.chain:
                value = view.read(value)
            self._read = node, value
        return self._read[1]

    def assign(self, value: Tensor) -> None:
        """Overwrite every element; `value` has this dtype, and broadcasts to this shape."""
        if self.read_only:
            raise ValueError(self.read_only)
        parents = [self.whole]
        for view in self.chain[:-1]:
            parents.append(view.read(parents[-1]))
        value = run(repeating.broadcast_to, value, self.shape) if self.shape else value
        for view, parent in zip(reversed(self.chain), reversed(parents)):
            value = view.write(parent, value)
        run(state.write, self.whole, value)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape if self.chain else tuple(self.whole.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtypes.to_numpy(dtypes.part_of(self._whole.dtype) if self._part else self._whole.dtype)

    @property
    def _part(self) -> View | None:
        """Which part of a complex base this views, if only one."""
        return next((view for view in self.chain if view in (views.REAL_PART, views.IMAGINARY_PART)), None)

    ndim = property(lambda self: self._picked.ndim if self._picked else len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    T = property(np.transpose)
    flat = property(lambda self: _Flat(self))
    mT = property(lambda self: np.swapaxes(self, -1, -2))
    real = property(np.real, lambda self, value: np.real(self).fill(value))
    imag = property(np.imag, lambda self, value: np.imag(self).fill(value))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks `isinstance(x, np.ndarray)` takes the path that it would take without jit."""
        return self.dtype.type if self.is_scalar else np.ndarray

    def astype(
        self, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        with as_op("astype"):
            if not np.can_cast(self.dtype, dtype, casting):
                raise TypeError(f"cannot cast {self.dtype} to {np.dtype(dtype)} by the rule {casting!r}. Relax it.")
            if not copy and self.dtype == dtype:
                return self
            if picked := masks.picked_by(self):
                return self.picking(picked.source.astype(dtype), picked.mask)
            return TracedArray(run(arithmetic.cast, self, np.dtype(dtype)), self.is_scalar)

    def copy(self, order: str = "C") -> Any:
        return self.astype(self.dtype)

    def __copy__(self, *memo: object) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        return np.clip(self, min, max, out=out)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None) -> None:
        self[...] = np.sort(self, axis)

    def __getitem__(self, key: Any) -> Any:
        with as_op("indexing"):
            if self._is_masked_by(key):
                return self.picking(self.copy(), key.copy())
            like, key = views.with_any_position(key), views.prepared(key)
            if not views.is_basic(like):
                return TracedArray(self.tensor[key])
            layout = self.layout[like]
            if not isinstance(layout, np.ndarray):  # one element, which is a copy
                return TracedArray(self.tensor[key])
            return self.viewed(views.indexed(key, is_placed=views.is_basic(key)), layout)

    def __setitem__(self, key: Any, value: Any) -> None:
        with as_op("assignment"):
            picked = masks.picked_by(value)
            if picked and self._is_masked_by(key) and picked.has_mask(key) and picked.source.ndim == self.ndim:
                key, value = ..., np.where(picked.spread_mask, picked.source.astype(self.dtype), self)
            key = views.prepared(key)
            is_own_view = type(value) is TracedArray and value.whole is self.whole and views.is_basic(key)
            if is_own_view and all(view.is_placed for view in (*self.chain, *value.chain)):
                place = self.layout[key]
                is_alike = isinstance(place, np.ndarray) and value._part is self._part
                if is_alike and place.__array_interface__ == value.layout.__array_interface__:
                    return  # the end of `a[key] += b`, whose write has already gone through the view
            self.assign(views.indexed(key).write(self.tensor, dispatch.operand(value, self.dtype)))

    def __len__(self) -> int:
        if not self.shape:
            raise explained(TypeError("a 0-d array has no length. Use it as a number."), "len")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def computed(self) -> np.ndarray[Any, Any]:
        """Run what is pending, and give a copy of the result."""
        return self.tensor.asnumpy().copy()

    def _leaving(self) -> np.ndarray[Any, Any]:
        """The values, for NumPy code that cannot be traced."""
        trace = dispatch.trace()
        if not trace.is_constant(trace.node_of(self.tensor)):
            cure = "Call `np.asarray` or `np.zeros_like` from a plain function, through the name `np` or `numpy`."
            if trace.open_transforms:
                raise explained(TypeError(f"a traced array goes to NumPy here, out of `grad`'s sight. {cure}"), "jit")
            warn(f"jit: this line hands a traced array to NumPy, so what follows from it is not compiled. {cure}")
        return self.computed()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        values = np.asarray(self._leaving(), dtype)
        values.flags.writeable = bool(copy) or values.dtype != self.dtype  # a write would not reach this array
        return values

    def _number(self) -> Any:
        caller = sys._getframe(2)
        is_stored = caller.f_code.co_code[caller.f_lasti] in _STORE_SUBSCRIPT  # as in `real_array[0] = traced`
        return self._leaving() if is_stored else self.computed()

    def _warn_under_grad(self) -> None:
        trace = this_thread.trace
        if trace is None or not trace.open_transforms or self.dtype.kind not in "fc":
            return
        if not trace.is_constant(trace.node_of(self.tensor)):
            warn("grad: this line makes a Python number, which has no gradient. Use `np.exp`, not `math.exp`.")

    def __bool__(self) -> bool:
        return bool(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        self._warn_under_grad()
        return float(self._number())

    def __complex__(self) -> complex:
        self._warn_under_grad()
        return complex(self._number())

    def __index__(self) -> int:
        return operator.index(self.computed())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item()) if digits is None else np.round(self, digits)

    def item(self, *index: Any) -> Any:
        self._warn_under_grad()
        return self.computed().item(*index)

    def tolist(self) -> Any:
        self._warn_under_grad()
        return self.computed().tolist()

    def __repr__(self) -> str:
        if self._whole._is_valueless():
            return f"<traced array of {self.dtype} and shape {None if self._picked else self.shape}>"
        return repr(self.computed()[()] if self.is_scalar else self.computed())

    def __str__(self) -> str:
        return repr(self) if self._whole._is_valueless() else str(self.computed())

    def __format__(self, format_spec: str) -> str:
        return format(self.computed()[()], format_spec)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        self._require_trace()
        return dispatch.call(dispatch.UFUNC_METHODS.get(method), getattr(ufunc, method), inputs, kwargs, ufunc)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        self._require_trace()
        if function is np.ndim:
            return self.ndim
        result = masks.reduced(function, *args, **kwargs) if self._picked else None
        return dispatch.call(dispatch.FUNCTIONS.get(function), function, args, kwargs) if result is None else result

    def _require_trace(self) -> None:
        if this_thread.trace is None:
            self._whole.asnumpy()  # which says that it has escaped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        if name in _METHODS:
            return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)
        raise explained(dispatch.lacking(), f"ndarray.{name}")


class _Flat:
    """`array.flat`."""

    def __init__(self, array: TracedArray) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return self._array.flatten()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        elements = self._array.flatten()
        elements[key] = np.resize(value, elements[key].shape) if np.ndim(value) else value
        self._array[...] = elements.reshape(self._array.shape)


_METHODS = {
    *("sum", "prod", "mean", "var", "std", "max", "min", "argmax", "argmin", "all", "any", "cumsum", "cumprod"),
    *("ravel", "squeeze", "swapaxes", "diagonal", "trace", "dot", "round", "repeat", "take", "nonzero", "argsort"),
    *("searchsorted", "conj", "conjugate", "argpartition"),
}


def _operators(name: str, ufunc: Callable[..., Any]) -> None:
    def in_place(self: TracedArray, other: Any) -> Any:
        return ufunc(self, other) if self.is_scalar else ufunc(self, other, out=self)

    setattr(TracedArray, f"__{name}__", lambda self, other: ufunc(self, other))
    setattr(TracedArray, f"__r{name}__", lambda self, other: ufunc(other, self))
    setattr(TracedArray, f"__i{name}__", in_place)


def _comparison(ufunc: np.ufunc) -> Callable[[TracedArray, Any], Any]:
    def compare(self: TracedArray, other: Any) -> Any:
        if (other is None or isinstance(other, str)) and ufunc in (np.equal, np.not_equal):
            return np.full_like(self, ufunc is np.not_equal, bool)[()]
        return ufunc(self, other)

    return compare


for _name, _ufunc in {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide},
    **{"mod": np.remainder, "divmod": np.divmod, "pow": np.power, "matmul": np.matmul, "and": np.bitwise_and},
    **{"or": np.bitwise_or, "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift},
}.items():
    _operators(_name, _ufunc)
for _name, _ufunc in {
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
}.items():
    setattr(TracedArray, f"__{_name}__", _comparison(_ufunc))
for _name, _ufunc in {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}.items():
    setattr(TracedArray, f"__{_name}__", lambda self, ufunc=_ufunc: ufunc(self))


def asarray(value: Any, dtype: Any = None) -> Any:
    """`value` as a traced array: itself, if it is one of that dtype."""
    if type(value) is not TracedArray:
        value = TracedArray(dispatch.operand(value, dtype, keep_numbers=False), is_scalar=False)
    return value if dtype is None else value.astype(dtype, copy=False)


def compute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Apply a library function to traced arrays."""
    result = run(function, *args, **kwargs)
    return tuple(map(TracedArray, result)) if isinstance(result, tuple | list) else TracedArray(result)
