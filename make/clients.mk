.PHONY: test-clients

# CLIENTS picks some of the suites that docs/clients.md names. ALL=1 runs every case of llama.cpp.
test-clients: setup
	@cargo xtask develop --release --workspace
	@cargo xtask test-clients $(if $(ALL),--all) $(CLIENTS)
