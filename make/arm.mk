.PHONY: test-arm

# SUITES picks some of those that `cargo xtask` lists.
test-arm: setup
	cargo build --release
	@cargo xtask test-arm $(SUITES)
