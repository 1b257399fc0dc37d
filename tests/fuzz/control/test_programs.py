"""Random loops and branches under `jit`, against NumPy. `FUZZ_SEED` moves the long run on to other programs."""

import os
import runpy

import numpy as np
import pytest

from tests.frontend.control.checks import check
from tests.fuzz.control.programs import SIZE, source
from tvmops.frontend.control import aliases
from tvmops.frontend.tracing import positions

pytestmark = pytest.mark.filterwarnings("ignore:.*(runs in NumPy|keeps being traced)")


def run(seed, folder):
    (path := folder / f"program_{seed}.py").write_text(source(seed))
    generator = np.random.default_rng(seed)
    arrays = lambda: [generator.integers(-2, 5, shape).astype(float) for shape in (SIZE, SIZE, (SIZE, SIZE))]  # noqa: E731
    try:
        check(runpy.run_path(str(path))["f"], *[(*arrays(), count) for count in (10, 0, 3)])
    except AssertionError as error:
        raise AssertionError(f"seed {seed}:\n{source(seed)}") from error


@pytest.mark.parametrize("seed", range(10))
def test_seeded_run(seed, tmp_path):
    run(seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(20))
def test_long_run(batch, tmp_path):
    first = int(os.environ.get("FUZZ_SEED", "100")) + batch * 50
    for seed in range(first, first + 50):
        run(seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "bug", [(aliases, "link", lambda tensors: None), (positions, "_from_the_start", lambda index, size: index)]
)
def test_it_finds_a_planted_bug(bug, monkeypatch, tmp_path):
    monkeypatch.setattr(*bug)
    with pytest.raises(AssertionError):
        for seed in range(300):
            run(seed, tmp_path)
