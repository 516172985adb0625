PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install services test lint chaos soak bench

demo: install
	@exec $(BIN)/offbeat demo

install: .venv/installed

# A torch that the system's Python already has is used where it lies, since PyPI's is several GB.
.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv $$($(PYTHON) -c 'import torch' 2>/dev/null && echo --system-site-packages) .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m stream.warm
	touch $@

services: install
	@exec $(BIN)/offbeat services

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 3 --dist worksteal

chaos: install
	$(BIN)/pytest -m chaos --timeout 3000 --capture no

soak: install
	$(BIN)/python -m bench.soak

bench: install
	$(BIN)/python -m bench.speed
