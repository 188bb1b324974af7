PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PRODUCT := .venv/.product
INSTALLED := .venv/.installed
WORKLOAD := examples/manifests/cuda-simple.yaml
# These tests often wait, so it takes more than two workers to keep two cores busy.
LONG_RUN := $(BIN)/pytest -q -n 3 --dist loadgroup -p tests.forking.plugin

.PHONY: setup demo docs lint quick-tests usual-tests check test test-full bench

## Installs .venv, and every program that rehearsals and tests run.
setup: $(INSTALLED)
	@$(BIN)/python -m gpustack.sandbox.programs
	@$(BIN)/python -m tests.sandbox.programs.for_tests

$(PRODUCT): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

$(INSTALLED): $(PRODUCT)
	$(PIP) --editable '.[dev]'
	@touch $@

## The rehearsal fetches the programs that it needs, and may have to build Pulumi.
demo: $(PRODUCT)
	$(BIN)/gpustack plan gke-timesharing
	$(BIN)/gpustack rehearse gke-timesharing \
		--apply tenant-a=$(WORKLOAD) --apply tenant-b=$(WORKLOAD)

## Rewrites what is generated from the models: the schema, the reference and the finding codes.
docs: $(INSTALLED)
	$(BIN)/python scripts/reference.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

quick-tests: $(INSTALLED)
	$(BIN)/pytest -q -n auto -m 'not (slow or engine or full)'

usual-tests: $(INSTALLED)
	$(LONG_RUN) -p tests.sharing.plugin -m 'not full'

## Linters, types and the quick tests, side by side.
check: $(INSTALLED)
	@$(MAKE) --no-print-directory --jobs=2 lint quick-tests

## Also the slow tests, and those on the real engine and Kubernetes.
test: setup
	@$(MAKE) --no-print-directory --jobs=2 lint usual-tests

## Also the long sweeps, the longest first. They gain nothing from shared API servers.
test-full: test
	$(LONG_RUN) --no-loadscope-reorder -m full

## Speed and memory, as ratios. ONLY=plan, read, usage, rehearse or deploy runs one group.
bench: setup
	$(BIN)/python -m benchmarks $(ONLY)
