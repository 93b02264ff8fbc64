PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick check

run: .venv/.run
	$(BIN)/python app.py $(ARGS)

# A file stays in one process, with its fixtures. A third process uses the time in which journeys wait.
test: .venv/.dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

quick: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m 'not slow' $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run
