PYTHON ?= python3
VENV ?= .venv
RUN ?= runs/$(shell date +%Y%m%d-%H%M%S)
# Tests that train, walk through whole jobs or plant faults, and so take minutes.
LONG = tests/end_to_end tests/training/test_train.py tests/evaluation/test_study.py \
       tests/hil/test_faults.py tests/hil/test_planted_faults.py

.PHONY: run test test-long lint install

run: install
	$(VENV)/bin/teeter run $(RECIPE) --out "$(RUN)"

test: install
	$(VENV)/bin/python -m pytest -n auto --dist worksteal $(addprefix --ignore=,$(LONG)) $(ARGS)

test-long: install
	$(VENV)/bin/python -m pytest -n auto --dist worksteal -m "" $(LONG) $(ARGS)

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	PATH="$(abspath $(VENV))/bin:$$PATH" .ci/typecheck

install: $(VENV)/.installed

# torch is pinned to the version that trained the shipped policy.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet torch==2.13.0
	$(VENV)/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@
