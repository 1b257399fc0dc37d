"""`grad` and its relatives. They add the backward pass to the trace of the forward pass."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..._errors import explained
from ..calls.one_graph import OneGraph
from ..calls.signature import Identity
from ..cells.cell import Cell
from ..effects.sites import current
from ..tensors import tree
from ..tensors.parameter import Parameter
from ..tensors.tensor import Tensor
from ..tracing.tape import Tape
from .transformed import Transformed

Positions = int | tuple[int, ...] | None
Weights = Parameter | Sequence[Parameter] | None


@contextmanager
def checking(name: str, fn: object) -> Iterator[None]:
    """For checks of a transformation's arguments, starting with its function."""
    try:
        if not callable(fn):
            raise TypeError(f"`fn` is a {type(fn).__name__}. Pass a function or a Cell.")
        yield
    except (TypeError, ValueError) as error:
        raise explained(error, name) from None


def checked_flags(**flags: object) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise TypeError(f"`{name}` is {flag!r}. Pass True or False.")


def checked_positions(positions: Positions) -> tuple[int, ...]:
    given = () if positions is None else positions if isinstance(positions, tuple) else (positions,)
    if any(type(position) is not int for position in given):
        raise TypeError(f"`grad_position` is {positions!r}. Pass an int, a tuple of ints or None.")
    if any(position < 0 for position in given) or len(set(given)) < len(given):
        raise ValueError(f"`grad_position` is {positions!r}. Count from 0, and name each argument once.")
    return given


def checked_weights(weights: Weights) -> Parameter | tuple[Parameter, ...] | None:
    if weights is None or isinstance(weights, Parameter):
        return weights
    if not isinstance(weights, tuple | list) or not all(isinstance(weight, Parameter) for weight in weights):
        raise TypeError("`weights` holds something that is not a Parameter. Pass a Parameter, or a list of them.")
    return tuple(weights)


def split_aux(result: Any, name: str) -> tuple[Any, tuple[Any, ...]]:
    if not isinstance(result, tuple | list) or len(result) < 2:
        raise explained(ValueError("`has_aux` is set and the function has one result. Return (loss, ...)."), name)
    return result[0], tuple(result[1:])


def _split_sens(args: tuple[Any, ...], kwargs: dict[str, Any], name: str) -> tuple[tuple[Any, ...], Any]:
    if "sens" in kwargs:
        return args, kwargs.pop("sens")
    if not args:
        raise explained(TypeError("`sens_param` is set. Pass the result's gradient as the last argument."), name)
    return args[:-1], args[-1]


