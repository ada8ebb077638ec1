PYTHON ?= python3
BIN := .venv/bin
PINNED := --quiet --constraint constraints.txt
INSTALL := $(BIN)/uv pip install --python .venv $(PINNED) --editable

export DAGSTER_DISABLE_TELEMETRY := 1
# Without stored bytecode, every command would compile Dagster anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint ui install
# The targets install into one environment.
.NOTPARALLEL:

install: .venv/.test .venv/.lint

# uv installs in seconds what takes pip minutes.
.venv/.product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PINNED) uv
	$(INSTALL) .
	touch $@

.venv/.test: .venv/.product
	$(INSTALL) '.[celery,test]'
	touch $@

.venv/.lint: .venv/.product
	$(INSTALL) '.[lint]'
	touch $@

demo: .venv/.product
	$(BIN)/wildlife demo

ui: .venv/.product
	$(BIN)/dagster dev

# More processes than two cores, since some tests mostly wait for a daemon or a worker.
test: .venv/.test
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(PYTEST_OPTIONS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
