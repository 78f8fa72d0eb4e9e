PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
AGENTS := build/agents/.ready
TOOLS := build/tools/.ready
NOMAD := build/nomad/bin/nomad
PEERS := build/peers/.ready
EARLIER := build/peers/e3f47b2/.ready
WEB_MODULES := web/node_modules/.package-lock.json
PAGE := sync/web/page/index.html
# The folders are listed too, so that deleting a file rebuilds the page. schema.ts is generated.
PAGE_SOURCES := $(shell find web -name node_modules -prune -o ! -name schema.ts -print)
# An older Node cannot build the page, and should not stop the rest from being set up.
IS_NEW_ENOUGH := const [a, b] = process.versions.node.split("."); process.exit(+(a * 1000 + +b < 20019))
HAS_NPM := $(shell node -e '$(IS_NEW_ENOUGH)' 2> /dev/null && command -v npm)
# Two more than the cores, since tests spend part of their time waiting for other processes.
JOBS ?= $(shell $(PYTHON) -c "import os; print(min(8, os.cpu_count() + 2))")
PYTEST := "$(BIN)/pytest" -n $(JOBS) --dist worksteal
# The tests start many Python processes, and without cached bytecode each compiles the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: page tools bench bench-dashboard picture screenshots screens schemas stored-home setup demo cluster-demo test test-long test-all check fuzz chaos chaos-storm chaos-workflows test-agents test-install test-live drift constraints clean

setup: $(READY) build/view/nucleic $(if $(HAS_NPM),$(PAGE))

page: $(PAGE)

$(WEB_MODULES): web/package.json web/package-lock.json
	cd web && npm ci --include=dev --no-audit --no-fund

$(PAGE): $(WEB_MODULES) $(PAGE_SOURCES)
	cd web && npm run build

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

tools: $(TOOLS) $(NOMAD)

# Nucleic ships no part of Nomad. Without micromamba, the tests look for a nomad on PATH.
$(NOMAD):
	$(if $(shell command -v micromamba),micromamba create --yes --quiet --prefix "$(CURDIR)/build/nomad" --override-channels --channel conda-forge nomad=1.11.3,@echo "Nomad was not installed, because that needs micromamba.")

$(TOOLS): tests/tools/package.json
	mkdir -p build/tools
	cp $< build/tools/
	npm install --prefix build/tools --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

demo: setup
	"$(BIN)/nucleic" demo $(if $(WEB),--web)

cluster-demo: setup
	"$(BIN)/python" -m scripts.cluster_demo

test: setup
	$(PYTEST) -m "not long"
	$(if $(HAS_NPM),cd web && npm test,@echo "The page was not tested, because that needs npm and Node 20.19 or newer.")

test-long: setup
	$(PYTEST) -m long

# One run keeps every core busy to the end, where three would each start and finish slowly.
test-all: setup $(AGENTS)
	scripts/isolated $(PYTEST) -o norecursedirs='.* live'
	cd web && ../scripts/isolated npm test

check: setup $(WEB_MODULES)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/python" scripts/privacy_lint.py
	cd build/view && "$(BIN)/mypy" --strict --config-file ../../pyproject.toml -p nucleic
	cd build/view && PYTHONPATH=. "$(BIN)/lint-imports" --no-cache --no-logo ../../pyproject.toml
	cd web && npm run check

fuzz: LENGTH ?= 50
fuzz: SEED ?= $(shell date +%s)
fuzz: ONLY ?= tests/fuzz
fuzz: setup
	FUZZ_SEED=$(SEED) FUZZ_LENGTH=$(LENGTH) FUZZ_CASE=$(CASE) \
		scripts/isolated $(PYTEST) -q --timeout=0 '$(ONLY)'

chaos: chaos-storm chaos-workflows
	CHAOS_MERGE=all scripts/isolated $(PYTEST) -q -rP --tb=short tests/chaos/test_merge_kills.py
	CHAOS_SWEEP=1 scripts/isolated $(PYTEST) -q --tb=short tests/chaos/test_create_and_remove.py
	CHAOS_ROUNDS=20 scripts/isolated "$(BIN)/pytest" -q -s --tb=short tests/chaos/test_remote_kills.py

chaos-storm: SESSIONS ?= 20
chaos-storm: FAULTS ?= 1000
chaos-storm: setup
	CHAOS_SEED=$(SEED) CHAOS_SESSIONS=$(SESSIONS) CHAOS_FAULTS=$(FAULTS) \
		scripts/isolated "$(BIN)/pytest" -q -s --tb=short tests/chaos/test_chaos.py

chaos-workflows: KILLS ?= 200
chaos-workflows: setup
	CHAOS_SEED=$(SEED) CHAOS_KILLS=$(KILLS) \
		scripts/isolated "$(BIN)/pytest" -q -s --tb=short tests/chaos/test_workflow_kills.py
	WORKFLOW_EXAMPLES=2000 "$(BIN)/pytest" -q --tb=short tests/core/workflows

test-agents: setup $(AGENTS) $(NOMAD)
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

# An earlier commit of Nucleic itself, which is installed as `make setup` installs this one.
$(EARLIER):
	mkdir -p $(@D)
	git archive --output $(@D).tar $(notdir $(@D))
	tar -xf $(@D).tar -C $(@D)
	$(PYTHON) -m venv $(@D)/.venv
	cd $(@D) && .venv/bin/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[test]'
	touch $@

bench: setup $(PEERS) $(EARLIER) $(NOMAD)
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

screenshots: setup
	scripts/isolated "$(BIN)/python" -m scripts.make_screenshots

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
	rm -rf .venv build *.egg-info .hypothesis .pytest_cache .ruff_cache web/node_modules sync/web/page
