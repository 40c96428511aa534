PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint bench

# Geotags PHOTOS, or runs the demo without it. The shell expands the variable, so any folder name is safe.
run: $(VENV)/installed
	@if [ -n "$$PHOTOS" ]; then $(BIN)/placeprint geotag "$$PHOTOS"; else $(BIN)/placeprint demo; fi

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2

# mypy cannot follow setuptools' package-dir mapping, so a link gives engine/ its installed name.
lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p $(VENV)/typed && ln -sfn "$(CURDIR)/engine" $(VENV)/typed/placeprint
	MYPYPATH=$(VENV)/typed $(BIN)/mypy -p placeprint -p migrations -p benchmarks -m cli
	PYTHONPATH=$(VENV)/typed $(BIN)/python -c 'import importlinter.cli as c; c.lint_imports_command()' --no-cache --no-logo

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks.speed $(BENCH)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
