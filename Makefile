PYTHON ?= python3
BIN := .venv/bin

export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: demo test lint ui install

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary --constraint constraints.txt --editable '.[test,lint]'
	touch $@

# The demo and the UI share one Dagster instance, so that the UI shows the demo's runs.
demo ui: export DAGSTER_HOME ?= $(CURDIR)/data/dagster

data/dagster/dagster.yaml: dagster.yaml
	mkdir -p $(@D)
	cp $< $@

demo: install data/dagster/dagster.yaml
	$(BIN)/wildlife demo

ui: install data/dagster/dagster.yaml
	$(BIN)/dagster dev

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
