"""Rewrites bytecode so that it reports to `sites`. This is the only module that depends on the version of Python.

Code with an instruction that is not listed here is not instrumented, and so a newer Python is slower but never wrong.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping
from types import CodeType
from typing import Any

import bytecode
from bytecode import FreeVar, Instr

from ..control import sources
from ..control.sites import FlowSite
from .sites import NULL, UNPACKED, Site, original_code

_VERSION = sys.version_info[:2]
# These move values about, or build new ones, without looking into any.
_NEUTRAL_STARTS = ("BUILD_", "LOAD_FAST", "STORE_FAST", "ROT_", "DUP_", "END_", "SETUP_", "POP_", "JUMP_", "RETURN_")
_NEUTRAL = frozenset(
    """CHECK_EG_MATCH CHECK_EXC_MATCH CLEANUP_THROW COPY COPY_FREE_VARS DELETE_DEREF DELETE_FAST DELETE_NAME FOR_ITER
    GEN_START IMPORT_NAME LIST_APPEND LIST_TO_TUPLE LOAD_ASSERTION_ERROR LOAD_BUILD_CLASS LOAD_CLOSURE
    LOAD_COMMON_CONSTANT LOAD_CONST LOAD_DEREF LOAD_LOCALS LOAD_SMALL_INT MAKE_CELL MAKE_FUNCTION MAP_ADD MATCH_MAPPING
    MATCH_SEQUENCE NOP NOT_TAKEN PREP_RERAISE_STAR PUSH_EXC_INFO RAISE_VARARGS RERAISE RESUME SEND SET_ADD
    SET_FUNCTION_ATTRIBUTE STORE_DEREF STORE_NAME SWAP WITH_EXCEPT_START YIELD_FROM YIELD_VALUE CALL_INTRINSIC_2
    """.split()  # noqa: SIM905
)
_UNSUPPORTED = frozenset(
    """ASYNC_GEN_WRAP BEFORE_ASYNC_WITH GET_AITER GET_ANEXT GET_AWAITABLE IMPORT_STAR LOAD_CLASSDEREF
    LOAD_FROM_DICT_OR_DEREF LOAD_FROM_DICT_OR_GLOBALS""".split()  # noqa: SIM905
)
# For instructions that stay, with a report before them: the event, and how many operands it gets.
_CHECKED = {
    name: (event, count)
    for event, count, names in (
        ("on_truth", 1, "TO_BOOL UNARY_NOT JUMP_IF_FALSE_OR_POP JUMP_IF_TRUE_OR_POP"),
        ("on_iterated", 1, "GET_ITER GET_YIELD_FROM_ITER GET_LEN UNPACK_SEQUENCE UNPACK_EX BEFORE_WITH SETUP_WITH"),
        ("on_iterated", 1, "LIST_EXTEND SET_UPDATE DICT_MERGE DICT_UPDATE"),
        ("on_operands", 1, "UNARY_POSITIVE UNARY_NEGATIVE UNARY_INVERT FORMAT_SIMPLE CONVERT_VALUE CALL_INTRINSIC_1"),
        ("on_operands", 2, "COMPARE_OP FORMAT_WITH_SPEC MATCH_KEYS COPY_DICT_WITHOUT_KEYS"),
        ("on_operands", 3, "MATCH_CLASS"),
        ("on_identity", 2, "IS_OP"),
        ("on_contains", 2, "CONTAINS_OP"),
        ("on_return", 1, "RETURN_VALUE"),
        ("on_store_item", 2, "DELETE_SUBSCR"),
    )
    for name in names.split()
}
_COUNTING_OPERATORS = ("ADD", "SUBTRACT", "MULTIPLY", "FLOOR_DIVIDE", "REMAINDER", "MODULO")
_HAS_FORMAT_SPEC = 4


class _UnknownInstruction(Exception):
    pass


_copies: dict[int, CodeType | None] = {}  # by the id of the original; equal code may be from different files


def existing_copy(code: CodeType) -> CodeType | None:
    return _copies.get(id(code), code)


def instrumented(code: CodeType, with_control: bool = False) -> CodeType | None:
    """The copy that reports, also from the functions that it defines. None if there can be none."""
    if id(code) not in _copies:
        if original_code(code) is not code:
            return code
        try:
            # The copy holds a twin of the original, since holding that itself would keep both for ever.
            twin = code.replace()
            originals = {sources.place_of(each): each for each in sources.codes_within(twin)}
            copy: CodeType | None = _Rewriter(sources.with_sites(twin) if with_control else twin, originals, twin).run()
        except _UnknownInstruction:
            copy = None
        _copies[id(code)] = copy
        weakref.finalize(code, _copies.pop, id(code), None)
    return _copies[id(code)]


class _Rewriter:
    def __init__(self, code: CodeType, originals: Mapping[tuple[str, int], CodeType], original: CodeType) -> None:
        self._code, self._originals, self._original, self._steps = code, originals, original, list[Any]()
        self._location: Any = None
        self._keywords: tuple[str, ...] = ()
        # For the top of the stack, as far as it is known: the load that each value came from by arithmetic alone.
        self._sources: list[Site | None] = []

    def run(self) -> CodeType:
        steps, has_entered = bytecode.Bytecode.from_code(self._code), False
        for step in list(steps):
            if not isinstance(step, Instr):
                self._steps.append(step)
                self._sources.clear()
                continue
            self._location = step.location
            if not has_entered and _VERSION < (3, 11) and step.name != "GEN_START":
                has_entered = self._enter()
            self._translate(step)
            if not has_entered and step.name == "RESUME":
                has_entered = self._enter()
        steps[:] = self._steps
        return steps.to_code()

    def _enter(self) -> bool:
        self._check(Site("on_enter", self._original, is_checking=True), 0)
        return True

    # Writing instructions

    def _emit(self, name: str, *argument: Any) -> None:
        self._steps.append(Instr(name, *argument, location=self._location))

    def _pop(self, count: int) -> list[Site | None]:
        self._sources[:0] = [None] * (count - len(self._sources))
        return [self._sources.pop() for _ in range(count)][::-1]

    def _report(self, site: Site, count: int) -> None:
        self._emit("BUILD_TUPLE", count)
        self._emit("LOAD_CONST", site)
        if _VERSION < (3, 11):
            self._emit("BINARY_MATRIX_MULTIPLY")
        else:
            self._emit("BINARY_OP", bytecode.BinaryOp.MATRIX_MULTIPLY)

    def _check(self, site: Site, count: int) -> None:
        self._report(site, count)
        self._emit("UNPACK_SEQUENCE", count)

    def _load(self, event: str, name: Any, count: int, beside_null: bool = False) -> None:
        self._pop(count)
        self._report(site := Site(event, name), count)
        self._emit("UNPACK_SEQUENCE", 1)
        self._sources.append(site)
        if beside_null:
            self._null()

    def _null(self) -> None:
        """It may lie on either side of a callee, since a call's site drops it."""
        self._emit("LOAD_CONST", NULL)
        self._sources.append(None)

    def _stored(self, count: int) -> None:
        """The first of `count` operands is the value that is stored."""
        if (source := self._pop(count)[0]) is not None and source.event == "on_arithmetic":
            source.name[1].is_counting = True

    def _store(self, event: str, name: str, count: int) -> None:
        self._report(Site(event, name), count)
        self._emit("POP_TOP")

    def _call(self, keywords: Any, count: int) -> None:
        self._load("on_call", keywords, count)
        if _VERSION < (3, 11):
            self._emit("CALL_FUNCTION", 0)
            return
        self._emit("PUSH_NULL")
        if _VERSION < (3, 13):
            self._emit("SWAP", 2)
        if _VERSION < (3, 12):
            self._emit("PRECALL", 0)
        self._emit("CALL", 0)

    def _arithmetic(self, step: Instr, operator: str) -> None:
        left, _ = self._pop(2)
        load = left.name[1] if left is not None and left.event == "on_arithmetic" else left
        self._check(site := Site("on_arithmetic", (operator, load), is_checking=True), 2)
        self._steps.append(step)
        self._sources.append(site if load and operator.removeprefix("INPLACE_") in _COUNTING_OPERATORS else None)

    def _keep(self, step: Instr) -> None:
        """Follows the few instructions that lie between the load and the store of a counter."""
        self._steps.append(step)
        name, effect = step.name, step.stack_effect(jump=False)
        if name.startswith("LOAD_"):
            self._sources += [None] * effect
        elif name.startswith("BUILD_"):
            self._pop(1 - effect)
            self._sources.append(None)
        elif name == "SWAP" or name.startswith("ROT_"):
            depth: Any = {"ROT_TWO": 2, "ROT_THREE": 3, "ROT_FOUR": 4}.get(name, step.arg)
            first, *middle, last = self._pop(depth)
            self._sources += [last, *middle, first] if name == "SWAP" else [last, first, *middle]
        else:
            self._sources.clear()

    # Reading them

    def _translate(self, step: Instr) -> None:
        name, argument = step.name, step.arg
        if not (self._variable(name, argument) or self._member(name, argument) or self._calling(step)):
            self._other(step, name, argument)

    def _variable(self, name: str, argument: Any) -> bool:
        if name == "LOAD_GLOBAL":
            beside_null, variable = argument if isinstance(argument, tuple) else (False, argument)
            if beside_null and _VERSION < (3, 13):
                self._null()
            self._load("on_global", variable, 0, beside_null and _VERSION >= (3, 13))
        elif name in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            self._stored(1)
            self._store("on_store_global", argument, name == "STORE_GLOBAL")
        elif name.endswith("_DEREF") and isinstance(argument, FreeVar) and name not in _UNSUPPORTED:
            self._emit("LOAD_CLOSURE" if _VERSION < (3, 13) else "LOAD_FAST", argument)
            self._sources.append(None)
            if name == "LOAD_DEREF":
                self._load("on_cell", argument.name, 1)
            else:
                self._stored(count := 1 + (name == "STORE_DEREF"))
                self._store("on_store_cell", argument.name, count)
        else:
            return False
        return True

    def _member(self, name: str, argument: Any) -> bool:
        if name in ("BINARY_SLICE", "STORE_SLICE"):
            self._keep(Instr("BUILD_SLICE", 2, location=self._location))
            name = name.replace("SLICE", "SUBSCR")
        if name in ("LOAD_ATTR", "LOAD_METHOD"):
            beside_null, attribute = argument if isinstance(argument, tuple) else (name == "LOAD_METHOD", argument)
            self._load("on_attribute", attribute, 1, beside_null)
        elif name == "LOAD_SUPER_ATTR":
            self._load("on_super", argument[2], 3, argument[0])
        elif name == "LOAD_SPECIAL":  # beside its object, not our NULL: after an exception Python calls `__exit__`
            self._keep(Instr("COPY", 1, location=self._location))
            self._load("on_special", ("__enter__", "__exit__", "__aenter__", "__aexit__")[argument], 1)
            self._keep(Instr("SWAP", 2, location=self._location))
        elif name in ("STORE_ATTR", "DELETE_ATTR"):
            self._stored(count := 1 + (name == "STORE_ATTR"))
            self._store("on_store_attribute", argument, count)
        elif name == "BINARY_SUBSCR" or (name == "BINARY_OP" and bytecode.BinaryOp(argument).name == "SUBSCR"):
            self._load("on_item", None, 2)
        elif name == "STORE_SUBSCR":  # it stays, since a store to a temporary view looks at its caller
            self._stored(3)
            self._check(Site("on_store_item", is_checking=True), 3)
            self._emit(name)
        else:
            return False
        return True

    def _calling(self, step: Instr) -> bool:
        name, argument = step.name, step.arg
        if name == "PUSH_NULL":
            self._null()
        elif name == "KW_NAMES":
            self._keywords = argument  # type: ignore[assignment]
        elif name in ("CALL", "CALL_METHOD", "CALL_FUNCTION"):
            assert isinstance(argument, int)
            self._call(self._keywords, argument + (1 if name == "CALL_FUNCTION" else 2))
            self._keywords = ()
        elif name in ("CALL_KW", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX"):
            self._call(UNPACKED if name == "CALL_FUNCTION_EX" else None, 1 - step.stack_effect())
        return name in ("PUSH_NULL", "KW_NAMES", "PRECALL") or (name.startswith("CALL") and "INTRINSIC" not in name)

    def _other(self, step: Instr, name: str, argument: Any) -> None:
        if name.startswith("BINARY_") and isinstance(getattr(self._steps[-1], "arg", None), FlowSite):
            self._keep(step)
            return
        if name.startswith(("BINARY_", "INPLACE_")):
            self._arithmetic(
                step, bytecode.BinaryOp(argument).name if name == "BINARY_OP" else name.removeprefix("BINARY_")
            )
            return
        if name == "LOAD_CONST" and isinstance(argument, CodeType):
            twin = self._originals.get(sources.place_of(argument), argument)
            is_twin = (
                twin.co_freevars == argument.co_freevars and twin.co_name != "<lambda>" and twin.co_name.isidentifier()
            )
            inner: Any = _Rewriter(argument, self._originals, twin if is_twin else argument).run()
            step = Instr(name, inner, location=self._location)
        elif name == "FORMAT_VALUE":
            self._check(Site("on_operands", is_checking=True), 1 + bool(argument & _HAS_FORMAT_SPEC))
        elif name.startswith("POP_JUMP") and name.endswith(("TRUE", "FALSE")) and _VERSION < (3, 13):
            self._check(Site("on_truth", is_checking=True), 1)
        elif name in _CHECKED:
            self._check(Site(_CHECKED[name][0], name, is_checking=True), _CHECKED[name][1])
        elif name in _UNSUPPORTED:
            self._check(Site("on_unsupported", name, is_checking=True), 0)
        elif name not in (*_NEUTRAL, "IMPORT_FROM", "LOAD_NAME") and not name.startswith(_NEUTRAL_STARTS):
            raise _UnknownInstruction(name)
        self._keep(step)
        if name == "IMPORT_FROM":
            self._check(Site("on_imported", argument, is_checking=True), 2)
        elif name == "LOAD_NAME":
            self._check(Site("on_name", argument, is_checking=True), 1)
