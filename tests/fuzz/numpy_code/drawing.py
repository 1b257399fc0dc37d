"""Draws a NumPy program. Each statement runs in NumPy as it is drawn, which tells the next what there is to use."""

import math
import random
import re
import warnings
from typing import NamedTuple

import numpy as np

from tests.fuzz.numpy_code.templates import UFUNCS_BY_BLANK, Kind
from tests.numpy_values import DTYPES, edge_values

# Few, so that kernels are found in the cache.
SHAPES = [(), (0,), (1,), (3,), (3,), (5,), (19,), (3, 3), (3, 5), (3, 5), (5, 3), (1, 5), (3, 1), (0, 3), (2, 3, 5)]
WEIGHTED_DTYPES = [*DTYPES, "i8", "f4", "f8", "f8"]
NUMBERS = ["0", "1", "2", "3", "-1", "-7", "200", "2**40", "True", "0.5", "-2.5", "0.1", "1j", "np.nan", "np.inf"]
CONSTANTS = ["np.int8(-3)", "np.uint64(2)", "np.float32(1.5)", "np.True_", "[2]", "np.array(0.25)"]
LAYOUTS = {
    "C": lambda array: array,
    "F": lambda array: array.copy("F"),
    "strided": lambda array: np.repeat(array[..., None], 2, -1)[..., 0],
    "window": lambda array: np.pad(array, 1)[(slice(1, -1),) * array.ndim] if array.ndim else array,
}


