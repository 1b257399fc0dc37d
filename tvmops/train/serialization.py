"""Saves and loads Parameters by name. Loading runs no code, and changes no Parameter unless all can be changed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import explained, warn
from ..frontend.cells.cell import Cell
from ..frontend.cells.cell_state import buffers_of
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.parameter import Parameter, assign
from ..frontend.tensors.tensor import Tensor
from ..ir import dtypes
from . import _safetensors_file
from ._checkpoint_files import CheckpointError, FileName, entries_of, mark_as_newer, path_to_load, path_to_save

__all__ = ["CheckpointError", "load_checkpoint", "load_param_into_net", "save_checkpoint"]

_NAMES_SHOWN = 8
Prefixes = str | Sequence[str] | None


def save_checkpoint(
    save_obj: Cell | Mapping[str, Any] | Sequence[Any],
    ckpt_file_name: FileName,
    integrated_save: bool = True,
    async_save: bool | str = False,
    append_dict: Mapping[str, Any] | None = None,
    enc_key: None = None,
    enc_mode: str = "AES-GCM",
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
) -> None:
    """Writes a Cell's Parameters and buffers, a dict of tensors, or a list of Parameters or of {"name", "data"}.

    The file is always safetensors; `format` is only the suffix for a name that has neither. `append_dict` adds numbers,
    strings and tensors. `choice_func` picks among the names. With `crc_check`, each entry gets a checksum that every
    load tests. If the save fails, an earlier file stays as it was.
    """
    try:
        refuse_encryption(enc_key)
        chosen = [pair for pair in _named(save_obj) if choice_func is None or choice_func(pair[0])]
        entries: dict[str, Any] = {}
        for name, value in (*chosen, *((name, _exact(value)) for name, value in (append_dict or {}).items())):
            if not isinstance(name, str) or name == "__metadata__":
                raise TypeError(f"{name!r} cannot name an entry. Use another string.")
            if name in entries:
                raise ValueError(f"two entries are named {name!r}, so one would be lost. Give each its own name.")
            entries[name] = value if isinstance(value, str) else _array_of(value)
        _safetensors_file.write(path := path_to_save(ckpt_file_name, format), entries, crc_check)
        mark_as_newer(path, ckpt_file_name)
    except (TypeError, ValueError, OSError) as error:
        raise explained(error, "save_checkpoint") from None


def load_checkpoint(
    ckpt_file_name: FileName,
    net: Cell | None = None,
    strict_load: bool = False,
    filter_prefix: Prefixes = None,
    dec_key: None = None,
    dec_mode: str = "AES-GCM",
    specify_prefix: Prefixes = None,
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    remove_redundancy: bool = False,
    format: str = "ckpt",
) -> dict[str, Any]:
    """The Parameters and strings in a safetensors file or a MindSpore `.ckpt`, by name. It also loads them into `net`.

    It also takes the index file of shards, or a model's folder.

    Names are left out that start with `filter_prefix`, do not start with `specify_prefix`, or fail `choice_func`.
    """

    def is_chosen(name: str) -> bool:
        is_excluded = filter_prefix is not None and _starts(name, filter_prefix)
        is_included = specify_prefix is None or _starts(name, specify_prefix)
        return is_included and not is_excluded and (choice_func is None or choice_func(name))

    try:
        refuse_encryption(dec_key)
        entries = entries_of(path_to_load(ckpt_file_name, format), is_chosen)
        loaded = dict(
            itertools.starmap(lambda name, x: (name, x if isinstance(x, str) else Parameter(x, name)), entries)
        )
        if net is not None:
            _load(net, loaded, strict_load, is_needed=is_chosen)
    except (TypeError, ValueError) as error:
        raise explained(error, "load_checkpoint") from None
    return loaded


def load_param_into_net(
    net: Cell,
    parameter_dict: Mapping[str, Any],
    strict_load: bool = False,
    remove_redundancy: bool = False,
    *,
    allow_missing: bool = False,
) -> tuple[list[str], list[str]]:
    """Overwrites the Parameters of `net`. Returns the names that were not loaded: those of `net`, and of the dict.

    A Parameter that the dict lacks is an error, unless `allow_missing`. Without `strict_load`, floats are converted,
    and the dict's names may have a prefix that those of `net` lack.
    """
    try:
        return _load(net, parameter_dict, strict_load, is_needed=lambda name: not allow_missing)
    except (TypeError, ValueError) as error:
        raise explained(error, "load_param_into_net") from None


def refuse_encryption(key: object) -> None:
    if key is not None:
        raise ValueError("checkpoints are never encrypted here. Pass no key, and encrypt the file with another tool.")


def _starts(name: str, prefixes: str | Sequence[str]) -> bool:
    return name.startswith(prefixes if isinstance(prefixes, str) else tuple(prefixes))


def _state_of(net: Cell) -> list[tuple[str, Tensor]]:
    state = [*((each.name, each) for each in net.get_parameters()), *buffers_of(net, only_persistent=True)]
    known = {id(tensor) for _, tensor in state}
    for prefix, cell in net.cells_and_names():
        for attribute, value in vars(cell).items():
            held = tree.leaves(value, Cell) if isinstance(value, list | tuple | dict) else ()
            if any(id(each) not in known for layer in held for each in layer.get_parameters()):
                warn(
                    f"{cell.cls_name} keeps layers in the plain {type(value).__name__} `{prefix and prefix + '.'}"
                    f"{attribute}`, so checkpoints and optimisers miss their Parameters. Use nn.CellList or CellDict."
                )
    return state


def _paths(cell: Cell, prefix: str = "", within: tuple[Cell, ...] = ()) -> Iterator[tuple[str, Parameter]]:
    """Every way to each Parameter. One that is tied has several."""
    for name, value in {**vars(cell), **cell.name_cells()}.items():
        if isinstance(value, Parameter):
            yield prefix + name, value
        elif isinstance(value, Cell) and not any(value is outer for outer in (*within, cell)):
            yield from _paths(value, f"{prefix}{name}.", (*within, cell))


def _exact(value: Any) -> Any:
    """Python's floats stay float32 only if that loses nothing."""
    if isinstance(value, str) or tree.leaves(value, (Tensor, np.ndarray, np.generic)):
        return value
    wide = np.asarray(value)
    return wide if wide.dtype.kind in "fc" and not np.array_equal(_array_of(value), wide, equal_nan=True) else value


