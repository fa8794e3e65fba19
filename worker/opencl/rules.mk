# The kernels as one text, with each header in place of the first line that includes it.
$(BUILD)/kernels.cl: worker/opencl/inline.awk $(wildcard kernels/*.h kernels/opencl/*)
	@mkdir -p $(@D)
	@awk -f $< $(sort $(wildcard kernels/opencl/*.cl)) > $@

$(BUILD)/worker/opencl/program.o: $(BUILD)/kernels.cl
$(BUILD)/worker/opencl/program.o $(BUILD)/worker/opencl/program.c.tidy: PREPROCESS += -DKERNEL_SOURCE='"$(BUILD)/kernels.cl"'

# clang leaves it to the driver to define the version.
OPENCL_C = -x cl -cl-std=CL1.2 -D__OPENCL_VERSION__=120 -Xclang -finclude-default-header

# All kernels take the same parameters, and none uses them all.
$(BUILD)/kernels.tidy: $(BUILD)/kernels.cl .clang-tidy
	@for nodes in -DGRID_NODES -UGRID_NODES; do clang-tidy --quiet --config-file=.clang-tidy \
	    --checks=-misc-unused-parameters $< -- $(OPENCL_C) $$nodes 2>/dev/null || exit; done; touch $@

# `make gpu-kernels` compiles the kernels down to each GPU maker's assembly, in every form that a device may ask for.
# It needs no GPU. A file's name lists its variants, and the fixed features are all of them, so that no code is left out.
# NVIDIA's own compiler takes `asm` as a keyword, and clang does not.
VARIANT_nvidia = -target nvptx64-nvidia-nvcl -march=sm_70 -Xclang -target-feature -Xclang +ptx63 -DNVIDIA_PTX -Dasm=__asm__
VARIANT_amd = -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib
VARIANT_fixed = -DFIXED_FEATURES=0xffffffffu
VARIANT_grid = -DGRID_NODES
GPU_KERNELS = $(foreach maker,nvidia amd,$(foreach features,general fixed,$(foreach nodes,exact grid, \
    $(BUILD)/gpu-kernels/$(maker)-$(features)-$(nodes).s)))

.PHONY: gpu-kernels
gpu-kernels: $(GPU_KERNELS)

$(GPU_KERNELS): $(BUILD)/gpu-kernels/%.s: $(BUILD)/kernels.cl worker/opencl/rules.mk
	@mkdir -p $(@D)
	@echo "  CL  $@"
	@clang $(OPENCL_C) $(foreach word,$(subst -, ,$*),$(VARIANT_$(word))) -O1 \
	    -Wall -Wshadow -Wno-unused-function -Werror -S -o $@ $<
