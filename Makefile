# Every target first sets up .venv. All it takes is Python 3.11 or later: make PYTHON=python3.12 demo
# Where there is no make, as on Windows: python make.py demo, and python make.py test
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
WINE_ROOT ?= build/wine
PLATFORM_TESTS ?= @tests/platforms/selection.txt
export VENV

.PHONY: demo test test-classic test-slow test-cuda test-install test-windows test-arm lint protos clean

demo test:
	@$(PYTHON) make.py $@

# The other end of the range of NumPy, in an environment of its own. These are the tests in which NumPy does the
# arithmetic (the interpreter and constant folding), those of the old libraries, and a sample of compiled steps.
CLASSIC_TESTS = tests/conformance tests/compiler/test_algebra.py tests/graph tests/runtime/test_session.py \
	$(wildcard tests/scripts/test_old_*.py) tests/scripts/test_environment.py
test-classic: $(VENV)-classic/has-classic
	$(VENV)-classic/bin/python -m pytest -n 2 $(CLASSIC_TESTS) -k 'not test_compiled or core.'

test-slow: install-test
	$(BIN)/python -m pytest -m slow

# With the cuda extra (750 MB), kernels are also compiled, and run on the GPU if there is one.
test-cuda: install-test install-cuda
	$(BIN)/python -m pytest tests/cuda

# Installs from a wheel, a git URL and a checkout, on the oldest and the newest Python. It takes micromamba.
test-install: install-test build/python-3.11 build/python-3.15
	GRAPHJIT_TEST_PYTHONS="$(CURDIR)/build/python-3.11/bin/python:$(CURDIR)/build/python-3.15/bin/python" \
		$(BIN)/python -m pytest -m slow tests/test_packaging.py

build/python-%:
	micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --channel conda-forge python=$*

# These two set up another system's Python under build/, and take half an hour or more. See docs/platforms.md.
test-windows:
	tests/platforms/wine.sh $(WINE_ROOT) make.py test $(PLATFORM_TESTS)

test-arm:
	sh tests/platforms/qemu.sh $(PLATFORM_TESTS) \
		tests/kernels/test_vmath.py tests/kernels/test_routines.py tests/compiler/test_products.py

# mypy and import-linter find a module by its folder, so they read a copy with kernels/ and bench/ inside graphjit/.
lint: install-lint
	$(BIN)/ruff check .
	rm -rf build/lint && mkdir -p build/lint
	cp -Rp graphjit pyproject.toml build/lint && cp -Rp kernels bench build/lint/graphjit
	cd build/lint && $(abspath $(BIN))/mypy --cache-dir ../../.mypy_cache
	cd build/lint && $(abspath $(BIN))/lint-imports --no-cache

# Compiles graphjit/formats/schema/*.proto into the descriptor set and the type stub, which are committed.
protos: install-protos
	$(BIN)/python -m graphjit.formats.schema.generate

clean:
	rm -rf $(VENV) $(VENV)-classic build dist graphjit.egg-info

install-%:
	@$(PYTHON) make.py install $*

$(VENV)-classic/has-classic: pyproject.toml
	$(PYTHON) -m venv $(VENV)-classic
	$(VENV)-classic/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[classic]" \
		pytest pytest-xdist mpmath pyyaml
	@touch $@
