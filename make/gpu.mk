.PHONY: gpu-bundle

gpu-bundle: setup
	@cargo xtask gpu-bundle $(if $(BENCH),--bench)
