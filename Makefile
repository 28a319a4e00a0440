# rustup's directory, for a shell that was opened before Rust was installed.
export PATH := $(PATH):$(HOME)/.cargo/bin

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
# Tests that gain nothing from a second run, on machine code.
TIERLESS = every_kernel_becomes sweep:: registers:: cache:: fuzz:: limits:: encodings:: setup:: native:: job_data:: ordering::
SEEDS ?= 100..300

.PHONY: install demo test lint tables bindings bench wheel dist test-dist test-install test-corpora test-oracle test-html test-frameworks test-mutants test-endurance fuzz setup

install: setup
	cargo build --release
	install -D "$${CARGO_TARGET_DIR:-target}/release/assay" "$(PREFIX)/bin/assay"

demo: setup
	cargo build --release
	@cargo xtask demo "$${CARGO_TARGET_DIR:-target}/release/assay"

test:
	@scripts/setup --test
	ASSAY_COMPILE=never ASSAY_ALSO_PTX=1 cargo test --workspace
	ASSAY_COMPILE=always cargo test --workspace --lib --tests -- $(addprefix --skip ,$(TIERLESS))
	@cargo xtask develop --workspace --lib --tests
	target/venv/bin/pytest

lint: setup
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	@cargo xtask lint-python

tables: setup
	UPDATE_EXPECT=1 cargo test --workspace --lib --tests manual::

bindings: setup
	UPDATE_EXPECT=1 cargo test --workspace --test generated --test c _is_current

# KERNEL keeps the rows whose names contain it. ALL=1 also times every test of llama.cpp.
bench:
	@scripts/setup --bench
	@cargo xtask bench $(if $(ALL),--all) $(KERNEL)

wheel: setup
	@cargo xtask wheel

# PROCESSORS picks x86_64 or aarch64.
dist: setup
	@cargo xtask dist python $(PROCESSORS)

test-dist: dist
	@cargo xtask test-dist $(PROCESSORS)

test-install: wheel
	@cargo xtask test-install wheel pip cargo

test-corpora:
	@scripts/setup --corpora
	cargo test --release -p metal-assay --test corpora -- --include-ignored --skip every_mutant --skip sweep:: --skip oracle::
	ASSAY_COMPILE=always cargo test --release -p metal-assay --test corpora -- --include-ignored sweep::

test-oracle: setup
	cargo test --release -p metal-assay --test corpora oracle:: -- --ignored --nocapture

test-html:
	@scripts/setup --browser
	cargo test --workspace --lib --tests -- --include-ignored html::

test-frameworks: setup
	@cargo xtask develop --release --workspace
	@cargo xtask test-frameworks $(SUITES)

# The mutants get a cache of their own, so that they push nothing out of the user's.
test-mutants: setup
	ASSAY_CACHE_DIR="$$(realpath -m "$${CARGO_TARGET_DIR:-target}/tmp/mutants/cache")" \
		cargo test --release -p metal-assay --test corpora every_mutant -- --ignored --nocapture

test-endurance: setup
	cargo test --workspace -- --ignored --nocapture endurance::

fuzz: setup
	ASSAY_TEST_SEEDS=$(SEEDS) ASSAY_COMPILE=always cargo test --workspace -- fuzz:: random:: nonsense_ races::generated::
	ASSAY_COMPILE=always cargo test --workspace --lib --tests -- --ignored cases::tracing

setup:
	@scripts/setup

include $(wildcard make/*.mk)
