# The kernels as one text, with each header in place of the first line that includes it.
$(BUILD)/kernels.cl: worker/opencl/inline.awk $(wildcard kernels/*)
	@mkdir -p $(@D)
	@awk -f $< $(sort $(wildcard kernels/*.cl)) > $@

$(BUILD)/worker/opencl/program.o: $(BUILD)/kernels.cl
$(BUILD)/worker/opencl/program.o $(BUILD)/worker/opencl/program.c.tidy: PREPROCESS += -DKERNEL_SOURCE='"$(BUILD)/kernels.cl"'
