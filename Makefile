BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

DEBIAN_PACKAGES = build-essential pkg-config libopenmpi-dev openmpi-bin libhwloc-dev libhdf5-dev \
    ocl-icd-opencl-dev pocl-opencl-icd libcunit1-dev libembree-dev libyaml-dev libjansson-dev libassimp-dev \
    libmeshoptimizer-dev libdraco-dev libstb-dev libwebp-dev libopenexr-dev libmicrohttpd-dev libxxhash-dev

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# Libraries are looked for as this file is read, so the goals beside `deps` get a make of their own after it.
.PHONY: $(MAKECMDGOALS)
.NOTPARALLEL:
deps:
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update && \
	    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(DEBIAN_PACKAGES)'

$(filter-out deps,$(MAKECMDGOALS)): deps
	@$(MAKE) --no-print-directory $@

else

MAKEFLAGS += -j$(shell nproc)
MODULES = ompi-c hwloc hdf5 OpenCL yaml-0.1 jansson assimp draco stb libwebp OpenEXR libmicrohttpd libxxhash
EMBREE ?= $(if $(wildcard /usr/include/embree4),4,3)

# Contraction is off so that every rank rounds alike, whatever its processor.
PREPROCESS = -I. -I$(BUILD) -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -DEMBREE_MAJOR=$(EMBREE) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(MODULES))) $(CPPFLAGS)
PREPROCESS := $(PREPROCESS)
COMPILE = $(PREPROCESS) -pthread -fno-math-errno -ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2 $(WERROR) -MMD -MP
LIBRARIES = $(shell pkg-config --libs $(MODULES)) -lembree$(EMBREE) -lmeshoptimizer -lstdc++ -ldl -lm -pthread

files = $(sort $(shell find $(1) -name node_modules -prune -o -name '$(2)' -print))
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(1)))

MAIN = coordinator/cli/main.c
SOURCES := $(filter-out $(MAIN),$(call files,common worker coordinator,*.c) $(call files,common coordinator,*.cpp))
TEST_SOURCES := $(filter-out tests/bench/% tests/fuzz/%,$(call files,tests,*.c)) $(wildcard jobs/sketch/*.c)
ALL_CODE := $(foreach kind,c h cl cpp,$(call files,kernels common worker coordinator jobs tests,*.$(kind)))
SCRIPTS = $(shell grep -rlE --exclude-dir=node_modules '^.(!/bin/(ba)?sh| shellcheck shell=)' .ci coordinator jobs tests)

.PHONY: all test lint format clean
.DELETE_ON_ERROR:

all: $(BUILD)/lightfarm

$(BUILD)/liblightfarm.a: $(call objects,$(SOURCES))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/lightfarm: $(call objects,$(MAIN)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/run-tests: $(call objects,$(TEST_SOURCES)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcunit

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=c11 $(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) -std=c++17 $(COMPILE) $(CXXFLAGS) -c -o $@ $<

# TESTS names the suites or tests to run, by prefix: make test TESTS="atlas job.set"
test: $(BUILD)/lightfarm $(BUILD)/run-tests
	$(BUILD)/run-tests $(TESTS)

lint: $(patsubst %,$(BUILD)/%.tidy,$(filter %.c %.cpp,$(ALL_CODE))) $(BUILD)/kernels.tidy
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
include $(call files,worker coordinator jobs tests,*.mk)
-include $(if $(wildcard $(BUILD)),$(call files,$(BUILD),*.d))

endif
