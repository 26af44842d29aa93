# Each target sets up the virtual environment by itself. Pass arguments as ARGS="...".
PYTHON ?= python3
VENV ?= .venv
# standard, rtx or none. Once given it is remembered: see docs/install.md.
TENSORRT =
BIN := $(VENV)/bin
SETUP := $(PYTHON) -I app/bootstrap.py $(VENV)
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

# With no display there is no window, so record a video instead: 20 seconds of a camera at most.
ifeq ($(DISPLAY)$(WAYLAND_DISPLAY),)
NO_DISPLAY := --headless --frames 600 --record output/annotated-$(shell date +%Y%m%d-%H%M%S).mp4
endif

.PHONY: run test test-all lint bench lock

run:
	@$(SETUP) run $(TENSORRT)
	@$(BIN)/viewfinder run $(NO_DISPLAY) $(ARGS)

test:
	@$(SETUP) test $(TENSORRT)
	$(PYTEST) -m "not slow" $(ARGS)

# Adds the slow tests, a kernel's camera under QEMU, GStreamer, RTSP and Wayland.
# It needs Debian or Ubuntu.
test-all: test
	$(PYTEST) -m slow $(ARGS)
	@$(SETUP) test-all
	$(BIN)/python -m pytest tests/system $(ARGS)

lint:
	@$(SETUP) lint $(TENSORRT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p .cache/mypy-path && ln -sfn ../../app .cache/mypy-path/viewfinder
	$(BIN)/mypy -p viewfinder
	$(BIN)/mypy plugins/[a-z]*.py
	PYTHONPATH=.cache/mypy-path $(BIN)/lint-imports

bench:
	@$(SETUP) run $(TENSORRT)
	@$(BIN)/viewfinder bench $(or $(ARGS),demo)

# Needs uv. The GPU extras stay unlocked: their versions follow the machine's driver.
# So does backports-strenum, whose newest release refuses Python 3.11, which uv overlooks.
lock:
	uv pip compile -q pyproject.toml --universal --python-version 3.10 --no-annotate \
		--no-emit-package backports-strenum \
		--extra dev --extra no-gpu-checks --custom-compile-command "make lock" -o requirements.lock
