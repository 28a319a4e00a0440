.PHONY: check-macos mac-check test-mac-check

check-macos: setup
	@cargo xtask check-macos

mac-check test-mac-check: setup
	cargo build --release
	@cargo xtask $@ "$${CARGO_TARGET_DIR:-target}/release/assay"
