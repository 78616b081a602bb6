PYTHON ?= python3
VENV := .venv/bin
LOWEST := .venv-lowest
NEWEST := .tools/python
export PATH := $(CURDIR)/$(VENV):$(CURDIR)/.tools/bin:$(PATH)
PIP_INSTALL := $(VENV)/python -m pip install -qq --disable-pip-version-check -c constraints.txt

.PHONY: help demo test lowest newest bench lint format schemas setup venv clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-8s%s\n", $$1, $$2}' Makefile

demo: venv ## Show what poolsync would change in the sample fleet
	@$(VENV)/python tools/install.py helm
	@$(VENV)/poolsync diff

test: setup ## Run the tests; ARGS="-k leak" goes to pytest
	$(VENV)/pytest -n 3 --dist loadgroup $(ARGS)

lowest: setup $(LOWEST)/installed ## Run the tests with each dependency at its lower bound
	$(LOWEST)/bin/pytest -n 3 --dist loadgroup $(ARGS)

newest: setup $(NEWEST)/installed ## Run the tests of the Kubernetes client on the newest Python
	$(NEWEST)/bin/python -m pytest tests/cluster $(ARGS)

bench: venv ## Time poolsync against Helm and kustomize; ARGS="--charts DIR" takes real charts
	@$(VENV)/python tools/install.py helm kustomize
	$(VENV)/python -m benchmarks.fleet $(ARGS)

lint: venv ## Check style, types and the import contracts
	$(VENV)/ruff check .
	$(VENV)/ruff format --check .
	$(VENV)/mypy --strict
	$(VENV)/lint-imports --no-logo

format: venv ## Format the code and apply ruff's safe fixes
	$(VENV)/ruff check --fix-only .
	$(VENV)/ruff format .

schemas: venv ## Write the JSON Schemas under docs/schemas again
	for kind in config pool; do $(VENV)/poolsync schema $$kind > docs/schemas/$$kind.json; done

setup: venv ## Install the Python packages into .venv and the programs into .tools
	@$(VENV)/python tools/install.py

clean: ## Remove the virtual environments and .tools
	rm -rf .venv $(LOWEST) .tools

venv: .venv/installed

# The stamp exists only after a complete installation, so an interrupted one is redone.
# The build backend goes in first because an isolated build would ignore the constraints.
.venv/installed: pyproject.toml constraints.txt
	@echo "Installing the Python packages into .venv" >&2
	@rm -f $@
	@$(VENV)/python -m pip --version >/dev/null 2>&1 || { rm -rf .venv && $(PYTHON) -m venv .venv; }
	@$(PIP_INSTALL) hatchling editables
	@$(PIP_INSTALL) --no-build-isolation --editable '.[dev]'
	@touch $@

# Each `name>=version` of pyproject.toml becomes a pin. What those packages need is left free.
$(LOWEST)/installed: pyproject.toml
	@echo "Installing the lowest versions into $(LOWEST)" >&2
	@$(PYTHON) -m venv --clear $(LOWEST)
	@grep -oE '[[:alnum:]_.-]+>=[0-9.]+' $< | sed 's/>=/==/' > $(LOWEST)/pins.txt
	@$(LOWEST)/bin/pip install -qq --disable-pip-version-check -c $(LOWEST)/pins.txt -e '.[dev]'
	@touch $@

# These tests import few of the modules, so none is compiled ahead.
$(NEWEST)/installed: pyproject.toml constraints.txt tools/install.py | setup
	@echo "Installing the Python packages into $(NEWEST)" >&2
	@$(NEWEST)/bin/python -m pip install -qq --disable-pip-version-check --no-compile \
		-c constraints.txt -e . cryptography pytest pytest-xdist
	@touch $@
