BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

# Each library with its Debian package: by its name in pkg-config, or by a header if it has none there.
MODULES = ompi-c:libopenmpi-dev hwloc:libhwloc-dev hdf5:libhdf5-dev OpenCL:ocl-icd-opencl-dev yaml-0.1:libyaml-dev \
    jansson:libjansson-dev assimp:libassimp-dev draco:libdraco-dev stb:libstb-dev libwebp:libwebp-dev \
    OpenEXR:libopenexr-dev libmicrohttpd:libmicrohttpd-dev libxxhash:libxxhash-dev
HEADERS = embree$(EMBREE)/rtcore.h:libembree-dev meshoptimizer.h:libmeshoptimizer-dev astcenc.h:libastcenc-dev
TEST_HEADERS = CUnit/CUnit.h:libcunit1-dev
TOOLS = build-essential pkg-config openmpi-bin pocl-opencl-icd zip

names = $(foreach library,$(1),$(firstword $(subst :, ,$(library))))
packages = $(foreach library,$(1),$(lastword $(subst :, ,$(library))))

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# Libraries are looked for as this file is read, so the goals beside `deps` get a make of their own after it.
.PHONY: $(MAKECMDGOALS)
.NOTPARALLEL:
deps:
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update && \
	    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
	    $(TOOLS) $(call packages,$(MODULES) $(HEADERS) $(TEST_HEADERS))'

$(filter-out deps,$(MAKECMDGOALS)): deps
	@$(MAKE) --no-print-directory $@

else

has_module = $(shell pkg-config --exists $(1) 2>/dev/null && echo yes)
has_header = $(shell $(CC) $(CPPFLAGS) -E -include $(1) -x c++ /dev/null >/dev/null 2>&1 && echo yes)

# $(call lacking,TEST,LIBRARIES) lists those that fail the test, and $(call demand,LIBRARIES) stops if there are any.
lacking = $(foreach library,$(2),$(if $(call $(1),$(call names,$(library))),,$(library)))
demand = $(if $(strip $(1)),$(error cannot find $(strip $(call names,$(1))). \
    Run `make deps`, or install what Debian calls $(strip $(call packages,$(1)))))

EMBREE := $(if $(call has_header,embree4/rtcore.h),4,3)

# Contraction is off so that every rank rounds alike, whatever its processor.
PREPROCESS := -I. -I$(BUILD) -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -DEMBREE_MAJOR=$(EMBREE) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(call names,$(MODULES)) 2>/dev/null)) $(CPPFLAGS)
COMPILE = $(PREPROCESS) -pthread -fno-math-errno -ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2 $(WERROR) -MMD -MP
LIBRARIES = $(shell pkg-config --libs $(call names,$(MODULES))) -lembree$(EMBREE) -lmeshoptimizer -lastcenc \
    -lstdc++ -ldl -lm -pthread

files = $(sort $(shell find $(1) -name node_modules -prune -o -name '$(2)' -print))
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(1)))

MAIN = coordinator/cli/main.c
SOURCES := $(filter-out $(MAIN),$(call files,common worker coordinator,*.c) $(call files,common coordinator,*.cpp))
TEST_SOURCES := $(filter-out tests/bench/% tests/fuzz/% tests/mocks/%,$(call files,tests,*.c)) $(wildcard jobs/sketch/*.c) \
    tests/bench/rig.c
ALL_CODE := $(foreach kind,c h cl cpp,$(call files,kernels common worker coordinator jobs tests,*.$(kind)))
SCRIPTS = $(shell grep -rlE --exclude-dir=node_modules '^.(!/bin/(ba)?sh| shellcheck shell=)' .ci coordinator jobs tests)

.PHONY: all test lint format clean
.DELETE_ON_ERROR:

# The path tracer takes far the longest to compile, so it begins first.
all: $(BUILD)/worker/cpu/paths.o $(BUILD)/lightfarm

$(BUILD)/liblightfarm.a: $(call objects,$(SOURCES))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/lightfarm: $(call objects,$(MAIN)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/run-tests: $(call objects,$(TEST_SOURCES)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcunit

$(BUILD)/libraries.found:
	$(call demand,$(call lacking,has_module,$(MODULES)) $(call lacking,has_header,$(HEADERS)))
	@mkdir -p $(@D) && touch $@

$(BUILD)/test-libraries.found: | $(BUILD)/libraries.found
	$(call demand,$(call lacking,has_header,$(TEST_HEADERS)))
	@touch $@

$(call objects,$(filter tests/%,$(TEST_SOURCES))): | $(BUILD)/test-libraries.found

$(BUILD)/%.o: %.c | $(BUILD)/libraries.found
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=c11 $(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.cpp | $(BUILD)/libraries.found
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) -std=c++17 $(COMPILE) $(CXXFLAGS) -c -o $@ $<

# TESTS names the suites or tests to run, by prefix: make test TESTS="atlas job.set"
test: all $(BUILD)/run-tests
	$(BUILD)/run-tests $(TESTS)

lint: $(patsubst %,$(BUILD)/%.tidy,$(filter %.c %.cpp,$(ALL_CODE))) $(BUILD)/kernels.tidy gpu-kernels
	clang-format --dry-run --Werror $(ALL_CODE)
	shellcheck --external-sources $(SCRIPTS)
	.ci/includes

$(BUILD)/%.c.tidy: %.c $(BUILD)/%.o .clang-tidy
	@clang-tidy --quiet $< -- -std=c11 $(PREPROCESS) 2>/dev/null && touch $@

$(BUILD)/%.cpp.tidy: %.cpp $(BUILD)/%.o .clang-tidy
	@clang-tidy --quiet $< -- -std=c++17 $(PREPROCESS) 2>/dev/null && touch $@

format:
	clang-format -i $(ALL_CODE)

clean:
	rm -rf $(BUILD)

# A folder that generates or embeds files, or has a program of its own, keeps those rules beside its code.
include $(call files,common worker coordinator jobs tests,*.mk)
-include $(wildcard $(patsubst %.o,%.d,$(call objects,$(filter %.c %.cpp,$(ALL_CODE)))))

endif
