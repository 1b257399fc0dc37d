"""The native half of the CPU runtime: it runs a plan's steps and shares their tasks among a pool of threads.

It is compiled by TVM like any kernel, so no C compiler is needed. TVM's own pool hangs in a forked child, pins the
caller to a core, and makes it wait for workers that are asleep. Here the caller starts on the tasks at once and
takes over those of any worker that is late, and all state is one block of memory that a child can simply zero.
"""

from __future__ import annotations

import signal

from ..ir import abi
from ..ir.abi import CpuStep, Link, Pool, Program
from .atomics import atomic, atomic_update
from .llvm import LlvmBuilder, llvm_type
from .memory import Array
from .signals import nanoseconds
from .steps import Cursor
from .values import Int, Val

_OPEN = 1  # the gate's lowest bit; the rest counts the workers inside
_SPINS_BEFORE_SLEEP = 8192
_SPINS_BEFORE_YIELD = 2048
_SPINS_BETWEEN_YIELDS = 128
_STALL_NANOSECONDS = 1_000_000
_STALLS_AVOIDED = 30  # after a stall OpenMP is left alone for so many times as long, which bounds the share lost to it
_LONGEST_AVOIDANCE = 2_000_000_000


class _PoolCode:
    """Operations on the pool's state, all of them atomic."""

    def __init__(self, b: LlvmBuilder, address: Val) -> None:
        self.b, self.address = b, address

    def at(self, word: Int) -> Val:
        return self.address + word * 8

    def get(self, word: Int) -> Val:
        return atomic(self.b, "%out = load atomic i64, ptr %at seq_cst, align 8", self.at(word))

    def set(self, word: Int, value: Int) -> None:
        atomic(self.b, "store atomic i64 %1, ptr %at release, align 8\n%out = add i64 %1, 0", self.at(word), value)

    def update(self, op: str, word: Int, value: Int) -> Val:
        """Returns the old value."""
        return atomic_update(self.b, op, self.at(word), value)

    def pause(self) -> None:
        instruction = "pause" if self.b.isa.is_x86 else "yield"
        self.b.inline("pause", f'call void asm sideeffect "{instruction}", ""()', [])

    def work(self, worker: Int) -> None:
        """Run this thread's own tasks, then any that the others have not begun."""
        b = self.b
        job = [self.get(word) for word in (Pool.FUNCTION, Pool.POINTERS, Pool.WORDS)]
        tasks, grain, threads = (self.get(word) for word in (Pool.TASKS, Pool.GRAIN, Pool.THREADS))
        with b.loop(0, b.select(threads > worker, threads, 0)) as turn:
            owner = (turn + worker) % threads
            cursor, end = owner * abi.LINE_WORDS + Pool.CURSORS, tasks * (owner + 1) // threads
            begin = b.variable(end)

            def claim() -> Val:
                begin.set(self.get(cursor))
                with b.when(begin.get() < end):
                    begin.set(self.update("add", cursor, grain))
                return begin.get() < end

            with b.while_(claim):
                _call_kernel(b, *job, begin.get(), b.minimum(begin.get() + grain, end), worker)

    def share(self, job: dict[int, Val]) -> None:
        """Run a step with the workers' help. The caller holds the pool."""
        b, threads = self.b, job[Pool.THREADS]
        for word, value in job.items():
            self.set(word, value)
        with b.loop(0, threads) as owner:
            self.set(owner * abi.LINE_WORDS + Pool.CURSORS, job[Pool.TASKS] * owner // threads)
        on_openmp = b.variable(self.get(Pool.OPENMP_PARALLEL) > 0)
        with b.when(on_openmp.get()):
            on_openmp.set(nanoseconds(b) >= self.get(Pool.OPENMP_AVOIDED_UNTIL))
        with b.when(on_openmp.get()):
            self._share_with_openmp()
        with b.when(~on_openmp.get()):
            self._share_with_own_workers(threads)

    def _share_with_openmp(self) -> None:
        """OpenMP waits for every thread, which takes long on a busy machine. Then our own workers serve for a while."""
        b, start = self.b, nanoseconds(self.b)
        # Always the whole team: OpenMP ends the threads that a smaller one leaves out.
        _call_kernel(b, self.get(Pool.OPENMP_PARALLEL), b.address_of("assist"), self.address, 0, 0, 0)
        end = nanoseconds(b)
        lost = end - start - self.get(Pool.OPENMP_WORKED) * 2
        with b.when(lost > _STALL_NANOSECONDS):
            self.set(Pool.OPENMP_AVOIDED_UNTIL, end + b.minimum(lost * _STALLS_AVOIDED, _LONGEST_AVOIDANCE))

    def assist(self) -> None:
        """What each thread of an OpenMP team does."""
        b, text = self.b, "%f = inttoptr i64 %0 to ptr\n%out = call i32 %f()"
        worker = b.inline("number", text, [self.get(Pool.OPENMP_THREAD)], "int32", effect=True).to("int64")
        start = nanoseconds(b)
        self.work(worker)
        with b.when(worker.equals(0)):
            self.set(Pool.OPENMP_WORKED, nanoseconds(b) - start)

    def _share_with_own_workers(self, threads: Val) -> None:
        b = self.b
        self._start_workers(threads - 1)
        self.update("or", Pool.GATE, _OPEN)
        self.update("add", Pool.EPOCH, 1)
        with b.when(self.get(Pool.ASLEEP) > 0):
            b.call("pthread_mutex_lock", "int32", self.at(Pool.MUTEX))
            self.set(Pool.ASLEEP, 0)
            b.call("pthread_mutex_unlock", "int32", self.at(Pool.MUTEX))
            b.call("pthread_cond_broadcast", "int32", self.at(Pool.CONDITION))
        self.work(0)
        self.update("and", Pool.GATE, ~_OPEN)
        spins = b.variable(b.const(0, "int64"))
        with b.while_(lambda: self.get(Pool.GATE) > 0):
            self.pause()
            spins.set(spins.get() + 1)
            with b.when(spins.get() > _SPINS_BEFORE_YIELD):
                b.call("sched_yield", "int32")

    def _start_workers(self, wanted: Val) -> None:
        b, started = self.b, self.get(Pool.STARTED)
        with b.when(started < wanted):
            with b.when(started.equals(0)):
                b.call("pthread_mutex_init", "int32", self.at(Pool.MUTEX), 0)
                b.call("pthread_cond_init", "int32", self.at(Pool.CONDITION), 0)
            with b.loop(started, wanted):  # a thread that fails to start only leaves its tasks to the others
                b.call("pthread_create", "int32", self.at(Pool.HANDLE), 0, b.address_of("serve"), self.address)
            self.set(Pool.STARTED, wanted)

    def serve(self) -> None:
        """A worker's life."""
        b = self.b
        signals = b.local_array(32, "int64")
        everything = b.inline("address", "%out = ptrtoint ptr %0 to i64", [signals.pointer(0)], "int64")
        b.call("sigfillset", "int32", everything)
        b.call("pthread_sigmask", "int32", b.const(signal.SIG_BLOCK, "int32"), everything, 0)  # signals are Python's
        worker, seen = self.update("add", Pool.NAMED, 1) + 1, b.variable(b.const(-1, "int64"))
        with b.while_(lambda: b.const(True, "bool")):
            self._await_job(seen.get())
            seen.set(self.get(Pool.EPOCH))
            with b.when((self.update("add", Pool.GATE, 2) & _OPEN) > 0):
                self.work(worker)
            self.update("sub", Pool.GATE, 2)

    def _await_job(self, seen: Val) -> None:
        b, spins = self.b, self.b.variable(self.b.const(0, "int64"))

        def idle() -> Val:
            return self.get(Pool.EPOCH).equals(seen)

        with b.while_(lambda: idle() & (spins.get() < _SPINS_BEFORE_SLEEP)):
            self.pause()
            # A worker is often woken on the caller's own core, and would spin there while the caller waits to return.
            with b.when((spins.get() % _SPINS_BETWEEN_YIELDS).equals(0)):
                b.call("sched_yield", "int32")
            spins.set(spins.get() + 1)
        with b.while_(idle):
            b.call("pthread_mutex_lock", "int32", self.at(Pool.MUTEX))
            self.update("xchg", Pool.ASLEEP, 1)
            with b.when(idle()):
                b.call("pthread_cond_wait", "int32", self.at(Pool.CONDITION), self.at(Pool.MUTEX))
            b.call("pthread_mutex_unlock", "int32", self.at(Pool.MUTEX))


def _call_kernel(b: LlvmBuilder, *operands: Int) -> None:
    text = "%f = inttoptr i64 %0 to ptr\n%out = call i32 %f(i64 %1, i64 %2, i64 %3, i64 %4, i64 %5)"
    b.inline("call_kernel", text, [b.spread(operand, 1, "int64") for operand in operands], "int32", effect=True)


def _volatile(b: LlvmBuilder, address: Val, dtype: str) -> Val:
    text = f"%at = inttoptr i64 %0 to ptr\n%out = load volatile {llvm_type(dtype)}, ptr %at"
    return b.inline("volatile", text, [address], dtype, effect=True)


def _move(b: LlvmBuilder, pointers: Array, words: Array, *_: Val) -> None:
    cell, other = (b.array(pointers.load(at), "int64") for at in range(2))
    old, is_swap = cell.load(0), words.load(0) > 0
    with b.when(is_swap):
        cell.store(0, other.load(0))
        other.store(0, old)
    with b.when(~is_swap):
        cell.store(0, pointers.load(1))


def _launch(b: LlvmBuilder, args: Array, result: Array) -> None:
    address = args.load(1)
    program = b.array(address, "int64", "program")
    pool = _PoolCode(b, program.load(Program.POOL))
    pointers, faults = b.local_array(abi.MAX_POINTERS + 1, "int64"), b.local_array(2, "int64")
    pointers_at, faults_at = b.address(pointers, 0), b.address(faults, 0)
    faults.store(0, 0)
    cursor = Cursor(b, program, Program.FIRST_STEP)

    def pointer(place: Val) -> Val:
        argument, offset = program.load(place), program.load(place + 1)
        address = b.variable(args.load(b.maximum(argument, 1) * 2 + 1) + offset)
        with b.when(argument.equals(abi.THROUGH_CELL)):
            address.set(_volatile(b, address.get(), "int64"))
        return address.get()

    def interrupt(error: Val) -> None:
        faults.store(1, error)
        faults.store(0, abi.INTERRUPTED)

    def run(step: Val) -> Val:
        count = program.load(step + CpuStep.POINTER_COUNT)
        with b.loop(0, count) as i:
            pointers.store(i, pointer(step + i * 2 + CpuStep.POINTERS))
        pointers.store(count, faults_at)
        words = step + count * 2 + CpuStep.POINTERS
        job = {
            Pool.FUNCTION: program.load(step + CpuStep.FUNCTION),
            Pool.POINTERS: pointers_at,
            Pool.WORDS: address + words * 8,
            Pool.TASKS: program.load(step + CpuStep.TASKS),
            Pool.GRAIN: program.load(step + CpuStep.GRAIN),
            Pool.THREADS: program.load(step + CpuStep.THREADS),
        }
        alone = b.variable(job[Pool.THREADS] <= 1)
        with b.when(~alone.get()):
            alone.set(pool.update("xchg", Pool.HELD, 1) > 0)  # another Python thread has the pool
        with b.when(alone.get()):
            _call_kernel(b, job[Pool.FUNCTION], pointers_at, job[Pool.WORDS], 0, job[Pool.TASKS], 0)
        with b.when(~alone.get()):
            pool.share(job)
            pool.set(Pool.HELD, 0)
        return words + program.load(step + CpuStep.WORD_COUNT)

    with b.while_(lambda: (cursor.number.get() < program.load(Program.STEPS)) & faults.load(0).equals(0)):
        cursor.advance(run, lambda at: _volatile(b, pointer(at), "uint8"), interrupt)
    with b.when(faults.load(0) > 0):
        program.store(Program.FAULT_VALUE, faults.load(1))
        code = (cursor.number.get() - 1) * abi.CHECKS_PER_STEP + faults.load(0)
        result.store(1, b.select(faults.load(0).equals(abi.INTERRUPTED), faults.load(1) + abi.EXCEPTION, code))


def _run_chain(b: LlvmBuilder, pointers: Array, address: Val, begin: Val, end: Val, worker: Val) -> None:
    """A kernel whose task is one slice of several other kernels, whose pointers it gets end to end."""
    words, own = b.array(address, "int64", "words"), b.local_array(abi.MAX_POINTERS + 1, "int64")
    own_at = b.inline("address", "%out = ptrtoint ptr %0 to i64", [own.pointer(0)], "int64")
    with b.loop(begin, end, name="slice") as number:
        position, taken = b.variable(b.const(1, "int64")), b.variable(b.const(0, "int64"))
        with b.loop(0, words.load(0), name="link"):
            link = position.get()
            count, tasks = words.load(link + Link.POINTER_COUNT), words.load(link + Link.TASKS_PER_SLICE)
            with b.loop(0, count) as i:
                own.store(i, pointers.load(taken.get() + i) + (worker - number) * words.load(link + i + Link.SHIFTS))
            first_word, first_task = link + count + Link.SHIFTS, number * tasks
            function = words.load(link + Link.FUNCTION)
            _call_kernel(b, function, own_at, address + first_word * 8, first_task, first_task + tasks, worker)
            position.set(first_word + words.load(link + Link.WORD_COUNT))
            taken.set(taken.get() + count)


def write_launcher(b: LlvmBuilder) -> None:
    """Define `launch(program, *addresses)`. It returns 0, or the code of a failed range check."""
    with b.function("serve", pool="int64") as (address,):
        _PoolCode(b, address).serve()
    with b.function("assist", pool="int64") as (address,):
        _PoolCode(b, address).assist()
    with b.function("chain", pointers="int64*", words="int64", begin="int64", end="int64", worker="int64") as given:
        _run_chain(b, *given)
    with b.function("move", pointers="int64*", words="int64*", begin="int64", end="int64", worker="int64") as given:
        _move(b, *given)
    for name in ("chain", "move"):
        with b.exported(f"{name}_address") as (_, result):
            result.store(1, b.address_of(name))
    with b.exported("launch") as (args, result):
        _launch(b, args, result)
