"""Runs a program with and without `jit`, and compares all that it does."""

import re
import warnings

import numpy as np

import tvmops
from tests.fuzz.numpy_code.drawing import NUMBERS
from tests.fuzz.numpy_code.templates import Kind
from tests.numpy_values import assert_close
from tvmops.numpy_code.array import TracedArray

ERRORS = TypeError, ValueError, IndexError, OverflowError, AttributeError, ZeroDivisionError
# What docs/numpy.md lists as differences. NumPy raises or warns for these values, which a kernel does not look for.
UNCHECKED = re.compile(
    "invalid value encountered in cast|negative integer powers|cannot convert float|range of .* is not finite"
    "|Too many bins|monotonically|Weights sum to zero|int too large to convert"
    "|complex (division|power|exponentiation)"
    # Some of its functions take an axis of a 0-d array, or none of an empty one, and others do not.
    "|for array of dimension 0|size 0 into shape .*newaxis"
)
# Errors that NumPy runs into rather than raises, or that hide a second fault. Any error of ours will do.
INCIDENTAL = re.compile(
    "setting single item|'mT'|result of ndarray.take|out of bounds for (u?int|axis . with size 0)|index out of range"
)
REAL_ONLY = re.compile(r"max|min|ptp|sort|partition|unique|median|histogram|quantile|percentile")


def is_view(result, operand):
    if not isinstance(result, np.ndarray) or not result.size:  # a scalar cannot change, so it may as well be shared
        return False
    if type(result) is TracedArray:
        return type(operand) is TracedArray and result.base_tensor is operand.base_tensor
    return _owner(result) is _owner(operand)


def _owner(array):
    return array if getattr(array, "base", None) is None else _owner(array.base)


def function_of(program):
    """It returns every result, and for each whether it is a view of its statement's first operand."""
    named = [each for each in program.statements if each.result]
    results = ", ".join(f"{each.result!r}: {each.result}" for each in named)
    views = ", ".join(f"{each.result!r}: is_view({each.result}, {each.operands[0]})" for each in named)
    body = [*(each.source for each in program.statements), f"return {{{results}}}, {{{views}}}"]
    scope = {"np": np, "is_view": is_view, "__name__": __name__}
    exec(f"def program({', '.join(program.arguments)}):\n    " + "\n    ".join(body), scope)
    return scope["program"]


def outcome(function, inputs):
    """The result or the error, and the text of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*inputs.values())
        except ERRORS as error:
            result = error
    return result, " ".join(str(each.message) for each in caught)


def operands_by_statement(program, number):
    scope, found = program.inputs(number), []
    for statement in program.statements:
        found.append([np.array(eval(text, {"np": np}, scope)) for text in statement.operands])
        if isinstance(outcome(lambda: exec(statement.source, {"np": np}, scope), {})[0], Exception):  # noqa: B023
            break
    return found


def tolerance(kind, operands, dtype):
    """`ulps` and `scale` for `assert_close`, or None where the order of the steps decides what overflows."""
    is_complex = any(each.dtype.kind == "c" for each in operands)
    if kind in (Kind.VIEW, Kind.EXACT) or (kind is Kind.EXACT_IF_REAL and not is_complex):
        return 0, 0
    if kind is Kind.EQUAL:
        return 1e-9, 0
    if kind is Kind.CLOSE and not is_complex:
        return 4, 0
    floats = [each.dtype for each in operands if each.dtype.kind in "fc"] + [dtype] * (dtype.kind in "fc")
    if not floats:
        return 0, 0
    coarsest = min(map(np.finfo, floats), key=lambda info: info.bits)
    with np.errstate(all="ignore"):
        sizes = np.concatenate([abs(each.astype(complex)).ravel() for each in operands])
    if is_complex and not (sizes < 8).all():
        return None
    sizes, limit = sizes[np.isfinite(sizes) & (sizes > 0)], float(coarsest.max) ** 0.25
    if not ((sizes < limit) & (sizes > 1 / limit)).all():
        return None
    coarser = coarsest.eps / np.finfo(dtype).eps if dtype.kind in "fc" else 1
    return (8 if coarsest.bits == 16 else 64) * float(coarser), sizes.max(initial=1) ** (1 + (kind is Kind.QUADRATIC))


def assert_same(ours, theirs, kind, operands):
    if type(theirs) in (complex, bool) and isinstance(ours, np.generic):  # Python itself computes `1j * np.float64(2)`
        theirs = np.array(theirs)[()]
    assert type(ours) is type(theirs), f"got a {type(ours).__name__}, and NumPy a {type(theirs).__name__}"
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, kind, operands)
    elif isinstance(theirs, np.ndarray | np.generic):
        found, wanted = ((each.dtype, each.shape) for each in (ours, theirs))
        assert found == wanted, f"got {found}, and NumPy {wanted}"
        if allowed := tolerance(kind, operands, theirs.dtype):
            assert_close(ours, theirs, *allowed)
    else:
        assert repr(ours) == repr(theirs), f"got {ours}, and NumPy {theirs}"


def is_refused(program, error):
    """Whether the error is for complex numbers in a function that is documented as taking only real ones."""
    is_complex = isinstance(error, TypeError) and re.search(r"Complex\d+ is not supported", str(error))
    return bool(is_complex and any(REAL_ONLY.search(each.source) for each in program.statements))


def may_go_unnoticed(error, program, operands):
    failed = program.statements[len(operands) - 1]
    if isinstance(error, OverflowError):  # of a NumPy scalar that does not fit the element that it is assigned to
        return not {*NUMBERS} & {*failed.operands}
    # An index is checked by the kernel that uses it, and what is empty or overwritten needs none.
    is_empty = "2:2" in failed.source or not all(each.size for each in operands[-1])
    is_overwritten = failed.kind is Kind.WRITE and failed is not program.statements[-1]
    return isinstance(error, IndexError) and "out of bounds" in str(error) and (is_empty or is_overwritten)


def rounds_integers(statement, operands):
    """NumPy's `at` may take 64-bit integers through float64, where a kernel keeps them exact."""
    is_long = any(each.dtype.kind in "iu" and (abs(each.astype(float)) > 2**52).any() for each in operands)
    return ".at(" in statement.source and is_long and np.result_type(*operands).kind == "f"


