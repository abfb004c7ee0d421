PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run test setup results lint notebook-test wheel-test slurm-test

# Further Snakemake options go in ARGS, as in: make run ARGS="--configfile config/cpu.yaml"
run: setup
	$(BIN)/snakemake --cores all $(ARGS)

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

setup: .venv/.installed

# Runs the cpu study and rewrites docs/results.md from it.
results: setup
	$(BIN)/snakemake --cores all --configfile config/cpu.yaml $(ARGS)
	$(BIN)/python docs/build_results.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

notebook-test: .venv/.installed-dev
	$(BIN)/jupyter-execute examples/quiz.ipynb

wheel-test: .venv/.installed-dev
	bash .ci/wheel

slurm-test: setup
	bash .ci/slurm

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[test]'
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) '.[dev]'
	touch $@
