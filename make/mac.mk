.PHONY: mac-check test-mac-check

mac-check test-mac-check: setup
	cargo build --release
	@cargo xtask $@ "$${CARGO_TARGET_DIR:-target}/release/assay"
