PYTHON ?= python3
BIN := .venv/bin

export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: demo test lint ui install

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary --constraint constraints.txt --editable '.[celery,test,lint]'
	touch $@

demo: install
	$(BIN)/wildlife demo

ui: install
	$(BIN)/dagster dev

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
