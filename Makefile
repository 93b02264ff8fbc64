PYTHON ?= python3
BIN := .venv/bin
# Static checks need core/ and dashboard/ inside the package, as a wheel has them.
LAID_OUT := build/check

.PHONY: run test check

run: .venv/.run
	$(BIN)/python app.py $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LAID_OUT) && mkdir -p $(LAID_OUT)
	cp -R app.py pyproject.toml regionlens $(LAID_OUT) && cp -R core dashboard $(LAID_OUT)/regionlens
	cd $(LAID_OUT) && $(abspath $(BIN))/mypy --cache-dir $(abspath .mypy_cache)
	cd $(LAID_OUT) && $(abspath $(BIN))/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run
