PYTHON ?= python3
BIN := .venv/bin
PACKAGES := --quiet --constraint constraints.txt --editable '.[celery,test,lint]'

export DAGSTER_DISABLE_TELEMETRY := 1
# Without stored bytecode, every command would compile Dagster anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint ui install

install: .venv/.installed

# uv, where there is one, installs in seconds what takes pip minutes.
.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	if uv --version >/dev/null 2>&1; then uv pip install --python .venv $(PACKAGES); \
	else $(BIN)/python -m pip install --prefer-binary $(PACKAGES); fi
	touch $@

demo: install
	$(BIN)/wildlife demo

ui: install
	$(BIN)/dagster dev

# More processes than two cores, since some tests mostly wait for a daemon or a worker.
test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(PYTEST_OPTIONS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
