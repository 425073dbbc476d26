PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# CUDA 13 needs driver 580 and dropped the V100, and CUDA 12 needs driver 525. With no GPU, neither
# extra is installed. The driver is asked about first, since an old one knows no compute_cap.
lowest = $(shell nvidia-smi --query-gpu=$(1) --format=csv,noheader 2>/dev/null | grep '^[0-9]' | sort -n | head -1)
is_below = $(shell awk 'BEGIN { if ("$(1)" + 0 < $(2)) print "yes" }')
ifeq ($(origin CUDA),undefined)
  DRIVER := $(call lowest,driver_version)
  ifeq ($(DRIVER),)
    ifneq ($(shell command -v nvidia-smi),)
      $(warning nvidia-smi lists no GPU, so no CUDA extra is installed. To choose one: make CUDA=cuda12)
    endif
  else ifneq ($(call is_below,$(DRIVER),525),)
    $(warning Driver $(DRIVER) is too old, so no CUDA extra is installed. CUDA 12 needs 525 or newer)
  else ifneq ($(call is_below,$(DRIVER),580)$(call is_below,$(call lowest,compute_cap),7.5),)
    CUDA := cuda12
  else
    CUDA := cuda13
  endif
endif
comma := ,
with = $(subst $() ,$(comma),$(strip $(1) $(CUDA)))

PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-all lint install clean

demo: install
	$(BIN)/copyhunt demo $(ARGS)

test: $(VENV)/.test
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: $(VENV)/.test
	$(PYTEST) $(ARGS)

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
