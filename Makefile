# rustup's directory, for a shell that was opened before Rust was installed.
export PATH := $(PATH):$(HOME)/.cargo/bin

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
# Tests that gain nothing from a second run, on machine code.
TIERLESS = every_kernel_becomes sweep:: registers:: cache:: fuzz:: limits:: encodings:: setup:: native:: job_data:: ordering::
SEEDS ?= 100..300

.PHONY: install demo test lint bench wheel test-install test-corpora test-frameworks test-mutants test-endurance fuzz setup

install: setup
	cargo build --release
	install -D "$${CARGO_TARGET_DIR:-target}/release/assay" "$(PREFIX)/bin/assay"

demo: setup
	cargo build --release
	@scripts/demo "$${CARGO_TARGET_DIR:-target}/release/assay"

test: setup
	ASSAY_COMPILE=never ASSAY_ALSO_PTX=1 cargo test --workspace
	ASSAY_COMPILE=always cargo test --workspace --lib --tests -- $(addprefix --skip ,$(TIERLESS))
	@scripts/develop --workspace --lib --tests
	target/venv/bin/pytest

lint: setup
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	@scripts/lint-python

bench:
	@scripts/setup --bench
	cargo build --release --package assay-bench
	ggml=$$(scripts/build-ggml) && ASSAY_BENCH_GGML=$$ggml "$${CARGO_TARGET_DIR:-target}/release/assay-bench" $(KERNEL)
ifndef KERNEL
	@scripts/develop --profile python --package assay-python && scripts/python-env bench
	target/venv/bin/python crates/bench/dispatch.py
endif

wheel: setup
	@scripts/wheel

test-install: wheel
	@scripts/test-install wheel pip cargo

test-corpora:
	@scripts/setup --corpora
	cargo test --release -p metal-assay --test corpora -- --include-ignored --skip every_mutant

test-frameworks: setup
	@scripts/develop --release --workspace
	@scripts/test-frameworks $(SUITES)

# The mutants get a cache of their own, so that they push nothing out of the user's.
test-mutants: setup
	ASSAY_CACHE_DIR="$$(realpath -m "$${CARGO_TARGET_DIR:-target}/tmp/mutants/cache")" \
		cargo test --release -p metal-assay --test corpora every_mutant -- --ignored --nocapture

test-endurance: setup
	cargo test --workspace -- --ignored --nocapture endurance::

fuzz: setup
	ASSAY_TEST_SEEDS=$(SEEDS) ASSAY_COMPILE=always cargo test --workspace -- fuzz:: random:: nonsense_

setup:
	@scripts/setup

include $(wildcard make/*.mk)
