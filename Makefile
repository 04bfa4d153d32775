# Every target sets up what it needs, in .venv.
PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo check test lint bench format checkpoints constraints lowest platforms image

demo: .venv/.runtime
	@$(BIN)/glassgraph serve --port $(PORT)

QUICK := tests/contract tests/ops tests/graph tests/metrics tests/schema tests/data/columns tests/data/formats tests/data/tables

check: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(QUICK)

# The tests start many processes, and each would compile the source again.
test: export PYTHONDONTWRITEBYTECODE =
test: lint
	scripts/ensure-postgres
	scripts/ensure-chromium $(BIN)/python
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# BENCH="--device cuda" or "--threads 1" goes to the scripts. They need Cora, CiteSeer and PubMed.
bench: .venv/.dev
	scripts/ensure-chromium $(BIN)/python
	$(BIN)/python benchmarks/features.py $(BENCH)
	$(BIN)/python benchmarks/answers.py $(BENCH)
	$(BIN)/python benchmarks/speed.py $(BENCH)
	$(BIN)/python benchmarks/service.py local reasons rest stalls $(BENCH)
	$(BIN)/python benchmarks/pages.py $(BENCH)

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# MODELS="cora-mapselect-l ..." rebuilds only those.
checkpoints: .venv/.runtime
	$(BIN)/python scripts/build_checkpoints.py $(MODELS)

# Pins what is installed now. CUDA packages and local version tags are left out, since they differ by machine.
constraints: .venv/.dev
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia|cuda|triton|uv=)' | sed 's/+.*//' > constraints.txt

# Runs the tests with every dependency at the lowest version that pyproject.toml allows. It downloads several GB.
lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	sed -nE 's/.*"([a-z0-9-]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --disable-pip-version-check -c .venv-lowest/lowest.txt -e '.[dev]'
	scripts/ensure-postgres
	scripts/ensure-chromium .venv-lowest/bin/python
	.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile

# Checks that the pinned versions resolve, without a compiler, for each system and Python that the docs name.
platforms: .venv/.runtime
	$(BIN)/pip install --disable-pip-version-check --quiet uv
	PATH="$(BIN):$$PATH" scripts/resolve-platforms

# Follows the Dockerfile and docker-compose.yml without a Docker engine, and tries the services. It needs root and micromamba.
image:
	scripts/ensure-bubblewrap
	test -x .venv-image/bin/pip || $(PYTHON) -m venv .venv-image
	.venv-image/bin/pip install --disable-pip-version-check --quiet -c constraints.txt openpyxl psutil pyyaml
	.venv-image/bin/python scripts/image/dockerfile.py
	bwrap --dev-bind / / --unshare-net --die-with-parent .venv-image/bin/python scripts/image/compose.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e '.[rdkit]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch .venv/.runtime $@
