"""The layout, in 64-bit words, of what the Python runtime shares with the native launchers."""

from __future__ import annotations

MAX_POINTERS = 128  # a kernel's buffers and its scratch space
MAX_THREADS = 256
MAX_GPU_WORDS = 4095  # CUDA's limit on a kernel's parameters
CHECKS_PER_STEP = 1 << 16  # a fault's code is step * CHECKS_PER_STEP + check + 1
INTERRUPTED = CHECKS_PER_STEP - 1  # as a check's number plus one: a signal's handler has raised
EXCEPTION = 1 << 62  # a launch then returns this plus the address of the exception
ASSUMPTION = "an assumption"  # in the place of an op's name, for a check that is not of an index
THROUGH_CELL = 0  # as a pointer's argument: its offset is that of a cell in the workspace, which holds the address
LINE_WORDS = 16  # two cache lines, since processors fetch them in pairs


class Program:
    """A plan: this header, then its steps."""

    POOL, STEPS, FAULT_VALUE, FIRST_STEP = range(4)


class CpuStep:
    """This header, a pair (launch argument, byte offset) for each pointer, then the words."""

    FUNCTION, TASKS, GRAIN, THREADS, POINTER_COUNT, WORD_COUNT, POINTERS = range(7)


class Jump:
    """A step with 0 for its function, on either device. It goes on elsewhere if the Bool at its pointer is `WHEN`."""

    FUNCTION, WHEN, STEPS_AHEAD, WORDS_AHEAD, ARGUMENT, OFFSET, SIZE = range(7)


class Link:
    """The words of a chain are the number of its kernels, then for each: this header, the shifts, the kernel's words.

    A pointer's shift is the bytes in one slice if each thread has room for only one, and otherwise zero.
    """

    FUNCTION, TASKS_PER_SLICE, POINTER_COUNT, WORD_COUNT, SHIFTS = range(5)


class Pool:
    """The thread pool. All zeros is a pool without workers."""

    EPOCH, GATE, FUNCTION, POINTERS, WORDS, TASKS, GRAIN, THREADS = range(8)
    HELD, ASLEEP, STARTED, NAMED, HANDLE = range(LINE_WORDS, LINE_WORDS + 5)
    # The addresses of GOMP_parallel and omp_get_thread_num, for a pool whose workers are those of the host's OpenMP.
    OPENMP_PARALLEL, OPENMP_THREAD = range(LINE_WORDS + 5, LINE_WORDS + 7)
    OPENMP_WORKED, OPENMP_AVOIDED_UNTIL = range(LINE_WORDS + 7, LINE_WORDS + 9)  # in nanoseconds
    MUTEX, CONDITION, CURSORS = 2 * LINE_WORDS, 3 * LINE_WORDS, 4 * LINE_WORDS
    SIZE = CURSORS + MAX_THREADS * LINE_WORDS


class GpuState:
    """What the CUDA launcher knows of one device, the addresses of the driver's functions included.

    All work that has been queued is behind EVENT, or if LAST_STREAM is 0, on that stream. HELD guards the two.
    """

    CONTEXT, ORDINAL, LAST_STREAM, EVENT, HELD = range(5)
    PUSH_CONTEXT, POP_CONTEXT, LAUNCH, DOWNLOAD, AWAIT_STREAM, RECORD, FOLLOW, SET_NODE, LAUNCH_GRAPH = range(5, 14)
    SIZE = 14


LEGACY_STREAM, PER_THREAD_STREAM = 1, 2  # CUDA's handles; 0 also means the former


class GpuProgram:
    """Launches on a GPU: this header, then the steps."""

    STATE, LENGTH, FIRST_STEP = range(3)


class GpuStep:
    """This header, a pair for each pointer as in `CpuStep`, the words, the bytes behind each pointer, and the address
    that each has in the step's NODE.

    The first word is the address of the fault words, and their size comes last. A run of steps may have a CUDA graph,
    which its first step names as GRAPH and guards with HELD. Its last step ENDS_RUN.
    """

    FUNCTION, BLOCKS, THREADS, IS_CHECKED, POINTER_COUNT, WORD_COUNT, GRAPH, HELD, NODE, ENDS_RUN, POINTERS = range(11)


class GpuNode:
    """CUDA_KERNEL_NODE_PARAMS_v2, in words. Two of its ints share each of those from GRID on."""

    FUNCTION, GRID, PARAMETERS, SIZE = 0, 1, 5, 9
