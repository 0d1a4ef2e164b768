# Every target sets up .venv first, so Python 3.11 or later and make are all that is needed.
PYTHON ?= python3
BIN := .venv/bin
PARTS ?=
QUICK := tests/kernels tests/tree tests/tables tests/test_imports.py -m "not slow"

EMULATED := $(BIN)/python -m tests.gpu.emulator

.PHONY: demo test test-gpu test-gpu-sanitized test-quick test-arm64
.PHONY: lint stubs bench bench-large bench-features faults gpu

demo: .venv/base-installed
	$(BIN)/python examples/demo.py

test: .venv/dev-installed
	$(BIN)/pytest -q
	$(MAKE) test-gpu

# The real CuPy on an emulated GPU. It is kept out of .venv, where it would change what `auto` does.
ifeq ($(shell uname -sm),Linux x86_64)
test-gpu: .venv/dev-installed .tools/cupy/installed
	$(EMULATED) $(BIN)/pytest -q tests/gpu
	EMULATOR_CAPABILITY=75 $(EMULATED) $(BIN)/pytest -q tests/gpu/test_primitives.py
else
test-gpu:
	@echo "skipped: the emulated GPU needs x86-64 Linux"
endif

test-gpu-sanitized: .venv/dev-installed .tools/cupy/installed
	CXXFLAGS='-O1 -fsanitize=address' $(EMULATED) env ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
	  $(BIN)/pytest -qs tests/gpu -k 'test_primitives or test_work_cut_into_slices'

# The kernels, trees and tables in this process: no server, browser, GPU or Dask.
test-quick: .venv/dev-installed
	$(BIN)/pytest -q $(QUICK)

# The kernels on ARM64 under qemu, some 15 times slower. It needs x86-64 Debian, and no root.
ARM := .tools/arm64
TESTS ?= tests/kernels/test_simd.py tests/kernels/test_exactness.py
test-arm64: $(ARM)/installed
	PYTHONPATH=$(ARM)/site:client:kernels:proto:server OPENBLAS_NUM_THREADS=1 \
	  NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES= \
	  $(ARM)/qemu/usr/bin/qemu-aarch64-static -cpu neoverse-n1 -L $(ARM)/root \
	  $(ARM)/root/usr/bin/python3 -m pytest -q --noconftest -p tests.kernels.conftest $(TESTS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python proto/generate.py --check

stubs: .venv/dev-installed
	$(BIN)/python proto/generate.py

# DATA is a folder with the two real inputs that docs/performance.md describes.
bench: .venv/bench-installed
	$(BIN)/python -m benchmarks.clustering $(PARTS) $(if $(DATA),--data $(DATA))

# PARCHAIN is the program of that peer, without which its table is left out.
bench-large: .venv/bench-installed
	$(BIN)/python -m benchmarks.more_rows $(PARTS) $(if $(DATA),--data $(DATA)) \
	  $(if $(PARCHAIN),--parchain $(PARCHAIN))

bench-features: .venv/bench-installed
	$(BIN)/python -m benchmarks.kinds
	$(BIN)/python -m benchmarks.graphs
	$(BIN)/python -m benchmarks.service
	$(BIN)/python -m benchmarks.trees
	$(BIN)/python -m benchmarks.pictures
	$(BIN)/python -m benchmarks.reading csv
	$(BIN)/python -m benchmarks.reading start-up
	$(BIN)/python -m benchmarks.reading first-run
	$(BIN)/python -m benchmarks.distributed

faults: .venv/dev-installed
	$(BIN)/python -m benchmarks.faults

# Uses the Python that has CuPy, and installs nothing.
gpu:
	$(PYTHON) -m benchmarks.gpu $(PARTS)

.tools/cupy/installed: tests/gpu/emulator/requirements.txt | $(BIN)/python
	rm -rf $(@D)
	$(BIN)/python -m pip install --quiet --no-deps --target $(@D) --requirement $<
	touch $@

$(ARM)/installed: tests/arm64/install.sh deploy/pins/cpu.txt | $(BIN)/python
	rm -rf $(@D)
	$< $(@D) $(BIN)/python
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

EXTRAS_dev := [dev]
EXTRAS_bench := [dev,bench]
.venv/%-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(EXTRAS_$*)'
	touch $@
