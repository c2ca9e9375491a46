# Each target sets up what it needs. docs/setup.md lists the system packages.

BIN := $(CURDIR)/.venv/bin
export PATH := $(PATH):$(BIN)
# uv compiles no bytecode, and without it each import of ttnn takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

# The machine's uv, or else a private copy.
UV := $(if $(shell uv --version 2>/dev/null),uv,build/uv/bin/uv)
WITH_UV := UV="$(if $(filter build/%,$(UV)),$(CURDIR)/)$(UV)"
INSTALL := $(UV) pip install --quiet --python .venv/bin/python
MISSING_BUILD_TOOLS := $(foreach tool,cmake ninja,$(if $(shell command -v $(tool)),,$(tool)))

CLANG_FORMAT ?= clang-format-19
RUN_CLANG_TIDY ?= run-clang-tidy-19
CXX_FILES = $(shell find bench examples python src tests tools -name .venv -prune -o -name '*.[ch]' -print -o -name '*.[ch]pp' -print)
CONFIGURE_TESTS = cmake -S . -G Ninja -DTTCPU_TESTS=ON --log-level=WARNING \
	-DCMAKE_PREFIX_PATH="$(CURDIR)/.venv/lib/python3.12/site-packages"
CTEST := ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: help setup build demo test test-sanitizers test-neon test-sweep bench coverage lint lint-cpp lint-python
.NOTPARALLEL:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

setup: .venv/.dev build ## .venv with ttcpu, the kernel compiler, and all that tests and benchmarks need
	.venv/bin/ttcpu setup

build: .venv/.product ## rebuild and reinstall the library
	@echo "Building the card"
	@$(INSTALL) --no-build-isolation --no-deps --reinstall-package ttcpu --editable .

demo: build ## stream text from distilgpt2; PROMPT="..." gives the start
	@.venv/bin/ttcpu demo $${PROMPT:+-- "$$PROMPT"}

test: setup ## C++ unit tests, Python unit tests, and end-to-end tests through ttnn
	$(CONFIGURE_TESTS) -B build/tests
	cmake --build build/tests
	$(CTEST) --test-dir build/tests
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-sanitizers: .venv/.product ## the C++ tests under ASan and UBSan, and the scheduler's under TSan
	$(CONFIGURE_TESTS) -B build/asan -DTTCPU_SANITIZE=address,undefined
	cmake --build build/asan --target ttcpu_tests ttcpu_fuzz
	$(CTEST) --test-dir build/asan
	$(CONFIGURE_TESTS) -B build/tsan -DTTCPU_SANITIZE=thread
	cmake --build build/tsan --target ttcpu_tests
	$(CTEST) --test-dir build/tsan -R Scheduler

test-neon: .venv/.product ## the C++ tests on AArch64, under qemu
	$(CONFIGURE_TESTS) -B build/neon --toolchain cmake/aarch64.cmake
	cmake --build build/neon --target ttcpu ttcpu_tests
	qemu-aarch64 build/neon/ttcpu_tests --gtest_brief=1

test-sweep: setup ## every workload and the demo, in every mode
	$(WITH_UV) .venv/bin/pytest -m sweep tests/e2e tests/x280

.PHONY: test-resident
test-resident: setup ## the resident runtime and its examples, with both dispatchers, under --check and --shuffle
	.venv/bin/pytest -m "sweep or not sweep" tests/resident

.PHONY: test-frameworks
test-frameworks: setup ## JAX, PyTorch, the model zoo, TT-Lang, Metalium and the card's tools, against their references
	$(WITH_UV) .venv/bin/pytest -m frameworks tests/frameworks

.PHONY: test-serve
test-serve: setup ## vLLM on SmolLM2 and on small models, through OpenAI's client
	@$(INSTALL) --group serve
	.venv/bin/ttcpu setup --serve
	.venv/bin/pytest -m serve tests/serve

.PHONY: test-hosts
test-hosts: setup ## several ranks under tt-run: collectives, sockets, deadlocks and a killed rank
	@$(INSTALL) --requirements pyproject.toml --no-build-isolation --extra hosts
	.venv/bin/pytest -m hosts tests/hosts

.PHONY: test-linux
test-linux: setup ## Linux on the X280 harts: the shell, commands, failures and the example
	.venv/bin/pytest -m "linux or not linux" tests/linux

