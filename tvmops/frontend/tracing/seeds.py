"""The global seed, and the states of the generator that kernels draw from."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from contextvars import ContextVar

import numpy as np

from ..._errors import explained
from ..tensors.active import recording
from ..tensors.arrays import Array, copied_in
from ..tensors.parameter import Parameter
from ..tensors.tensor import Tensor

_global_seed: int | None = None
_states: dict[int | None, Parameter] = {}  # by an op's own seed
_fork_entropy: list[int] = []
# For each `vmap` that is being traced, outermost first: gives the state that one example draws from.
open_maps: ContextVar[tuple[Callable[[Tensor, str], Tensor], ...]] = ContextVar("open_maps", default=())


def set_seed(seed: int) -> None:
    """Make initializers, random ops and `np.random` repeat from here on. Compiled calls are not traced again."""
    global _global_seed
    check_seed(seed, "set_seed")
    _global_seed = int(seed)
    np.random.seed(seed if seed < 2**32 else divmod(int(seed) % 2**64, 2**32))
    shared_state(None, "set_seed")  # a traced call has to record the reset of this one, even before its first use
    for own_seed, state in _states.items():
        state.set_data(first_state(_global_seed, own_seed))


def get_seed() -> int | None:
    """The last seed given to `set_seed`, or None."""
    return _global_seed


def check_seed(seed: object, op: str) -> None:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise explained(TypeError(f"the seed is {seed!r}. Pass an int."), op)
    if seed < 0:
        raise explained(ValueError(f"the seed is {seed}. Pass 0 or more."), op)


def first_state(*given: int | None) -> Array:
    """Where the generator starts: it follows from the seeds, and without any is left to chance."""
    seeds = [None if seed is None else int(seed) for seed in given]
    source = os.urandom(8) if all(seed is None for seed in seeds) else repr(seeds).encode()
    return np.array(int.from_bytes(hashlib.blake2b(source, digest_size=8).digest(), "little"), np.uint64)


def shared_state(own_seed: int | None, op: str) -> Parameter:
    """The state of all ops with this seed. It is a run-time input of a plan, which each draw advances."""
    if own_seed is not None:
        check_seed(own_seed, op)
    if own_seed not in _states:
        with recording(None):  # it belongs to no call
            state = Parameter(first_state(_global_seed, own_seed), "generator", requires_grad=False)
        _states.setdefault(own_seed, state)
    return _states[own_seed]


def restart(*where: int | None) -> None:
    """Make what the ops draw from now on follow from these numbers alone."""
    shared_state(None, "restart")
    for own_seed, state in _states.items():
        state.set_data(first_state(*where, own_seed))


class Generator:
    """A sequence of random numbers of its own, for the ops that take a `generator`."""

    def __init__(self) -> None:
        self._own = Parameter(first_state(0, None), "generator", requires_grad=False)
        self._seed = 0

    @property
    def _state(self) -> Parameter:
        return self._own

    def manual_seed(self, seed: int) -> Generator:
        """Start the sequence of this seed."""
        check_seed(seed, "manual_seed")
        self._seed = int(seed)
        self._own.set_data(first_state(seed, None))
        return self

    def seed(self) -> int:
        """Start from a seed that is left to chance, and return it."""
        return self.manual_seed(int(first_state()) >> 1).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> Tensor:
        return self._state.value()

    def set_state(self, state: Tensor) -> None:
        self._state.set_data(state)


class _DefaultGenerator(Generator):
    """The one that `set_seed` seeds."""

    def __init__(self) -> None:
        pass

    @property
    def _state(self) -> Parameter:
        return shared_state(None, "default_generator")

    def manual_seed(self, seed: int) -> Generator:
        set_seed(seed)
        return self

    def initial_seed(self) -> int:
        return _global_seed or 0


default_generator = _DefaultGenerator()


def for_this_example(state: Tensor, op: str) -> Tensor:
    """What `op` draws from in the place of `state`. Outside `vmap` it is `state`."""
    for split in open_maps.get():
        state = split(state, op)
    return state


def host_generator() -> np.random.Generator:
    """For initializers. It follows `np.random`, and in a forked child also chance, unless that has been seeded."""
    words = np.random.randint(2**32, size=4, dtype=np.uint32)
    source = np.random.get_bit_generator()  # type: ignore[attr-defined]
    is_unseeded = isinstance(source, np.random.MT19937) and source.seed_seq is not None  # `seed` drops the sequence
    return np.random.default_rng([*words, *_fork_entropy] if is_unseeded else words)


def _leave_the_parents_sequence() -> None:
    _fork_entropy[:] = [int(first_state())]
    if _global_seed is None and (state := _states.get(None)) is not None:
        state._spec, state._storage = copied_in(first_state(), state.dtype)  # the old one may lie on the parent's GPU


os.register_at_fork(after_in_child=_leave_the_parents_sequence)
