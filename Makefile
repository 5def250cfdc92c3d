PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
INSTALL := -m pip install --quiet -c constraints.txt

.PHONY: demo test test-slow test-gpu test-interop test-newest lint docs bench

demo: .venv/.installed  ## train a Schnapsen agent and measure it
	$(BIN)/cardzoo train configs/schnapsen.yaml

PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist worksteal

test: .venv/.installed-dev
	$(PYTEST) -m "not slow and not gpu"

test-slow: .venv/.installed-dev  ## killed runs, long browser tests, bounds checks, the kernel cache and compiling for a GPU
	$(PYTEST) -m slow

test-gpu: .venv/.installed-dev  ## needs a CUDA GPU, and a CUDA build of torch in .venv
	$(PYTEST) tests/gpu

# The libraries are large, and only the modules that get used are compiled: so let Python keep those.
INTEROP := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 .venv-interop/bin/python -m pytest tests/interop -rs

test-interop: .venv-interop/.installed  ## other RL libraries, the oldest dependencies, installs, several ranks
	$(INTEROP) -m "not newest" --numprocesses $(WORKERS) --dist worksteal

# Not in CI, since it can fail with no change of ours.
test-newest: .venv-interop/.installed  ## the newest dependencies
	$(INTEROP) -m newest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: .venv/.installed-dev  ## the manual as a site in build/site; a broken link is an error
	$(BIN)/mkdocs build --quiet

.venv/.installed: pyproject.toml constraints.txt
	@echo "Installing cardzoo into .venv"
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) -e .
	touch $@

# The VU course's engine is a peer for the tests. Only its bots need the old packages that it pins.
.venv/.installed-dev: .venv/.installed
	$(BIN)/python $(INSTALL) -e ".[dev]"
	$(BIN)/python $(INSTALL) --no-deps schnapsen
	touch $@

# RLlib pins an older gymnasium, and Tianshou needs an older filelock.
.venv-interop/.installed: pyproject.toml constraints.txt tests/interop/requirements.txt
	$(PYTHON) -m venv .venv-interop
	grep -v -e ^gymnasium= -e ^filelock= constraints.txt > .venv-interop/constraints.txt
	.venv-interop/bin/python -m pip install --quiet --no-compile -c .venv-interop/constraints.txt \
		-e . -r tests/interop/requirements.txt
	touch $@

bench: .venv-bench/.installed  ## measure speed beside the peers; run it on a quiet machine
	.venv-bench/bin/python -m benchmarks $(ROWS)

.venv-bench/.installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(INSTALL) -e . -r benchmarks/requirements.txt
	.venv-bench/bin/python $(INSTALL) --no-deps schnapsen
	touch $@
