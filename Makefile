PYTHON ?= python3
BIN := .venv/bin
ENVS ?= build
NATIVE := $(wildcard csrc/*.* csrc/*/*) setup.py

.PHONY: bench build-macos clean demo lint sanitize test test-arm test-clang test-newest \
	test-oldest wheel

demo: .venv/installed
	$(BIN)/fastal demo

# Each file stays in one process, so that its fixtures are built once.
test: .venv/dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --benchmark-disable $(ARGS)

# Tests an installed copy, in a new environment, with each ">=" of pyproject.toml read as "==".
test-oldest: PIP_FLAGS = --constraint $(ENVS)/$@/minimums.txt
# The same with the newest libraries, pre-releases too. Give the newest interpreter as PYTHON.
test-newest: PIP_FLAGS = --pre
test-oldest test-newest:
	rm -rf build/lib.*
	$(PYTHON) -m venv --clear $(ENVS)/$@
	grep -oE '"[A-Za-z][^" ]*>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' \
		> $(ENVS)/$@/minimums.txt
	$(ENVS)/$@/bin/pip install --quiet $(PIP_FLAGS) ".[dev]"
	PYTHONPATH= PYTHONSAFEPATH=1 $(ENVS)/$@/bin/pytest $(ARGS)

# Installs a copy that Clang built, and runs the selector's tests on it. pip would reuse whatever
# another compiler left in build/lib.*, so that goes, before and after.
test-clang:
	rm -rf build/lib.*
	$(PYTHON) -m venv --clear $(ENVS)/$@
	CC=clang $(ENVS)/$@/bin/pip install --quiet . hypothesis pytest
	rm -rf build/lib.*
	PYTHONPATH= PYTHONSAFEPATH=1 $(ENVS)/$@/bin/pytest tests/selector $(ARGS)

# Compiles and links the extensions for macOS on Arm, with Zig's Clang and this Python's headers.
MACOS = $(abspath $(ENVS))/macos
MACOS_CC = $(MACOS)/bin/python -m ziglang cc -target aarch64-macos
build-macos:
	$(PYTHON) -m venv --clear $(MACOS)
	$(MACOS)/bin/pip install --quiet Cython scipy "setuptools>=77.0.3" ziglang
	CC="$(MACOS_CC)" LDSHARED="$(MACOS_CC) -shared -undefined dynamic_lookup" \
		SETUPTOOLS_EXT_SUFFIX=.so $(MACOS)/bin/python setup.py --quiet build_ext \
		--build-lib $(MACOS)/extensions --build-temp $(MACOS)/objects

# Cross-compiles for 64-bit Arm, and runs the selector's exactness tests under emulation. Needs
# micromamba, for an Arm Python, and Debian's gcc-aarch64-linux-gnu and qemu-user.
ARM = $(abspath $(ENVS))/arm
ARM_PYTHON = PYTHONPATH=$(ARM)/fastal:$(ARM)/packages qemu-aarch64 -L /usr/aarch64-linux-gnu \
	$(ARM)/python/bin/python
test-arm: $(ARM)/packages
	CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
		$(ARM_PYTHON) setup.py --quiet build --build-lib $(ARM)/fastal --build-temp $(ARM)/objects
	$(ARM_PYTHON) -P -m pytest tests/selector/test_screen.py tests/selector/test_select.py \
		-k "neon or portable" $(ARGS)

$(ARM)/packages:
	CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --no-pyc --prefix $(ARM)/python \
		--platform linux-aarch64 --channel conda-forge python=3.11
	$(PYTHON) -m pip install --quiet --target $@ --python-version 3.11 --only-binary :all: \
		--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
		Cython hypothesis lazy-loader numpy pytest scipy setuptools threadpoolctl

bench: .venv/dev
	$(BIN)/pytest benchmarks --benchmark-columns=min,median,rounds --benchmark-sort=name $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint csrc/*.pyx csrc/*/*.p*
	$(BIN)/mypy

# Builds the wheel from the sdist, and runs the demo from it outside the checkout.
wheel: .venv/dev
	rm -rf dist build/wheel-venv
	$(BIN)/python -m build --outdir dist . > build/wheel.log
	$(PYTHON) -m venv build/wheel-venv
	build/wheel-venv/bin/pip install --quiet dist/*.whl
	cd / && $(CURDIR)/build/wheel-venv/bin/fastal demo

# Runs the tests on a copy built with bounds checks, AddressSanitizer and UBSan. Needs GCC.
sanitize: .venv/dev
	FASTAL_CHECKED=1 $(BIN)/python setup.py --quiet build --force \
		--build-lib build/sanitized --build-temp build/sanitized-objects
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$(CURDIR)/build/sanitized \
		$(BIN)/pytest --capture=sys -m "not resources" $(ARGS)

clean:
	rm -rf .venv build dist *.egg-info fastal/_native/*.so

.venv/installed: pyproject.toml $(NATIVE)
	test -d .venv || $(PYTHON) -m venv .venv
	mkdir -p build
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml $(NATIVE)
	test -d .venv || $(PYTHON) -m venv .venv
	mkdir -p build
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
