# Each target sets up what it needs in a virtual environment of its own.
PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python -m
INSTALL = $(RUN) pip install --quiet

# The extras that `make test` installs. The tests of the others skip, and say why.
EXTRAS ?= plots,sklearn,ros
GROUPS ?= test

.PHONY: demo test lint bench table check-install clean

demo: $(VENV)/installed
	$(RUN) fastrwr demo

# The arm tests keep time with their simulators, so they get the machine to themselves.
test: $(VENV)/installed
	$(INSTALL) --editable '.[$(EXTRAS)]' $(GROUPS:%=--group %)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(RUN) pytest --quiet --numprocesses auto --dist loadfile --ignore tests/hw
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(RUN) pytest --quiet tests/hw

lint: $(VENV)/installed
	$(INSTALL) --editable '.[plots,sklearn,ros]' --group lint
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(VENV)/bin/lint-imports

bench: $(VENV)/peers
	$(RUN) asv machine --yes
	$(RUN) asv run --python=same --show-stderr $(if $(ONLY),--bench '$(ONLY)')

table: $(VENV)/peers
	$(RUN) bench.table '$(ONLY)'

check-install: $(VENV)/installed
	$(INSTALL) build
	.ci/check-install $(VENV)/bin/python

clean:
	rm -rf $(VENV) build dist .asv *.egg-info fastrwr/kernels/*.so

$(VENV)/installed: pyproject.toml setup.py $(wildcard csrc/*.c csrc/*.h csrc/*.py)
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable .
	touch $@

$(VENV)/peers: $(VENV)/installed
	$(INSTALL) --editable '.[plots,sklearn]' --group test --group bench
	touch $@
