PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
AGENTS := build/agents/.ready
TOOLS := build/tools/.ready
PEERS := build/peers/.ready
# One more than the cores, since tests spend part of their time waiting for other processes.
JOBS ?= $(shell $(PYTHON) -c "import os; print(min(8, os.cpu_count() + 1))")
PYTEST := "$(BIN)/pytest" -n $(JOBS) --dist worksteal
# The tests start many Python processes, and without cached bytecode each compiles the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: tools bench bench-dashboard picture screens schemas stored-home setup demo test test-long check chaos test-agents test-install test-live drift constraints clean

setup: $(READY) build/view/nucleic

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Nucleic needs Python 3.11 or newer. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --disable-pip-version-check -c constraints.txt -e '.[test,check]'
	touch $@

build/view/nucleic: pyproject.toml $(READY)
	"$(BIN)/python" scripts/make_view.py

$(AGENTS): tests/agents/package.json
	mkdir -p build/agents
	cp $< build/agents/
	npm install --prefix build/agents --no-package-lock --no-audit --no-fund
	touch $@

tools: $(TOOLS)

$(TOOLS): tests/tools/package.json
	mkdir -p build/tools
	cp $< build/tools/
	npm install --prefix build/tools --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

demo: setup
	"$(BIN)/nucleic" demo

test: setup
	$(PYTEST) -m "not long"

test-long: setup
	$(PYTEST) -m long

check: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/python" scripts/privacy_lint.py
	cd build/view && "$(BIN)/mypy" --strict --config-file ../../pyproject.toml -p nucleic
	cd build/view && PYTHONPATH=. "$(BIN)/lint-imports" --no-cache --no-logo ../../pyproject.toml

chaos: SESSIONS ?= 20
chaos: FAULTS ?= 1000
chaos: setup
	CHAOS_SEED=$(SEED) CHAOS_SESSIONS=$(SESSIONS) CHAOS_FAULTS=$(FAULTS) \
		scripts/isolated "$(BIN)/pytest" -q -s --tb=short tests/chaos/test_chaos.py
	CHAOS_MERGE=all scripts/isolated $(PYTEST) -q -rP --tb=short tests/chaos/test_merge_kills.py
	CHAOS_SWEEP=1 scripts/isolated $(PYTEST) -q --tb=short tests/chaos/test_create_and_remove.py
	CHAOS_ROUNDS=20 scripts/isolated "$(BIN)/pytest" -q -s --tb=short tests/chaos/test_remote_kills.py

test-agents: setup $(AGENTS)
	scripts/isolated $(PYTEST) tests/agents

$(PEERS): benchmarks/peers.json
	$(PYTHON) -m venv build/peers/supervisor
	build/peers/supervisor/bin/pip install --quiet --disable-pip-version-check supervisor==4.3.0
	$(PYTHON) -m venv build/peers/sdk
	build/peers/sdk/bin/pip install --quiet --disable-pip-version-check claude-agent-sdk==0.2.205
	mkdir -p build/peers/acpx
	cp $< build/peers/acpx/package.json
	npm install --prefix build/peers/acpx --no-package-lock --no-audit --no-fund
	touch $@

bench: setup $(PEERS)
	scripts/isolated "$(BIN)/python" -m benchmarks $(ONLY)

bench-dashboard: setup
	scripts/isolated "$(BIN)/python" -m benchmarks.dashboard

screens: setup
	NUCLEIC_UPDATE_SCREENS=1 "$(BIN)/pytest" -q tests/cli/dashboard

schemas: setup
	"$(BIN)/python" -m tests.compat.schemas $(if $(UNRELEASED),--unreleased)

stored-home: setup
	scripts/isolated "$(BIN)/python" -m tests.compat.make_home

picture: setup
	"$(BIN)/python" scripts/make_picture.py docs/dashboard.svg

test-install: setup
	scripts/check-install

test-live: setup
	NUCLEIC_LIVE=1 "$(BIN)/pytest" tests/live

drift: setup
	scripts/install-latest-agents
	NUCLEIC_TEST_LATEST=1 scripts/isolated "$(BIN)/python" -m tests.recording.drift \
		--agent $(AGENT) --scenario $(SCENARIO)

constraints: setup
	"$(BIN)/pip" install --quiet --upgrade --upgrade-strategy eager -e '.[test,check]'
	"$(BIN)/pip" freeze --exclude-editable | "$(BIN)/python" scripts/pin_for_intel_macs.py > constraints.txt

clean:
	rm -rf .venv build *.egg-info .hypothesis .pytest_cache .ruff_cache
