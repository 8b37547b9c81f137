PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := install --quiet --constraint constraints.txt --editable
SLOW := pytest -q -s -m trainers

.PHONY: demo test lowest lint format docs pages trainers slurm-test compiler-test benchmarks gpu-check

demo: $(VENV)/.baselines
	$(BIN)/emcomm train quick

test: lint docs
	$(BIN)/pytest -q -n 2

# The tests, with every declared dependency at the oldest version that pyproject.toml allows.
lowest: $(VENV)-lowest/.ready
	$(VENV)-lowest/bin/pytest -q -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

pages: $(VENV)/.dev
	$(BIN)/python scripts/refresh_pages.py
	$(BIN)/python scripts/options_page.py

# RLlib and BenchMARL pin versions that the others cannot share.
trainers: $(VENV)/.dev $(VENV)-rllib/.ready $(VENV)-benchmarl/.ready
	$(BIN)/$(SLOW) tests/integrations/test_learning.py
	$(VENV)-rllib/bin/$(SLOW) tests/integrations/test_rllib.py
	$(VENV)-benchmarl/bin/$(SLOW) tests/integrations/test_strict_trainers.py

slurm-test: $(VENV)/.dev
	scripts/with_slurm.sh $(BIN)/pytest -q -m slurm tests/baselines/test_studies.py

compiler-test: $(VENV)/.dev
	$(BIN)/pytest -q -m compiler tests/baselines/test_compiling.py

benchmarks: $(VENV)/.dev
	for name in training envs options games sizes; do $(BIN)/python -m benchmarks.$$name || exit; done

gpu-check: $(VENV)/.dev
	$(BIN)/python -c "import sys, torch; sys.exit(None if torch.cuda.is_available() else 'torch sees no CUDA device')"
	$(BIN)/pytest -q -n 4 -m cuda tests/baselines/test_cuda.py tests/integrations/test_torchrl.py
	$(BIN)/python -m benchmarks.gpu > $(VENV)/gpu.md
	mv $(VENV)/gpu.md docs/tables/gpu.md
	cat docs/tables/gpu.md

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# One stamp file for each extra that is installed.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip $(INSTALL) ".[$*]"
	touch $@

# 2.10 is the first torch that can compile under Python 3.14.
$(VENV)-lowest/.ready: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	grep -oE '"[][a-z0-9-]+>=[0-9.]+' $< | sed -E 's/"|\[.*\]//g; s/>=/==/; s/^torch==2.8$$/torch==2.10/' > $(@D)/lowest.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/lowest.txt --editable ".[dev]"
	touch $@

PACKAGES_rllib := ".[rllib]"
PACKAGES_benchmarl := . benchmarl skrl tianshou
$(VENV)-%/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip $(INSTALL) $(PACKAGES_$*) hypothesis pytest
	touch $@
