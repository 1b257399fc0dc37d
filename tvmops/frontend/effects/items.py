"""The watcher's layer for subscripts, operators and the methods of containers."""

from __future__ import annotations

import collections
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..control.syntax import THUNK
from .attributes import Attributes
from .reads import item_at
from .sites import MISSING, Site, original_code, reporting_frame
from .trust import ATOMS, BUFFERS, is_value, nature_of
from .uses import is_changing, is_tensor
from .writes import Store, Tally, Write, items_of, refill, settled

_SEQUENCES = (list, tuple, collections.deque)
_BLIND_METHODS = ("add", "append", "appendleft", "clear", "discard", "extend", "extendleft", "insert", "update")
_TAKING_ITERABLES = ("extend", "extendleft", "update")
_LISTING_METHODS = ("keys", "values", "items", "copy", "__iter__", "__reversed__", "__len__")
_IN_PLACE_METHODS = {"ADD": "__iadd__", "MULTIPLY": "__imul__", "SUBTRACT": "__isub__"}
_IN_PLACE_METHODS |= {"OR": "__ior__", "AND": "__iand__", "XOR": "__ixor__"}
_WORTH_COMPARING_WHOLE = 4096  # bytes; a smaller array is guarded at once, rather than element by element


class _Done:
    """Takes the place of an operand, for an instruction whose work has been done."""

    def __init__(self, result: Any = None) -> None:
        self._result = result

    def _give(self, *_: Any) -> Any:
        return self._result

    __setitem__ = __delitem__ = __iadd__ = __imul__ = __isub__ = __ior__ = __iand__ = __ixor__ = _give


def _compiled_container(holder: Any, method: str) -> Any:
    """Which container it is, unless its class has that method in Python."""
    base = nature_of(type(holder)).container
    return None if type(getattr(type(holder), method, None)) is types.FunctionType else base


