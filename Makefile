PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint format

demo: $(VENV)/.baselines
	$(BIN)/emcomm train quick

test: lint
	$(BIN)/pytest -q -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# One stamp file for each extra that is installed.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[$*]"
	touch $@

gpu-check: $(VENV)/.dev
	$(BIN)/python -c "import sys, torch; sys.exit(None if torch.cuda.is_available() else 'torch sees no CUDA device')"
	$(BIN)/pytest -q -n 4 -m cuda tests/baselines/test_cuda.py tests/integrations/test_torchrl.py
	$(BIN)/python -m benchmarks.gpu | tee docs/tables/gpu.md
