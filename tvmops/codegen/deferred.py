"""TIR nodes that are made only once the whole function is known, when each value's uses can be counted.

A value used once is written in place, one used more often gets a local buffer, and an unused one is dropped.
`T.Bind` is no alternative: TVM's code generator hands bound values to the simplifier, which rejects `x / 0`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tvm import tirx

_MAX_NESTING = 6  # keeps the printed source readable
_ONE, _FIRST = (tirx.IntImm("int32", 1),), [tirx.IntImm("int32", 0)]


class Deferred:
    """A call to a TIR constructor that has not happened yet."""

    __slots__ = ("make", "args")

    def __init__(self, make: Callable[..., Any], *args: Any) -> None:
        self.make, self.args = make, args


class _DeferredTir:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        make = getattr(tirx, name, None) or getattr(tirx.op, name)

        def defer(*args: Any) -> Deferred:
            return Deferred(make, *args)

        setattr(self, name, defer)
        return defer


T = _DeferredTir()  # `T.Add(a, b)` stands for `tirx.Add(a, b)`


class Block(list[Any]):
    """Statements and Named values, in order."""


class Named:
    """A value computed at one place in a block. Only a `pure` one may move to where it is used."""

    __slots__ = ("value", "type", "name", "pure", "block", "uses", "nesting", "node")

    def __init__(self, value: Any, type_name: str, name: str, pure: bool, block: Block) -> None:
        self.value, self.type, self.name, self.pure, self.block = value, type_name, name, pure, block
        self.uses = self.nesting = 0
        self.node: Any = None

    @property
    def is_inlined(self) -> bool:
        return self.pure and self.uses == 1 and self.nesting < _MAX_NESTING


class Register:
    """A one-element local buffer, which the back end keeps in registers."""

    def __init__(self, type_name: str, name: str) -> None:
        # TVM loads a vector of bools in another layout than it stores it, so masks are held as integers.
        is_mask = type_name.startswith("boolx")
        self._held = type_name.replace("bool", "int32") if is_mask else ""
        self._buffer = tirx.decl_buffer(_ONE, self._held or type_name, name, scope="local", layout=None)
        self.allocation = tirx.AllocBuffer(self._buffer)
        self.value = tirx.BufferLoad(self._buffer, _FIRST)
        if is_mask:
            self.value = tirx.NE(self.value, tirx.Broadcast(_FIRST[0], int(type_name[len("boolx") :])))

    def store(self, value: Any) -> Any:
        return tirx.BufferStore(self._buffer, tirx.Cast(self._held, value) if self._held else value, _FIRST)


def realise(block: Block) -> Any:
    """The TIR statement for `block`."""
    _count_uses(block, block, 0)
    return made(block)


def _count_uses(item: Any, block: Block, nesting: int) -> None:
    kind = type(item)
    if kind is Named:
        item.uses += 1 if item.block is block else 2
        item.nesting = nesting + 1
    elif kind is Deferred or kind is list:
        for part in item.args if kind is Deferred else item:
            _count_uses(part, block, nesting)
    elif kind is Block:
        for statement in reversed(item):
            if type(statement) is not Named:
                _count_uses(statement, item, 0)
            elif statement.uses:
                _count_uses(statement.value, item, statement.nesting if statement.is_inlined else 0)


def made(item: Any) -> Any:
    """The TIR for `item`. The uses of any Named value in it must have been counted."""
    kind = type(item)
    if kind is Named:
        return item.node
    if kind is Deferred:
        return item.make(*map(made, item.args))
    if kind is list:
        return [made(part) for part in item]
    if kind is not Block:
        return item
    statements = []
    for statement in item:
        if type(statement) is not Named:
            statements.append(made(statement))
        elif statement.is_inlined:
            statement.node = made(statement.value)
        elif statement.uses:
            register = Register(statement.type, statement.name)
            statements += register.allocation, register.store(made(statement.value))
            statement.node = register.value
    if len(statements) > 1:
        return tirx.SeqStmt(statements)
    return statements[0] if statements else tirx.Evaluate(_FIRST[0])
