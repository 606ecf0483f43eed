PYTHON ?= python$(shell cat .python-version)
PORTABLE = tests/model tests/test_losses.py tests/test_invariance.py \
	$(filter-out %/test_audio.py,$(wildcard tests/layers/test_*.py))
CORE = $(PORTABLE) tests/data tests/media tests/evaluation tests/cli tests/test_ecosystem.py
# The tests spend their time compiling, not in what is compiled.
ON_JAX = KERAS_BACKEND=jax JAX_DISABLE_MOST_OPTIMIZATIONS=1

.PHONY: demo test test-install test-oldest test-scripts test-notebooks lint docs benchmark gpu

demo: .venv-demo/installed
	.venv-demo/bin/craug demo

test: .venv/installed
	.venv/bin/pytest -q -n 2
	$(ON_JAX) .venv/bin/pytest -q -n 2 -m "not once" $(PORTABLE)

# The dev extra holds some libraries back, and so can hide what breaks a user's install.
test-install: .venv-demo/installed
	.venv-demo/bin/python -c "from keras_craug import *"

test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest -q -n 2 -m "not once" $(CORE)

test-notebooks: .venv/installed
	PATH="$(CURDIR)/.venv/bin:$$PATH" jupyter execute examples/*.ipynb

test-scripts: .venv/installed
	.venv/bin/python scripts/check_theory.py --out .venv/theory.png
	.venv/bin/python scripts/reproduce_paper.py --smoke
	.venv/bin/python examples/classify_text.py --seeds 1 --epochs 1
	.venv/bin/python examples/generated_digits.py --seeds 2 --steps 12

docs: .venv/installed
	.venv/bin/mkdocs build --strict

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

benchmark: .venv/installed .venv-peers/installed
	.venv/bin/python scripts/benchmarks/run.py --peers .venv-peers/bin/python

# KERAS_BACKEND chooses the backend. Use BACKEND_PYTHON and PEERS for environments of your own.
gpu: $(if $(BACKEND_PYTHON),,.venv-gpu/installed) $(if $(PEERS),,.venv-peers/installed)
	$(or $(BACKEND_PYTHON),.venv-gpu/bin/python) scripts/benchmarks/gpu.py \
		--peers $(or $(PEERS),.venv-peers/bin/python)

.venv-gpu/installed: REQUIREMENTS = -e ".[cuda,jax]" "jax[cuda12]"
.venv-demo/installed: REQUIREMENTS = -e .
.venv/installed: REQUIREMENTS = -e ".[dev]"
.venv-oldest/installed: REQUIREMENTS = -e ".[keras-cv]" hypothesis pytest pytest-xdist \
	$(shell sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\([0-9.]*\)".*/"\1==\2.*"/p' pyproject.toml)
.venv-peers/installed: REQUIREMENTS = --group benchmark

%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install -q "pip>=26.3"
	$*/bin/pip install -q $(REQUIREMENTS)
	touch $@
