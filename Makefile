# Needs only Python 3.11 or later. Choose one with `make demo PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# Tests and benchmarks start `thali` by name.
export PATH := $(if $(filter /%,$(BIN)),,$(CURDIR)/)$(BIN):$(PATH)

.PHONY: help setup demo test test-slow lint docs benchmark constraints

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

setup: $(INSTALLED) ## install Thali and its development tools in .venv

demo: $(INSTALLED) ## sweep the transformed IBP over the bars study, and write a report
	$(BIN)/thali run experiment=bars

test: $(INSTALLED) ## the fast tests
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile

# The cluster tests need prompt cores and often wait, so the others take only the time that they leave.
test-slow: $(INSTALLED) ## the long statistical, packaging and cluster tests
	nice -n 19 $(BIN)/pytest -m "slow and not isolated" --numprocesses 2 --dist worksteal & others=$$!; \
		trap 'kill $$others' INT TERM; \
		$(BIN)/pytest -m "slow and isolated"; cluster=$$?; wait $$others && exit $$cluster

lint: $(INSTALLED) ## style, types and the import rule
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports --no-cache

docs: $(INSTALLED) ## rewrite the parts of docs/reference that come from the source
	$(BIN)/python -m docs.generator

benchmark: $(INSTALLED) ## measure speed and memory
	$(BIN)/python -m benchmarks

constraints: ## pin today's versions in constraints.txt (needs uv)
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

# Without compiled bytecode, each Ray worker takes several times as long to start.
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Thali needs Python 3.11 or later: try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --compile --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q api analysis conf core model pipeline
	touch $@