class Items(Attributes):
    def _key(self, key: Any) -> Any:
        """For a lookup in an outer mapping or set. An object that is hashed by its identity is pinned."""
        for part in key if type(key) is tuple else (key,):
            if self.is_outer(part):
                self.reads.pin(part, "")
        return self.use(key, attributes=False)

    # Subscripts

    def on_item(self, site: Site, holder: Any, key: Any) -> Any:
        holder = self.standing_in(holder)
        if base := _compiled_container(holder, "__getitem__"):
            varies = (
                bool(self.varying) and self.is_outer(holder) and self.reads.item_subject(holder, key) in self.varying
            )
            return self.delivered(site, self.get_item(base, holder, key, site.is_counting or varies))
        if issubclass(type(holder), BUFFERS):
            return self.array_item(holder, self.handed_over(key, False))
        if self.is_outer(holder) and not is_tensor(holder):
            self.require_understood(holder)
        elif issubclass(type(holder), type):
            self.meet_class(type(holder))
        return holder[self.handed_over(key, False) if is_tensor(holder) else key]

    def array_item(self, array: Any, key: Any) -> Any:
        if self.is_outer(array):
            is_large = type(array) is np.ndarray and array.nbytes > _WORTH_COMPARING_WHOLE and not array.dtype.hasobject
            if is_large and is_value(key) and id(array) not in self.reads.contents:
                part, reads = array[key], self.reads
                reads.is_first("part", id(array))
                reads.result(reads.script.fetched(item_at, reads.name(array), key), part, reads.subject(array))
                return part
            self.use_array(array)
        return array[key]

    def get_item(self, base: Any, holder: Any, key: Any, counts: bool = False) -> Any:
        tally = None
        if self.is_outer(holder) and base in _SEQUENCES:
            tally = self._note_index(base, holder, key, counts)
        elif self.is_outer(holder) and hasattr(base, "get"):
            tally = self.entry(holder, self._key(key), self.reads.item_subject(holder, key), counts)
            if issubclass(type(holder), collections.defaultdict) and key not in holder and holder.default_factory:
                value = self.bound(self.attribute(holder, "default_factory"), (), {})()
                self.set_item(dict, holder, key, value)
                return value
        return tally or base.__getitem__(holder, key)

    def _note_index(self, base: Any, sequence: Any, index: Any, counts: bool) -> Any:
        length = base.__len__(sequence)
        if type(index) is not int or id(sequence) in self.writes.reshaped or not -length <= index < length:
            self.glance(sequence)
            return None
        if self.unaccounted is not None:  # its length may have changed unseen
            self.reads.pin(item_at(sequence, index), self.reads.item_subject(sequence, index))
            return None
        if self.writes.initial(sequence) is not sequence or counts:  # a store has fixed the length, or will
            self.reads.query(base.__len__, sequence, length)
            index %= length
        value, subject = item_at(self.writes.initial(sequence), index), self.reads.item_subject(sequence, index)
        return self.loaded(item_at, sequence, index, value, (id(sequence), index), subject, counts)

    def on_store_item(self, site: Site, *operands: Any) -> tuple[Any, ...]:
        *given, holder, key = operands
        holder, value = self.standing_in(holder), given[0] if given else MISSING
        if base := _compiled_container(holder, "__setitem__" if given else "__delitem__"):
            if not self.is_outer(holder) or not is_changing(holder, "__setitem__"):
                self.glance(value if type(key) is slice else None)
                return *map(settled, given), holder, key
            self.set_item(base, holder, key, value)
            return *(None for _ in given), _Done(), key
        if issubclass(type(holder), BUFFERS):
            return self.before_array_write(holder, *(self.handed_over(settled(x), False) for x in (*given, key)))
        if is_tensor(holder):
            return *(self.handed_over(settled(each), False) for each in given), holder, self.handed_over(key, False)
        self.glance(None if nature_of(type(holder)).container else holder)
        return *map(settled, given), holder, key

    def before_array_write(self, array: Any, *value_and_key: Any) -> tuple[Any, ...]:
        """Gives the operands of the instruction."""
        self.note_array_write(array)
        return *value_and_key[:-1], array, value_and_key[-1]

    def note_array_write(self, array: Any) -> None:
        if self.is_outer(array):
            self.use_array(array)
            self.refuse_array_write(array)

    def refuse_array_write(self, array: Any) -> None:
        self.refuse(f"writes to the array {self.reads.subject(array)}", "Keep it in a Tensor, or pass it to `jit`.")

    def set_item(self, base: Any, holder: Any, key: Any, value: Any) -> None:
        """In an outer container."""
        if base not in _SEQUENCES:
            old = dict.get(holder, self._key(key), MISSING)
            if value is MISSING:
                self.entry(holder, key, self.reads.item_subject(holder, key))
        elif type(key) is int and value is not MISSING and id(holder) not in self.writes.reshaped:
            self.reads.query(base.__len__, holder, length := base.__len__(holder))
            old, key = item_at(holder, key), key % length
        else:
            self.glance(value if type(key) is slice else None)
            name, operands = ("__delitem__", (key,)) if value is MISSING else ("__setitem__", (key, settled(value)))
            self._change(getattr(base, name), holder, operands, {})
            return
        self.writes.store(Store(base.__setitem__, base.__delitem__), holder, key, value, old, holder, self.line())

    # Methods

    def container_method(
        self, method: Any, holder: Any, args: tuple[Any, ...], kwargs: dict[str, Any], counts: bool
    ) -> Callable[[], Any]:
        """`method` is that of a compiled class, and not bound."""
        name, base = method.__name__, nature_of(type(holder)).container
        is_outer, is_mapping = self.is_outer(holder), hasattr(base, "get")
        if name in (*_TAKING_ITERABLES, "__iadd__", "__init__") or (is_mapping and name == "__ior__"):
            args = tuple(map(self.listed, args))
        if is_outer and args and not kwargs and (done := self._by_key(name, base, holder, args, counts)):
            return done
        if is_outer and is_mapping and name in ("update", "__ior__"):
            for key, value in dict(*args, **kwargs).items():
                self.set_item(base, holder, key, value)
            return lambda: holder if name == "__ior__" else None
        if name in _LISTING_METHODS or (name not in _BLIND_METHODS and (is_mapping or name.startswith("pop"))):
            self.glance(holder)
            self.use(args[:1], attributes=False)
        elif name not in (*_BLIND_METHODS, "__iadd__", "__init__", "__getitem__", "__setitem__"):
            self.use((holder, args, kwargs), attributes=False)
        if not (is_outer and is_changing(holder, name)):
            return lambda: method(holder, *args, **kwargs)
        if name not in (*_BLIND_METHODS, "__iadd__"):
            return lambda: self._change(method, holder, args, kwargs)
        self.writes.before_method(holder)
        result = method(holder, *args, **kwargs)
        self.writes.log.append(Write(method, holder, args, self.line()))
        return lambda: result

    def listed(self, iterable: Any) -> Any:
        """Its items as they are now, for a method that takes them in."""
        self.glance(iterable := self.standing_in(iterable))
        if hasattr(iterable, "keys"):
            return {
                key: self.on_item(Site(""), iterable, key)
                for key in self.bound(self.attribute(iterable, "keys"), (), {})()
            }
        return list(iterable)

    def _by_key(self, name: str, base: Any, holder: Any, args: tuple[Any, ...], counts: bool) -> Any:
        """For the methods of an outer container that concern one item."""
        key, *others = args
        result: Any = None
        if name == "__getitem__":
            result = self.get_item(base, holder, key)
        elif name in ("__setitem__", "__delitem__"):
            self.set_item(base, holder, key, others[0] if others else MISSING)
        elif name == "__contains__":
            self.note_membership(base, holder, key)
            result = base.__contains__(holder, key)
        elif hasattr(base, "get") and name in ("get", "pop", "setdefault"):
            tally = self.entry(holder, self._key(key), self.reads.item_subject(holder, key), counts and name == "get")
            is_present = base.__contains__(holder, key)
            if name == "pop" and not (is_present or others):
                raise KeyError(key)
            result = tally or base.get(holder, key, *others)
            if name == ("pop" if is_present else "setdefault"):
                self.set_item(base, holder, key, MISSING if is_present else result)
        else:
            return None
        return lambda: result

    def _change(self, method: Any, container: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A change that depends on the items. With all of them guarded, later calls can just put the outcome there."""
        self.glance(container)
        self.writes.before_method(container)
        try:
            return method(container, *args, **kwargs)
        finally:
            self.writes.log.append(Write(refill, container, (items_of(container),), self.line()))

    # Operators

    def on_operands(self, site: Site, *operands: Any) -> tuple[Any, ...]:
        if ATOMS.issuperset(map(type, operands)):
            return operands
        return tuple([self.handed_over(operand, site.name == "MATCH_CLASS") for operand in operands])

    def on_arithmetic(self, site: Site, left: Any, right: Any) -> tuple[Any, Any]:
        if type(left) in ATOMS and type(right) in ATOMS:
            return left, right
        if type(left) is Tally:
            if type(right) in (int, float):
                return left, right
            left = self.number_of(left)
        name: str = site.name[0]
        if not name.startswith("INPLACE_"):
            return self._operand(left, right), self._operand(right, left)
        left = self.standing_in(left)
        method = _IN_PLACE_METHODS.get(name.removeprefix("INPLACE_"), "")
        if (base := _compiled_container(left, method)) and hasattr(base, method) and not is_tensor(right):
            return _Done(self.container_method(getattr(base, method), left, (right,), {}, False)()), None
        if issubclass(type(left), BUFFERS):
            return self.before_array_update(left, self.handed_over(right, False))
        return self._operand(left, right), self._operand(right, left)

    def before_array_update(self, array: Any, operand: Any) -> tuple[Any, Any]:
        self.note_array_write(array)
        return array, operand

    def _operand(self, value: Any, other: Any) -> Any:
        """Joining or repeating sequences does not look into their items."""
        if type(value) in (list, tuple) and type(other) in (type(value), int):
            self.glance(value)
            return value
        return self.handed_over(value, False)

    def on_iterated(self, site: Site, value: Any) -> tuple[Any]:
        self.glance(value := self.standing_in(value))
        if site.name in ("DICT_MERGE", "DICT_UPDATE") and not nature_of(type(value)).container:
            self.attribute(value, "keys", None)
        return (value,)

    def on_truth(self, site: Site, value: Any) -> tuple[Any]:
        if id(value) in self.reads.outer:
            self.note_size(value := self.standing_in(value), operator.truth)
        return (value,)

    def note_size(self, value: Any, measure: Callable[[Any], Any]) -> None:
        """`measure` is `len`, or asks whether that is zero."""
        base = nature_of(type(value)).container
        if type(value) is np.ndarray and measure is len:
            self.note_attribute(value, "shape")
        elif base is type(value) and self.is_outer(value) and self.writes.initial(value) is value:
            self.reads.query(measure, value, measure(value))
        elif base or issubclass(type(value), BUFFERS) or not callable(value):
            self.glance(value)

    def on_contains(self, site: Site, item: Any, container: Any) -> tuple[Any, Any]:
        if base := _compiled_container(container, "__contains__"):
            self.note_membership(base, container, item)
            return item, container
        if type(getattr(type(container), "__contains__", None)) is types.FunctionType and not is_tensor(container):
            self.glance(None if nature_of(type(container)).container else container)
            return item, container
        return self.handed_over(item, False), self.handed_over(container, False)

    def note_membership(self, base: Any, container: Any, item: Any) -> None:
        if base in _SEQUENCES:
            self.identity_matters |= not is_value(item)
            self.use((container, item), attributes=False)
        elif self.is_outer(container) and (id(container), self._key(item)) not in self.writes.stored:
            self.reads.query(
                base.__contains__, container, base.__contains__(self.writes.initial(container), item), item
            )

    def on_identity(self, site: Site, left: Any, right: Any) -> tuple[Any, Any]:
        if type(left) in ATOMS or type(right) in ATOMS:
            return left, right
        self.identity_matters |= type(left) is type(right) and self.is_outer(left) and self.is_outer(right)
        return self.stand_ins.get(id(left), left), self.stand_ins.get(id(right), right)

    def on_return(self, site: Site, value: Any) -> tuple[Any]:
        """Code that does not report may go on to look into what it is given."""
        if type(value) not in ATOMS and not is_tensor(value) and self._returns_out_of_sight(reporting_frame()):
            self.use(value if nature_of(type(value)).container or type(value) is np.ndarray else None, attributes=False)
        return (value,)

    def _returns_out_of_sight(self, frame: Any) -> bool:
        code, caller = frame.f_code, frame.f_back
        if THUNK in code.co_varnames:
            return False
        if code.co_name in ("<lambda>", "__array__") and caller is not self.trace.caller:
            return True
        is_ours = str(caller.f_globals.get("__name__")).startswith(
            ("tvmops.frontend.effects", "tvmops.frontend.calls", "tvmops.frontend.cells")
        )
        return not is_ours and original_code(caller.f_code) is caller.f_code

    def on_unsupported(self, site: Site) -> tuple[()]:
        self.refuse("has asynchronous code, or a class that reads local variables", "Move that out of the call.")
        return ()
