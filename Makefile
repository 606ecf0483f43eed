PYTHON ?= python3

.PHONY: demo test lint benchmark

demo: .venv-demo/installed
	.venv-demo/bin/craug demo

test: .venv/installed
	.venv/bin/pytest -q -n 2
	KERAS_BACKEND=jax .venv/bin/pytest -q -n 2 tests/model tests/layers/test_image.py tests/layers/test_contract.py tests/test_losses.py

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

benchmark: .venv/installed .venv-peers/installed
	.venv/bin/python scripts/benchmarks/run.py --peers .venv-peers/bin/python

.venv-demo/installed: REQUIREMENTS = -e .
.venv/installed: REQUIREMENTS = -e ".[dev]"
.venv-peers/installed: REQUIREMENTS = --group benchmark

%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install -q "pip>=25.1"
	$*/bin/pip install -q $(REQUIREMENTS)
	touch $@
