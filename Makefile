PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.package
READY := .venv/.installed
MINIO := .venv-minio/bin/minio
export TF_CPP_MIN_LOG_LEVEL ?= 2

.PHONY: demo test test-like-macos lint benchmark gpu-wheels test-buckets test-mounts test-gpu test-clients test-installs

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# What users get, and none of the test tools.
$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

demo: $(INSTALLED)
	$(BIN)/imagenet-ilsvrc build dummy_data --config bboxes --data-dir demo --overwrite
	$(BIN)/python examples/load.py imagenet_ilsvrc/bboxes demo

test: $(READY)
	$(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# The peers bring PyTorch, so they have an environment of their own.
.venv-benchmark/.installed: pyproject.toml
	test -x .venv-benchmark/bin/python || $(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/python -m pip install --quiet --editable '.[latents]' torchvision litdata
	touch $@

benchmark: .venv-benchmark/.installed
	.venv-benchmark/bin/python -m benchmarks $(ARGS)

$(MINIO):
	@command -v micromamba >/dev/null || { echo "Install micromamba, or put MinIO's server at $@."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv-minio --channel conda-forge minio-server

test-buckets: $(READY) $(MINIO)
	$(BIN)/python -m tests.buckets -q tests/buckets --ignore=tests/buckets/test_mounts.py $(ARGS)

test-mounts: $(READY) $(MINIO)
	$(BIN)/python -m tests.buckets -q -ra tests/buckets/test_mounts.py $(ARGS)

gpu-wheels:
	$(PYTHON) -m benchmarks.offline prepare

test-gpu:
	$(PYTHON) -m benchmarks.offline run $(ARGS)

test-clients: $(READY)
	$(BIN)/python -m pytest -q -s tests/clients --ignore=tests/clients/test_installs.py

test-installs: $(READY) $(MINIO)
	$(BIN)/python -m pytest -q -s tests/clients/test_installs.py

test-like-macos: $(READY)
	PYTHONPATH=$(CURDIR)/tests/like_macos $(MAKE) test
