# Open3D and pycolmap have no build for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# pip would compile on one core. Some libraries ship files for other Pythons, which fail and are not needed.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' .venv/lib streamvos recon || true

.PHONY: install run test test-waiting test-computing test-networks check

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt streamvos/core/release.py
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh scripts/apt-install.sh python3-venv
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) --editable .
	$(COMPILE)
ifneq ($(shell uname -m),aarch64)
	$(BIN)/python -c 'import open3d, pycolmap' 2>/dev/null || sh scripts/apt-install.sh $$(cat configs/debian-packages.txt)
	$(BIN)/python -c 'import open3d, pycolmap'
endif
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP_INSTALL) --editable '.[dev]'
	$(COMPILE)
	touch $@

.venv/installed-programs: .venv/installed
	command -v chromium || command -v google-chrome || command -v chromium-browser || sh scripts/apt-install.sh chromium \
		|| echo "Without Chromium, the browser tests are skipped."
	command -v mediamtx || micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/mediamtx" --channel conda-forge mediamtx \
		|| echo "Without mediamtx, the RTSP test is skipped."
	npm install --silent --prefix .venv/node gltf-validator || echo "Without npm, the glTF validator's test is skipped."
	touch $@

run: .venv/installed
ifdef VIDEO
	$(BIN)/streamvos run "$$VIDEO" $(OPTIONS)
else
	$(BIN)/streamvos demo --overwrite
endif

# These wait on senders, browsers and other processes, or share the `results` fixture. With --jobs, the rest fill the
# time that they leave idle, in two groups so that no core is idle at the end either.
WAITING := $(addprefix tests/,ecology labelling live pipeline report web workflows)
NETWORKS := $(addprefix tests/,learn models segmentation)
# Idle threads that spin would take the cores from the other groups.
PYTEST := OMP_WAIT_POLICY=PASSIVE OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --durations=10

test: .venv/installed-dev .venv/installed-programs
	$(MAKE) --keep-going test-waiting test-computing test-networks

test-waiting: .venv/installed-dev .venv/installed-programs
	$(PYTEST) $(WAITING)

test-computing: .venv/installed-dev .venv/installed-programs
	nice -n 19 env $(PYTEST) $(addprefix --ignore=,$(WAITING) $(NETWORKS))

test-networks: .venv/installed-dev
	nice -n 19 env $(PYTEST) $(NETWORKS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