.PHONY: wheel test-install bench-emulated
wheel: .venv/.product ## a manylinux wheel in dist/, checked by auditwheel
	@$(INSTALL) --group wheel
	rm -rf build/plain-wheel dist/ttcpu-*.whl
	$(UV) build --quiet --wheel --no-build-isolation --python .venv/bin/python --out-dir build/plain-wheel
	.venv/bin/auditwheel repair --plat manylinux_2_34_x86_64 --wheel-dir dist build/plain-wheel/*.whl

test-install: setup wheel ## fresh installs, the init project, each ttnn; TTCPU_CONTAINER=docker adds a real container
	$(WITH_UV) .venv/bin/pytest -m install tests/install

bench-emulated: build ## time the demo under qemu-x86_64
	.venv/bin/python bench/emulated.py

.PHONY: sweep
sweep: setup ## TT-NN's operations against their golden functions; CARD=n150 SEED=1 ONLY="exp add" TTCPU_PEER=...
	@.venv/bin/python tests/sweep/sweep.py $${CARD:+"--card=$$CARD"} $${SEED:+"--seed=$$SEED"} $${ONLY:+"$$ONLY"}

.PHONY: mutants
mutants: setup ## the share of one-line mistakes that --check names first; SEED=1 COUNT=50 CARD=n150 RULE=swap
	@.venv/bin/python tests/mutants/mutants.py $${SEED:+"--seed=$$SEED"} $${COUNT:+"--count=$$COUNT"} \
		$${CARD:+"--card=$$CARD"} $${RULE:+"--rule=$$RULE"}

.PHONY: conformance
conformance: setup ## a sample of Tenstorrent's LLK suite; CARD=n150 SEED=1 PER_FILE=5 ONLY="test_pack*" FAILED=1
	@set -f; .venv/bin/python tests/conformance/run.py --uv=$(UV) $${CARD:+"--card=$$CARD"} $${SEED:+"--seed=$$SEED"} \
		$${PER_FILE:+"--per-file=$$PER_FILE"} $${FAILED:+--failed} $$ONLY

bench: setup ## time the card, beside TTCPU_PEER if that is set; ONLY="matmul open" picks parts
	.venv/bin/python bench/bench.py $(ONLY)

.PHONY: estimates
estimates: setup ## `ttcpu estimate` against published speeds, into docs/estimate.md; ONLY="n150" picks cards
	.venv/bin/python bench/estimates/published.py $(ONLY)

.PHONY: calibrate
calibrate: setup ## the timing model against published times; ONLY="--kind noc wormhole" picks rows
	.venv/bin/python bench/calibrate/calibrate.py $(ONLY)

.PHONY: silicon
silicon: setup ## against measurements from real cards, into docs/silicon.md; ONLY="accuracy reports times" picks parts
	$(WITH_UV) .venv/bin/python bench/silicon/silicon.py $(ONLY)

coverage: .venv/.product ## rewrite docs/coverage.md from the card's tables
	$(CONFIGURE_TESTS) -B build/tests
	cmake --build build/tests --target ttcpu_coverage
	build/tests/ttcpu_coverage docs/coverage.md > build/coverage.md
	mv build/coverage.md docs/coverage.md

lint: lint-python lint-cpp ## formatting, static analysis and types

lint-python: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PYTHONPATH=python .venv/bin/lint-imports --no-cache --no-logo

lint-cpp: .venv/.product
	@$(CLANG_FORMAT) --dry-run --Werror $(CXX_FILES)
	$(CONFIGURE_TESTS) -B build/tests
	@# src/numerics/simd is compiled four times; its widest build stands for all.
	mkdir -p build/tidy
	.venv/bin/python tools/one_build_each.py < build/tests/compile_commands.json > build/tidy/compile_commands.json
	$(RUN_CLANG_TIDY) -quiet -p build/tidy -warnings-as-errors='*'

build/uv/bin/uv:
	python3 -m pip install --quiet --target build/uv uv || \
		{ python3 -m venv build/uv && build/uv/bin/pip install --quiet uv; }

# uv takes an installed Python 3.12 or downloads one, but cannot see one that pyenv has and has not selected.
.venv/bin/python: | $(filter build/%,$(UV))
	python=$$(pyenv whence --path python3.12 2>/dev/null | tail -n 1); \
		$(UV) venv --quiet --no-project --allow-existing --python "$${python:-3.12}" .venv

.venv/.product: pyproject.toml | .venv/bin/python $(filter build/%,$(UV))
	@echo "Installing ttnn and the build tools"
	@$(INSTALL) --group build $(MISSING_BUILD_TOOLS)
	@$(INSTALL) --no-build-isolation --requirements pyproject.toml
	@touch $@

.venv/.dev: .venv/.product
	@echo "Installing torch and the test tools"
	@$(INSTALL) --requirements pyproject.toml --no-build-isolation --extra tune --extra pipelines --group dev
	@touch $@
