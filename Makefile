PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint samples screenshots benchmark recipes

demo: .venv/installed
	$(BIN)/prompt-diff samples/mixed.jsonl

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict inspector

samples: .venv/installed
	$(BIN)/python -m samples.generate

screenshots: .venv/installed
	$(BIN)/python -m docs.screenshots

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed

recipes: .venv/installed-recipes
	$(BIN)/python -m recipe_apps.check

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-recipes: pyproject.toml $(wildcard inspector/recipes/frameworks/*.toml) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[recipes]'
	$(BIN)/python -m recipe_apps.install
	touch $@ .venv/installed