def _value_and_gradients(
    name: str,
    positions: tuple[int, ...] | None,
    weights: Parameter | tuple[Parameter, ...] | None,
    has_aux: bool,
    return_ids: bool,
    sens_param: bool,
    fn: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    args, sens = _split_sens(args, kwargs, name) if sens_param else (args, None)
    with Tape(name) as tape:
        args, watched = tape.watch_arguments(args, positions or ())
        sources = tape.watch(weights)
        value = fn(*args, **kwargs)
        differentiated, aux = split_aux(value, name) if has_aux else (value, ())
        of_inputs, of_weights = tape.gradients(differentiated, sens, (list(watched.values()), sources))
    if has_aux:
        value = differentiated, *tape.detached(aux)
    if return_ids:
        of_inputs = list(zip(watched, of_inputs))
        if isinstance(weights, Parameter):
            of_weights = weights.name, of_weights
        elif weights is not None:
            of_weights = tuple((weight.name, gradient) for weight, gradient in zip(weights, of_weights))
    of_inputs = of_inputs[0] if len(of_inputs) == 1 else tuple(of_inputs)
    gradients = of_weights if positions is None else of_inputs if weights is None else (of_inputs, of_weights)
    if name == "value_and_grad":
        return value, gradients
    return (gradients, value[1:]) if has_aux else gradients


def _differentiated(
    name: str, fn: Callable[..., Any], positions: Positions, weights: Weights, **flags: bool
) -> OneGraph:
    with checking(name, fn):
        checked_flags(**flags)
        if positions is None and weights is None:
            raise ValueError("`grad_position` and `weights` are both None. Pass at least one of them.")
        checked = None if positions is None else checked_positions(positions), checked_weights(weights)
    settings: tuple[Any, ...] = (*checked, *flags.values())
    return Transformed(functools.partial(_value_and_gradients, name, *settings), fn, name)


def grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """Make the function that gives the gradient of the sum of `fn`'s results. It nests with itself and with `vmap`.

    Args:
        fn: A function or a Cell. With ndarrays for arguments, it is traced as NumPy code.
        grad_position: The position of the argument to differentiate by, a tuple of positions, or None for none.
        weights: A Parameter to differentiate by, or a sequence of them. One that is unused or frozen gets zeros.
        has_aux: Whether only the first result is differentiated, and the others are passed on.
        return_ids: Whether each gradient is paired with its position or its Parameter's name, for `get_grad`.
        sens_param: Whether the function takes one more argument, last or as `sens=`, that weights the results.

    Returns:
        A function with the arguments of `fn`. It gives the gradients of the arguments, those of the weights, or the
        pair of both; several come as a tuple. With `has_aux` it gives `(gradients, the other results)`.

    Example:
        >>> from tvmops import Tensor, grad
        >>> x, y = Tensor([1.0, 2.0]), Tensor([3.0, 4.0])
        >>> grad(lambda x: (x * x).sum())(x).tolist()
        [2.0, 4.0]
        >>> [each.tolist() for each in grad(lambda x, y: x * y, grad_position=(0, 1))(x, y)]
        [[3.0, 4.0], [1.0, 2.0]]
    """
    flags = {"has_aux": has_aux, "return_ids": return_ids, "sens_param": sens_param}
    return _differentiated("grad", fn, grad_position, weights, **flags)


def value_and_grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """Make the function that gives `fn`'s results and their gradient, from one forward pass.

    Args:
        fn: A function or a Cell.
        grad_position: The position of the argument to differentiate by, a tuple of positions, or None for none.
        weights: A Parameter to differentiate by, or a sequence of them.
        has_aux: Whether only the first result is differentiated.
        return_ids: Whether each gradient is paired with its position or its Parameter's name, for `get_grad`.
        sens_param: Whether the function takes one more argument, last or as `sens=`, that weights the results.

    Returns:
        A function with the arguments of `fn`. It gives `(all of fn's results, the gradients)`, the latter as in `grad`.

    Example:
        >>> from tvmops import Parameter, Tensor, value_and_grad
        >>> weight = Parameter(Tensor(3.0), name="weight")
        >>> step = value_and_grad(lambda x: (weight * x - 1) ** 2, grad_position=None, weights=[weight])
        >>> loss, (slope,) = step(Tensor(2.0))
        >>> loss.item(), slope.item()
        (25.0, 20.0)
    """
    flags = {"has_aux": has_aux, "return_ids": return_ids, "sens_param": sens_param}
    return _differentiated("value_and_grad", fn, grad_position, weights, **flags)


def get_grad(gradients: Any, identifier: int | Parameter) -> Any:
    """The gradient of one argument or Parameter, among those that `return_ids` gave."""
    if not isinstance(identifier, int | Parameter):
        message = f"`identifier` is a {type(identifier).__name__}. Pass a position or a Parameter."
        raise explained(TypeError(message), "get_grad")
    wanted = identifier.name if isinstance(identifier, Parameter) else identifier
    pending = [gradients]
    for item in pending:
        if isinstance(item, tuple | list):
            if len(item) == 2 and isinstance(item[0], int | str) and item[0] == wanted:
                return item[1]
            pending += item
    message = f"there is no gradient for {wanted!r}. Ask `grad` for it, with return_ids=True."
    raise explained(RuntimeError(message), "get_grad")


class GradOperation:
    """`GradOperation(get_all=False, get_by_list=False, sens_param=False)(fn, weights)` is the gradient of `fn`.

    That gives the gradient of the first Tensor argument; with `get_all`, a tuple for all of them; with `get_by_list`,
    those of the weights; and with both, the pair. With `sens_param` its last argument weights the results.
    """

    __slots__ = ("_latest", "__dict__")

    def __init__(self, *args: Any, name: str | None = None, **flags: bool) -> None:
        self._configure(*args[1:] if args and isinstance(args[0], str) else args, **flags)  # early releases took a name

    def _configure(self, get_all: bool = False, get_by_list: bool = False, sens_param: bool = False) -> None:
        with checking("GradOperation", self):
            checked_flags(get_all=get_all, get_by_list=get_by_list, sens_param=sens_param)
        self.get_all, self.get_by_list, self.sens_param = get_all, get_by_list, sens_param
        self._latest: tuple[object, OneGraph] | None = None  # programs ask for the same gradient on every step

    def __call__(self, fn: Callable[..., Any], weights: Weights = None) -> Callable[..., Any]:
        with checking("GradOperation", fn):
            if self.get_by_list and weights is None:
                if not isinstance(fn, Cell):
                    raise ValueError("`get_by_list` is set and there are no weights. Pass them after the function.")
                weights = current.observer.attribute(fn, "trainable_params")()
            weights = checked_weights(weights) if self.get_by_list else None
        parts = getattr(fn, "__self__", None), getattr(fn, "__func__", fn), weights, self.get_all, self.sens_param
        key = tree.mapped(Identity, parts)
        latest = self._latest
        if latest is None or latest[0] != key:
            function = functools.partial(_operation, fn, weights, self.get_all, self.sens_param)
            latest = self._latest = key, OneGraph(function, "GradOperation")
        return latest[1]


def _operation(
    fn: Callable[..., Any], weights: Weights, get_all: bool, sens_param: bool, /, *args: Any, **kwargs: Any
) -> Any:
    args, sens = _split_sens(args, kwargs, "GradOperation") if sens_param else (args, None)
    given = [*args, *kwargs.values()]
    positions = [position for position, value in enumerate(given) if isinstance(value, Tensor)]
    with Tape("GradOperation") as tape:
        values, watched = tape.watch_arguments(given, positions if get_all else positions[: int(weights is None)])
        sources = tape.watch(weights)
        value = fn(*values[: len(args)], **dict(zip(kwargs, values[len(args) :])))
        of_inputs, of_weights = tape.gradients(value, sens, (tuple(watched.values()), sources))
    if weights is not None:
        return (of_inputs, of_weights) if get_all else of_weights
    return of_inputs[0] if of_inputs and not get_all else of_inputs