class Argument(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    layout: str = "C"
    bounds: tuple[int, int] | None = None  # for indices and counts

    def grown(self, more):
        return self._replace(shape=tuple(size + more * (size // 3) for size in self.shape))

    def filled(self, generator, share_of_edges):
        dtype = np.dtype(self.dtype)
        if self.bounds:
            return np.array(generator.integers(*self.bounds, self.shape), dtype)
        real, imaginary = generator.integers(-4 * (dtype.kind != "u"), 5, (2, *self.shape))
        small = {"b": real > 0, "f": real * 0.75, "c": real * 0.75 + imaginary * 0.5j}.get(dtype.kind, real)
        edges = edge_values(self.dtype)
        if share_of_edges < 0.2 and dtype.kind == "f":  # alone, these leave sums comparable
            edges = edges[~np.isfinite(edges)]
        is_edge = generator.random(self.shape) < share_of_edges
        return LAYOUTS[self.layout](np.where(is_edge, generator.choice(edges, self.shape), np.array(small, dtype)))


class Statement(NamedTuple):
    source: str
    kind: Kind
    result: str | None  # the name that it assigns
    operands: tuple[str, ...]  # the names and numbers that it reads


class Program(NamedTuple):
    arguments: dict[str, Argument]
    statements: tuple[Statement, ...]
    seed: int

    def inputs(self, number):
        """The first set is small numbers, and the others hold more and more of the dtype's edge values.

        From the seventh on, the sizes change too.
        """
        share, more = (0, 0.15, 0.5, 1, 0.1)[number % 5], max(number - 5, 0)
        return {
            name: argument.grown(more).filled(np.random.default_rng([self.seed, number, at]), share)
            for at, (name, argument) in enumerate(self.arguments.items())
        }

    def __str__(self):
        lines = (f"# {name}: {argument}" for name, argument in self.arguments.items())
        return "\n".join([*lines, *(statement.source for statement in self.statements)])


def run_quietly(source, scope):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(source, {"np": np}, scope)


class Drawer:
    def __init__(self, seed):
        self.program = Program({}, (), seed)
        self.values = {}  # what later statements may read
        self.failing = []  # programs that end with a statement for which NumPy raises

    def add(self, template, seed):
        blanks = Blanks(self, random.Random(f"{self.program.seed} {seed} {template.text}"))
        source, result = blanks.filled(template.text), None
        if template.kind is not Kind.WRITE:
            result = f"r{len(self.program.statements)}"
            steps, _, last = source.rpartition("; ")
            source = f"{steps}; {result} = {last}".removeprefix("; ")
        statement = Statement(source, template.kind, result, tuple(blanks.operands))
        longer = Program(blanks.arguments, (*self.program.statements, statement), self.program.seed)
        scope = longer.inputs(0)
        try:
            run_quietly("\n".join(each.source for each in longer.statements), scope)
        except Exception:
            self.failing.append(longer)
            return
        names = [*self.values, *(name for name in blanks.new_names if not blanks.arguments[name].bounds)]
        if _can_be_read(template.kind, scope.get(result), [eval(each, {"np": np}, scope) for each in blanks.operands]):
            names.append(result)
        self.program, self.values = longer, {name: scope[name] for name in names}


def _can_be_read(kind, value, operands):
    if not isinstance(value, np.ndarray | np.generic) or value.size > 200:
        return False
    is_real = not any(map(np.iscomplexobj, operands))
    is_exact = kind in (Kind.VIEW, Kind.EXACT) or (kind is Kind.EXACT_IF_REAL and is_real)
    is_view = kind is Kind.VIEW and any(np.may_share_memory(value, each) for each in operands)
    return is_exact and (is_view or value.flags.c_contiguous)  # under jit, what is computed is in C order


class Blanks:
    """Fills in one template. `$x` and its kin pick the subject, which the other blanks then fit, as a rule."""

    def __init__(self, drawer, generator):
        self._values, self._random, self._pick = drawer.values, generator, generator.choice
        self.arguments, self.new_names, self.operands = dict(drawer.program.arguments), [], []
        self._subject, self._shape, self._axis = "", (), 0

    def filled(self, text):
        text = re.sub(r"\{(.*?)\}", lambda match: self._pick(match[1].split("|")), text)
        return re.sub(r"\$(\w+)", lambda match: self._blank(match[1]), text)

    def _blank(self, name):
        if name in UFUNCS_BY_BLANK:
            ufunc = self._pick(UFUNCS_BY_BLANK[name])
            return self.filled(f"{ufunc.__name__}($x{', $z' * (ufunc.nin - 1)})")
        return str(getattr(self, name)())

    def _rarely(self):
        return self._random.random() < 0.04

    def _argument(self, shape, dtype=None, bounds=None):
        name = f"a{len(self.arguments)}"
        layout = self._pick(["C", "C", "C", *LAYOUTS])
        self.arguments[name] = Argument(dtype or self._pick(WEIGHTED_DTYPES), shape, layout, bounds)
        self.new_names.append(name)
        self.operands.append(name)
        return name

    def _array(self, fits, shapes=SHAPES):
        """The name and shape of a value, most often the newest one that fits, and otherwise of a new argument."""
        known = [name for name, value in self._values.items() if fits(value.shape)]
        if known and self._random.random() < 0.7:
            self.operands.append(name := self._pick([*known, *known[-1:] * 2]))
            return name, self._values[name].shape
        shape = self._pick([shape for shape in shapes if fits(shape)])
        is_alike = self._subject in self.arguments and self._random.random() < 0.4  # as most operands in real code are
        return self._argument(shape, self.arguments[self._subject].dtype if is_alike else None), shape

    def _new_subject(self, fits):
        self._subject, self._shape = self._array((lambda shape: True) if self._rarely() else fits)
        return self._subject

    def _shaped(self, *shapes):
        return self._array(lambda shape: shape in shapes, shapes)[0]

    def x(self):
        return self._new_subject(lambda shape: True)

    def t(self):
        return self._new_subject(lambda shape: len(shape) >= 1)

    w = t  # which is written

    def u(self):
        return self._new_subject(lambda shape: len(shape) >= 2)

    def v(self):
        return self._new_subject(lambda shape: len(shape) == 1)

    def m(self):
        return self._new_subject(lambda shape: len(shape) == 2)

    def s(self):
        return self._new_subject(lambda shape: len(shape) == 2 and shape[0] == shape[1])

    def it(self):
        return self._subject

    def same(self):
        return self._shaped(self._shape)

    def y(self):
        """An array that broadcasts to the subject."""
        shape = self._shape
        return (
            self._shaped(*SHAPES)
            if self._rarely()
            else self._shaped(shape, shape, shape[1:], (*shape[:-1], 1)[: len(shape)])
        )

    def z(self):
        """Any operand that does."""
        if self._random.random() < 0.6:
            return self.y()
        if self._random.random() < 0.6:
            return self.number()
        counted = f"np.arange({(1, *self._shape)[-1]}, dtype={self._pick(['u1', 'i8', 'f4'])!r})"
        self.operands.append(text := self._pick([*CONSTANTS, counted, counted]))
        return text

    def number(self):
        self.operands.append(text := self._pick(NUMBERS))
        return f"({text})" if text[0] == "-" or "*" in text else text

    def fresh(self):
        """A vector that overlaps nothing, for functions in which NumPy does not allow for overlap."""
        return self._argument((3,), self.arguments.get(self._subject, Argument("i1", ())).dtype)

    def triple(self):
        return self._shaped((3,))

    def row(self):
        return self._shaped(self._shape[-1:])

    def right(self):
        return self._shaped(self._shape[-1:], (*self._shape[-1:], 3), (2, *self._shape[-1:], 3))

    def mask(self):
        return self._argument(self._shape, "?")

    def leading_mask(self):
        return self._argument(self._shape[:1], "?")

    def where(self):
        return self._pick(["", f", where={self.mask()}"])

    def axis(self):
        ndim = len(self._shape)
        self._axis = ndim if self._rarely() else self._random.randrange(-ndim, ndim) if ndim else 0
        return self._axis

    def axis_of_t(self):
        self.t()
        return self.axis()

    def chosen_axis(self):
        return self._axis

    def axes(self):
        ndim = len(self._shape)
        some = tuple(self._random.sample(range(-ndim, 0), self._random.randint(0, ndim)))
        return self._pick([self.axis(), self.axis(), some, None])

    def order(self):
        return tuple(self._random.sample(range(len(self._shape)), len(self._shape)))

    def _length(self):
        self.axis()
        return self._shape[self._axis] if self._axis < len(self._shape) else 1

    def _places(self, shape, length):
        dtype = self._pick(["i8", "i8", "i4", "i1", "u1"])
        return self._argument(shape, dtype, (-length * (dtype != "u1"), max(length, 1) + self._rarely()))

    def index(self):
        return self._places(self._pick([(), (3,), (3, 1)]), self._length())

    def indices(self):
        length = self._length()
        return self._places(self._shape, length)

    def position(self):
        name = self._places((), (*self._shape, 1)[0])
        self._shape = self._shape[1:]
        return f"{name}[()]"

    def counts(self):
        return self._argument(self._shape[:1], self._pick(["i8", "u1"]), (0, 3))

    def counts_along(self):
        length = self._shape[self._axis] if 0 != self._axis < len(self._shape) else (*self._shape, 1)[0]
        return self._argument((length,), self._pick(["i8", "u1", "f4"]), (0, 3))

    def counts_of_v(self):
        self._shape = (5,)
        return self._argument((5,), self._pick(["i8", "i1", "u4", "?"]), (0, 5))

    def key(self, is_fancy=False):
        """The subject then has the shape of what the key selects."""
        items, stand_ins = [], {}
        for length in self._shape[: self._random.randint(1, 3)]:
            item = self._pick([":", "1:", ":-1", "::-1", "::2", "-1:0:-2", "2:2", "0", "-1", "2"])
            if is_fancy and (not stand_ins or self._random.random() < 0.4):
                item = self._places(shape := self._pick([(3,), (3,), (3, 1)]), length)
                stand_ins[item] = np.zeros(shape, int)
                item = self._pick([item, item, item, "[0, -1, 0]", str([at != 1 for at in range(length)])])
            items.append(item)
        items.insert(self._random.randint(0, len(items)), self._pick(["", "", "", "None", "..."]))
        key = ", ".join(filter(None, items)) or "()"
        try:
            self._shape = eval(f"blank[{key}]", {"blank": np.empty(self._shape), **stand_ins}).shape
        except IndexError:
            self._shape = ()
        return key

    def fancy(self):
        return self.key(is_fancy=True)

    def shape(self):
        size = math.prod(self._shape)
        return self._pick([-1, (size,), (1, -1), (-1, 3), self._shape[::-1], (*self._shape, 1), self._shape])

    def dtype(self):
        return repr(self._pick(WEIGHTED_DTYPES))

    def bitwise(self):
        return self._pick(["&", "|", "^", "<<", ">>"])

    def bool(self):
        return self._pick([True, False])

    def k(self):
        return self._pick([0, 1, -1, 2, 7])
