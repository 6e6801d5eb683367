# Every target first sets up .venv. All it takes is Python 3.11 or later: make PYTHON=python3.12 demo
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-classic test-slow test-cuda lint protos clean

demo: $(VENV)/has-graphjit
	$(BIN)/python -m graphjit examples/train_spirals.py

# Two processes and no more, since many tests start threads and processes of their own.
test: $(VENV)/has-test
	$(BIN)/python -m pytest -n 2

# The other end of the range of NumPy, in an environment of its own. These are the tests in which NumPy does the
# arithmetic (the interpreter and constant folding), those of the old libraries, and a sample of compiled steps.
CLASSIC_TESTS = tests/conformance tests/compiler/test_algebra.py tests/graph tests/runtime/test_session.py \
	$(wildcard tests/scripts/test_old_*.py) tests/scripts/test_environment.py
test-classic: $(VENV)-classic/has-classic
	$(VENV)-classic/bin/python -m pytest -n 2 $(CLASSIC_TESTS) -k 'not test_compiled or core.'

test-slow: $(VENV)/has-test
	$(BIN)/python -m pytest -m slow

# With the cuda extra (450 MB), kernels are also compiled, and run on the GPU if there is one.
test-cuda: $(VENV)/has-test $(VENV)/has-cuda
	$(BIN)/python -m pytest tests/cuda

# mypy and import-linter find a module by its folder, so they read a copy with kernels/ and bench/ inside graphjit/.
lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	rm -rf build/lint && mkdir -p build/lint
	cp -Rp graphjit pyproject.toml build/lint && cp -Rp kernels bench build/lint/graphjit
	cd build/lint && $(abspath $(BIN))/mypy --cache-dir ../../.mypy_cache
	cd build/lint && $(abspath $(BIN))/lint-imports --no-cache

# Compiles graphjit/formats/schema/*.proto into the descriptor set and the type stub, which are committed.
protos: $(VENV)/has-protos
	$(BIN)/python -m graphjit.formats.schema.generate

clean:
	rm -rf $(VENV) $(VENV)-classic build dist graphjit.egg-info

# Each has-* file records a finished step, so that an interrupted set-up is taken up again.
$(VENV)/has-pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("graphjit needs Python 3.11 or later; name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/has-graphjit: pyproject.toml $(VENV)/has-pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/has-test $(VENV)/has-lint $(VENV)/has-cuda $(VENV)/has-protos: $(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

$(VENV)-classic/has-classic: pyproject.toml
	$(PYTHON) -m venv $(VENV)-classic
	$(VENV)-classic/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[classic]" \
		pytest pytest-xdist mpmath pyyaml
	@touch $@
