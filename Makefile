# Needs only Python 3.11 or later and make.
PYTHON ?= python3
BIN := .venv/bin
# --inexact keeps uv itself, which the lock does not list.
SYNC := $(BIN)/uv sync --frozen --inexact --python $(BIN)/python

.PHONY: demo test lint setup

demo: $(BIN)/uv
	$(SYNC) --no-dev
	$(BIN)/litejit demo

test: setup
	$(BIN)/pytest -n 2

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(BIN)/uv
	$(SYNC)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
