"""Finds a model's kernels, and shares a budget among them in proportion to the time that they take."""

from __future__ import annotations

import functools
import math
import numbers
import statistics
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from .. import _settings, prims
from .._errors import explained
from .._text import printable, shortened
from ..compiler import records
from ..compiler.naming import Naming, nodes_of
from ..compiler.nests import nests_of
from ..compiler.program import Program, Unit
from ..compiler.targets import current_backend
from ..inspection.programs import Net, programs_of
from ..ir.graph import TensorType
from ..onnx import InferenceSession
from ..runtime import cache
from ..schedules.base import Params
from . import trials
from .report import TunedKernel, TuningReport
from .search import Search
from .worker import CallFailed, Worker

_BASELINE_ROUNDS = 5
_BASELINE_TIMEOUT = 300
_BUILD_TIMEOUT = 30
_SLOWEST_CANDIDATE = 20  # times the default; anything slower is taken to hang
_TRIALS_PER_TURN = 3  # changing kernel costs new buffers
_LONGEST_NAME = 60


class _Job:
    """One kernel, however often the model launches it."""

    def __init__(self, unit: Unit, worker: Worker) -> None:
        settings, scheduled, lowered = _settings.current, unit.scheduled, unit.lowered
        buffers = [TensorType(node.shape, node.dtype) for node in lowered.buffers]
        target = settings.device, settings.device_id, settings.threads
        self._subject = trials.Subject(target, lowered.kernel, buffers, lowered.checks)
        self._scheduled, self._worker = scheduled, worker
        extents = [loop.extent for loop in scheduled.kernel.loops]
        ops, _ = Naming([unit.group]).of(unit.group)
        names = shortened(printable("+".join(dict.fromkeys(ops))), _LONGEST_NAME)
        self.name, self.points = f"{names} [{'x'.join(map(str, extents))}]", math.prod(extents)
        self.launches, self.spent, self.problem = 0, 0.0, "not reached"
        self.search: Search | None = None

    def _race(self, entrants: Sequence[Params], rounds: int, afresh: bool) -> list[list[float]]:
        timeout: float = _BASELINE_TIMEOUT
        if self.search is not None:
            launches = len(entrants) * 2 * (rounds + 1)
            timeout = _BUILD_TIMEOUT + _SLOWEST_CANDIDATE * launches * self.search.record.default_seconds
        return self._worker.call(functools.partial(trials.race, self._subject, entrants, rounds, afresh), timeout)

    def begin(self) -> None:
        """Take up the kernel's record, or time its defaults and make one."""
        scheduled = self._scheduled
        backend, schedule, kernel = scheduled.backend, scheduled.schedule, scheduled.kernel
        space = schedule.space(kernel, backend.device.machine)
        record = records.current().read(scheduled.record_key, space)
        if record is None:
            try:
                seconds = statistics.median(self._race([{}], _BASELINE_ROUNDS, False)[0])
            except CallFailed as failure:
                self.problem = f"could not be timed: {failure}"
                return
            record = records.Record(backend.machine_name, schedule.name, self.name, {}, seconds, seconds)
            records.current().write(scheduled.record_key, record)
        self.search = Search(schedule.defaults(kernel, backend.device.machine), space, record, self._race)

    def claim(self) -> float:
        """The job with the least has had the smallest share of the budget for its part of the model's time."""
        assert self.search is not None
        return (self.spent + 0.1) / (self.launches * self.search.record.tuned_seconds)

    def step(self) -> bool:
        """Try one candidate, if one is left."""
        if self.search is None or (changes := self.search.next_candidate()) is None:
            return False
        start = time.monotonic()
        self.search.attempt(changes)
        records.current().write(self._scheduled.record_key, self.search.record)
        self.spent += time.monotonic() - start
        return True

    def outcome(self) -> TunedKernel:
        known = self.name, self._scheduled.schedule.name, self.launches
        if self.search is None:
            return TunedKernel(*known, problem=self.problem)
        record = self.search.record
        counts = len(record.trials), sum(trial.ratio is None for trial in record.trials)
        return TunedKernel(*known, record.default_seconds, record.tuned_seconds, record.changes, *counts)


def _tunable(program: Program) -> list[Unit]:
    """A nest has no schedules, and a slice that follows a counter would be timed, and written, at made-up places."""
    nested = {x for unit in program.units[:1] for nest in nests_of(program, unit.scheduled.backend) for x in nest.units}
    return [
        unit
        for number, unit in enumerate(program.units)
        if number not in nested
        and not any(node.prim in (prims.prefix, prims.overwritten) for node in nodes_of(unit.group))
    ]


def _jobs_for(net: Net, inputs: Sequence[Any], kwargs: dict[str, Any], worker: Worker) -> list[_Job]:
    jobs: dict[str, _Job] = {}
    for program in programs_of(net, inputs, kwargs):
        for unit in _tunable(program):
            key = unit.scheduled.record_key
            if key not in jobs:
                jobs[key] = _Job(unit, worker)
            jobs[key].launches += 1
    return list(jobs.values())


def _spend(jobs: Sequence[_Job], budget: float, progress: bool | None) -> None:
    from tqdm import tqdm

    start, layout = time.monotonic(), "tvmops: tuning |{bar:20}| {n:.0f}/{total:.0f} s {desc}"
    with tqdm(total=budget, bar_format=layout, leave=False, disable=None if progress is None else not progress) as bar:

        def has_time_for(job: _Job) -> bool:
            bar.n = min(time.monotonic() - start, budget)
            bar.set_description_str(job.name)
            return bool(bar.n < budget)

        for number, job in enumerate(sorted(jobs, key=lambda job: -job.points * job.launches)):
            if has_time_for(job) or number == 0:
                job.begin()
        unfinished = [job for job in jobs if job.search is not None]
        while unfinished:
            job = min(unfinished, key=_Job.claim)
            for _ in range(_TRIALS_PER_TURN):
                if not has_time_for(job):
                    return
                if not job.step():
                    unfinished.remove(job)
                    break


def _check_folder(store: records.Records) -> None:
    try:
        store.folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=store.folder).close()
    except OSError as error:
        message = f"records cannot be written to {store.folder} ({error.strerror})."
        raise explained(OSError(f"{message} Set TVMOPS_TUNING_DIR to a folder that can be written."), "tune") from None


def tune(net: Net, inputs: Sequence[Any], kwargs: dict[str, Any], budget: float, progress: bool | None) -> TuningReport:
    """See `tvmops.tune`."""
    if not (callable(net) or isinstance(net, InferenceSession)):
        raise explained(
            TypeError(f"the model is a {type(net).__name__}. Pass a Cell, a function or a session."), "tune"
        )
    if isinstance(budget, bool) or not isinstance(budget, numbers.Real) or not 0 < budget < math.inf:
        raise explained(ValueError(f"the budget is {budget!r}. Pass a positive number of seconds."), "tune")
    if current_backend().is_simulated:
        message = "the CUDA simulator's times say nothing of a card's. Unset TVMOPS_CUDASIM and tune on a GPU."
        raise explained(RuntimeError(message), "tune")
    store, settings, interrupted = records.current(), _settings.current, False
    _check_folder(store)
    store.refresh()
    worker = Worker(functools.partial(trials.warm_up, (settings.device, settings.device_id, settings.threads)))
    jobs = _jobs_for(net, inputs, kwargs, worker)
    try:
        if jobs:
            worker.start()
            _spend(jobs, float(budget), progress)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        worker.close()
        cache.forget_plans()
    return TuningReport([job.outcome() for job in jobs], store.folder, interrupted)
