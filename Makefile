PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
NEWEST_PYTHON ?= python3.14
VENV ?= .venv
BIN = $(VENV)/bin
# The tests keep their kernels apart from the user's, and find them again on the next run.
export TVMOPS_CACHE_DIR ?= $(CURDIR)/.kernel-cache

.PHONY: demo test test-all fuzz test-gpu test-aarch64 test-versions lint

$(VENV)/.installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

test: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto $(PYTEST_ARGS)

test-all: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto -m "" $(PYTEST_ARGS)
	TVMOPS_CACHE_ONLY=1 $(BIN)/python -m pytest -q -n auto -m "not slow and not compiles" $(PYTEST_ARGS)

fuzz: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto -m slow tests/fuzz tests/runtime tests/test_known_faults.py tests/test_limits.py $(PYTEST_ARGS)

# Needs an NVIDIA card. The benchmark's peers are several gigabytes, so they come after the tests.
test-gpu: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[cuda]"
	TVMOPS_TEST_ON_CARD=1 $(BIN)/python -m pytest -q -n 4 -m "" tests/cuda $(PYTEST_ARGS)
	$(BIN)/pip install --quiet --editable ".[bench]" "jax[cuda13]"
	TVMOPS_CUDASIM=0 $(BIN)/python tools/bench_gpu.py

test-aarch64:
	PYTHON=$(PYTHON) tools/test-aarch64 $(PYTEST_ARGS)

# The oldest Python with each dependency at its lower bound, and the newest with the latest.
# Each fetches a torch of several gigabytes.
test-versions:
	tools/test-versions $(OLDEST_PYTHON) --oldest $(PYTEST_ARGS)
	tools/test-versions $(NEWEST_PYTHON) --newest $(PYTEST_ARGS)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