def are_alike(actual, expected):
    if isinstance(expected, Exception) and INCIDENTAL.search(str(expected)):
        return isinstance(actual, Exception)
    if isinstance(actual, TypeError) and "out of bounds for axis" in str(expected):
        return "Cannot cast" in str(actual)  # a second fault of `a[i] += b`, which tracing meets first
    return any(isinstance(actual, kind) and isinstance(expected, kind) for kind in ERRORS)


def check_case(program, number, function, jitted):
    """Compares the program on one set of inputs. False if nothing is promised for those."""
    ours, theirs = program.inputs(number), program.inputs(number)
    expected, numpy_warnings = outcome(function, theirs)
    if UNCHECKED.search(numpy_warnings + (str(expected) if isinstance(expected, Exception) else "")):
        return False
    operands = operands_by_statement(program, number)
    if isinstance(expected, Exception) and may_go_unnoticed(expected, program, operands):
        return False
    if any(map(rounds_integers, program.statements, operands)):
        return False
    actual, our_warnings = outcome(jitted, ours)
    assert "jit:" not in our_warnings or ".at(" in str(program), our_warnings  # NumPy runs an `at` that casts
    if is_refused(program, actual):
        return False
    if isinstance(expected, Exception) or isinstance(actual, Exception):
        shown = [repr(each) if isinstance(each, Exception) else "a result" for each in (actual, expected)]
        assert are_alike(actual, expected), "got {}, and NumPy {}".format(*shown)
        return True
    for statement, values in zip(program.statements, operands):
        if name := statement.result:
            try:
                assert_same(actual[0][name], expected[0][name], statement.kind, values)
                is_checked = statement.kind is Kind.VIEW or actual[1][name]
                assert not is_checked or actual[1][name] == expected[1][name], f"is a view: {actual[1][name]}"
            except AssertionError as error:
                raise AssertionError(f"{statement.source}: {error}") from None
    for name in theirs:
        try:
            assert_same(ours[name], theirs[name], Kind.EXACT, [])
        except AssertionError as error:
            raise AssertionError(f"argument {name}: {error}") from None
    return True


def check(program, input_sets):
    """The number of input sets on which it was compared."""
    function = function_of(program)
    jitted, count = tvmops.jit(function), 0
    for number in range(input_sets):
        try:
            count += check_case(program, number, function, jitted)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{program}\nwith {program.inputs(number)}") from None
    return count
