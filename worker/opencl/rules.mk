# The kernels as one text, with each header in place of the first line that includes it.
$(BUILD)/kernels.cl: worker/opencl/inline.awk $(wildcard kernels/*)
	@mkdir -p $(@D)
	@awk -f $< $(sort $(wildcard kernels/*.cl)) > $@

$(BUILD)/worker/opencl/program.o: $(BUILD)/kernels.cl
$(BUILD)/worker/opencl/program.o $(BUILD)/worker/opencl/program.c.tidy: PREPROCESS += -DKERNEL_SOURCE='"$(BUILD)/kernels.cl"'

# All stages take the same parameters, and none uses them all.
$(BUILD)/kernels.tidy: $(BUILD)/kernels.cl .clang-tidy
	@for nodes in -DGRID_NODES -UGRID_NODES; do clang-tidy --quiet --config-file=.clang-tidy --checks=-misc-unused-parameters $< -- -x cl -cl-std=CL1.2 \
	    -D__OPENCL_VERSION__=120 -Xclang -finclude-default-header $$nodes 2>/dev/null || exit; done; touch $@
