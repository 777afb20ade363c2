# Each target works alone on a fresh clone. `make demo PYTHON=python3.12` chooses the interpreter.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal
# What Open3D loads, by the names that Debian and Ubuntu use.
LIBRARIES := libusb-1.0-0 libgl1 libegl1 libx11-6 libudev1 libidn2-0 libgomp1
INSTALL := apt-get install -y --no-install-recommends $(LIBRARIES)

.PHONY: demo test quick lint gpu-check install libraries

demo: install
	$(BIN)/mmsr demo

test: install
	$(PYTEST)

quick: install
	$(PYTEST) -m "not slow"

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gpu-check: .venv/.installed
	$(BIN)/python benchmarks/gpu_check.py

install: libraries .venv/.installed

libraries:
	@if command -v apt-get >/dev/null && ! dpkg -s $(LIBRARIES) >/dev/null 2>&1; then \
		if [ "$$(id -u)" = 0 ]; then \
			apt-get update && DEBIAN_FRONTEND=noninteractive $(INSTALL); \
		else \
			echo "Open3D needs some system libraries. Run this, then make again:" >&2; \
			echo "  sudo apt-get update && sudo $(INSTALL)" >&2; \
			exit 1; \
		fi; \
	fi

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
