PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# CUDA 13 needs driver 580 and dropped the V100. With no GPU, neither extra is installed.
GPUS := $(shell nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null | tr '\n' ';')
CUDA ?= $(shell printf '%s' '$(GPUS)' | awk -F', *' -v RS=';' \
	'$$1 + 0 > 0 { seen = 1; if ($$1 + 0 < 7.5 || $$2 + 0 < 580) old = 1 } \
	END { if (seen) print old ? "cuda12" : "cuda13" }')
comma := ,
with = $(subst $() ,$(comma),$(strip $(1) $(CUDA)))

.PHONY: demo test lint install clean

demo: install
	$(BIN)/copyhunt demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed

clean:
	rm -rf $(VENV) dist

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(CUDA),[$(CUDA)])'
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$(call with,$*)]'
	@touch $@ $(VENV)/.installed
