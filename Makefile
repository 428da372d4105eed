PYTHON ?= python3
BIN := .venv/bin
APP := breastinsight/web/index.html
APP_SOURCES := $(shell find frontend -name node_modules -prune -o -type f \
	! -name openapi.json ! -name schema.ts -print)

.PHONY: run demo setup lint test test-full bench

run: setup
	@exec $(BIN)/python manage.py serve

demo: setup
	@exec $(BIN)/python manage.py demo $(if $(MANIFEST),"$(MANIFEST)")

setup: .venv/installed $(APP)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py spectacular --fail-on-warn --format openapi-json --file frontend/openapi.json
	cd frontend && npm run --silent schema && npm run --silent typecheck && npm run --silent lint

test: lint
	$(BIN)/pytest -m "not full"

test-full: lint
	$(BIN)/pytest

bench: setup
	@for script in tests/benchmarks/bench_*.py; do \
		echo; $(BIN)/python -m tests.benchmarks.$$(basename $$script .py) || exit; \
	done

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	cd frontend && npm ci
	@touch $@

$(APP): frontend/node_modules/.package-lock.json $(APP_SOURCES)
	cd frontend && npm run --silent build
