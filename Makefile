PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/all
	$(BIN)/postcard demo --out out/demo

test: .venv/test
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/peers
	$(BIN)/python -m benchmarks $(ONLY)

# .venv/EXTRA records that this extra is installed.
.venv/%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
