# make fuzz runs each reader under libFuzzer, ASan and UBSan; make fuzz-gltf runs one. It needs clang.
FUZZ_SECONDS ?= 600
FUZZ_READERS = job gltf ies
FUZZ_OTHERS = archive request
FUZZERS = $(FUZZ_READERS) $(FUZZ_OTHERS)
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_FLAGS = -O1 -g1 -DPLAIN_PATHS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
FUZZ_SOURCES = tests/import/readers.c tests/import/spoil.c $(filter coordinator/job/% coordinator/import/%,$(SOURCES)) \
    $(addprefix common/,box_bvh.c error.c exr.cpp file.c grouping.c instances.c log.c memory.c name_list.c parallel.c \
        pinned.c process.c scene.c sheets.c signals.c weld.c)

.PHONY: fuzz fuzz-programs
fuzz: $(addprefix fuzz-,$(FUZZERS))

fuzz-programs:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=clang CXX=clang++ CFLAGS='$(FUZZ_FLAGS)' \
	    $(addprefix $(FUZZ_BUILD)/feed-,$(FUZZERS))

# No fuzzer traces paths, and clang takes minutes to instrument the inlined path tracer.
%/fuzz/worker/cpu/paths.o: override CFLAGS = -O1 -DPLAIN_PATHS

$(addprefix fuzz-,$(FUZZERS)): fuzz-%: fuzz-programs
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/feed-$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -rss_limit_mb=4096 $(FUZZ_OPTIONS) \
	    -artifact_prefix=$(FUZZ_BUILD)/ $(FUZZ_BUILD)/corpus/$* tests/fuzz/seeds/$*

$(addprefix $(BUILD)/feed-,$(FUZZ_READERS)): $(BUILD)/feed-%: tests/fuzz/reader.c $(call objects,$(FUZZ_SOURCES))
	@echo "  LD  $@"
	@$(CC) -std=c11 $(PREPROCESS) -DFEED=feed_$* $(CFLAGS) -fsanitize=fuzzer -fsanitize-link-c++-runtime \
	    -o $@ $^ $(LIBRARIES)

$(addprefix $(BUILD)/feed-,$(FUZZ_OTHERS)): $(BUILD)/feed-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) -fsanitize=fuzzer -fsanitize-link-c++-runtime -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/import/mutation.o: $(wildcard tests/fuzz/seeds/*/*)
