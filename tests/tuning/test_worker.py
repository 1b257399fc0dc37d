import os
import signal
import threading

import pytest

from tvmops.tuning.worker import CallFailed, Worker


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.close()


@pytest.mark.parametrize(
    ("trouble", "timeout", "message"),
    [
        (lambda: signal.raise_signal(signal.SIGKILL), 60, "status -9"),
        (lambda: threading.Event().wait(), 0.1, "did not finish"),
        (lambda: 1 / 0, 60, "ZeroDivisionError"),
    ],
)
def test_trouble_costs_one_call(worker, trouble, timeout, message):
    first = worker.call(os.getpid, 60)
    assert first == worker.call(lambda: os.getpid(), 60) != os.getpid()
    with pytest.raises(CallFailed, match=message):
        worker.call(trouble, timeout)
    assert worker.call(os.getpid, 60) != first


def test_a_worker_that_cannot_start_says_why():
    with pytest.raises(RuntimeError, match=r"could not start.*ZeroDivisionError"):
        Worker(lambda: 1 / 0).start()
