# Every target sets up .venv first, so Python 3.11 or later and make are all that is needed.
PYTHON ?= python3
BIN := .venv/bin
PARTS ?=
QUICK := tests/kernels tests/tree tests/tables tests/test_imports.py -m "not slow"

.PHONY: demo test test-quick lint stubs bench bench-features faults gpu

demo: .venv/base-installed
	$(BIN)/python examples/demo.py

test: .venv/dev-installed
	$(BIN)/pytest -q

# The kernels, trees and tables in this process: no server, browser, GPU or Dask.
test-quick: .venv/dev-installed
	$(BIN)/pytest -q $(QUICK)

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

bench-features: .venv/bench-installed
	$(BIN)/python -m benchmarks.service
	$(BIN)/python -m benchmarks.trees
	$(BIN)/python -m benchmarks.pictures
	$(BIN)/python -m benchmarks.reading csv
	$(BIN)/python -m benchmarks.reading start-up
	$(BIN)/python -m benchmarks.distributed

faults: .venv/dev-installed
	$(BIN)/python -m benchmarks.faults

# Uses the Python that has CuPy, and installs nothing.
gpu:
	$(PYTHON) -m benchmarks.gpu $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

EXTRAS_dev := [dev]
EXTRAS_bench := [dev,bench]
.venv/%-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(EXTRAS_$*)'
	touch $@