def _named(source: object) -> Iterable[tuple[str, Any]]:
    if isinstance(source, Cell):
        return _state_of(source)
    if isinstance(source, Mapping):
        return source.items()
    if isinstance(source, tuple | list):
        if all(isinstance(item, Parameter) for item in source):
            return [(item.name, item) for item in source]
        if all(isinstance(item, Mapping) and item.keys() >= {"name", "data"} for item in source):
            return [(item["name"], item["data"]) for item in source]
    raise TypeError("`save_obj` is not a Cell, a dict, or a list of Parameters or of {'name', 'data'}. Pass one.")


def _array_of(value: object) -> arrays.Array:
    return (value if isinstance(value, Tensor) else Tensor(value)).asnumpy()


def _load(
    net: Cell, source: Mapping[str, Any], is_strict: bool, is_needed: Callable[[str], bool]
) -> tuple[list[str], list[str]]:
    if not isinstance(net, Cell) or not isinstance(source, Mapping):
        raise TypeError(f"got a {type(net).__name__} and a {type(source).__name__}. Pass a Cell and a dict of tensors.")
    own = _state_of(net)
    spellings = {name: [name] for name, _ in own}
    if not spellings.keys() <= source.keys():
        names = {id(tensor): name for name, tensor in own}
        for path, parameter in _paths(net):
            if id(parameter) in names and path not in spellings and path != parameter.name:
                spellings[names[id(parameter)]].append(path)
    absent = [each for each in spellings.values() if not any(name in source for name in each)]
    prefix = "" if is_strict else _prefix_for(absent, source)
    keys = {
        name: next((key for start in ("", prefix) for each in all_names if (key := start + each) in source), name)
        for name, all_names in spellings.items()
    }
    missing = [name for name, key in keys.items() if key not in source]
    used = set(keys.values())
    unused = [name for name in source if name not in used]
    if needed := list(filter(is_needed, missing)):
        raise CheckpointError(
            f"the checkpoint lacks {_listed(needed)}"
            + (f", and has {_listed(unused)} to spare" if unused else "")
            + ". "
            "Rename its entries, or load a part with load_param_into_net(net, entries, allow_missing=True)."
        )
    pairs = [(name, tensor, source[keys[name]]) for name, tensor in own if keys[name] in source]
    values = [(tensor, _fitted(name, tensor, value, is_strict)) for name, tensor, value in pairs]
    if not {id(tensor) for _, tensor in own}.isdisjoint(id(value) for *_, value in pairs):
        values = [(tensor, value.copy()) for tensor, value in values]  # one may be overwritten before it is read
    for tensor, value in values:
        if isinstance(tensor, Parameter):
            tensor.set_data(value)
        else:
            assign(tensor, value)
    return missing, unused


def _prefix_for(names: Sequence[Sequence[str]], source: Collection[str]) -> str:
    """The one prefix, if there is just one, under which `source` has one of each list of `names`."""
    candidates = {key.removesuffix(x) for first in names[:1] for x in first for key in source if key.endswith(f".{x}")}
    fitting = [prefix for prefix in candidates if all(any(prefix + x in source for x in each) for each in names)]
    return fitting[0] if len(fitting) == 1 else ""


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + (f" and {more} more" if more > 0 else "")


def _fitted(name: str, tensor: Tensor, value: object, is_strict: bool) -> arrays.Array:
    if not isinstance(value, Tensor | np.ndarray):
        raise TypeError(f"the entry for {name!r} is a {type(value).__name__}. Pass a Tensor.")
    array = value.asnumpy() if isinstance(value, Tensor) else value
    if array.shape != tensor.shape and not array.size == tensor.size == 1:
        shapes = f"{name!r} has shape {tensor.shape} in the network and {array.shape} in the checkpoint"
        raise CheckpointError(f"{shapes}. Build the network as it was saved, or leave that entry out.")
    dtype = arrays.dtype_of(array)
    is_strict = is_strict and not (dtype.is_half and isinstance(tensor, Parameter) and tensor._loads_halves)
    if dtype is not tensor.dtype and (is_strict or dtype.kind != tensor.dtype.kind):
        types = f"{name!r} is {tensor.dtype} in the network and {dtype} in the checkpoint"
        raise CheckpointError(f"{types}. Cast one of them.")
    if dtype is not tensor.dtype and array.size and (lost := _beyond(array, dtypes.to_numpy(tensor.dtype))):
        warn(f"{name!r} holds {lost[0]:g} in the checkpoint, which its {tensor.dtype} cannot. Give it a wider dtype.")
    return array.reshape(tensor.shape)


def _beyond(array: arrays.Array, narrow: np.dtype[Any]) -> list[Any]:
    """The extremes that would overflow."""
    parts = array.reshape(-1).view(array.real.dtype) if array.dtype.kind == "c" else array
    with np.errstate(all="ignore"):
        is_finite = np.isfinite(parts)
        ends = np.array([extreme(parts, initial=0, where=is_finite) for extreme in (np.min, np.max)])
        cast = ends.astype(narrow)
        return ends[cast != ends if narrow.kind in "iu" else ~np.isfinite(cast)].tolist()
