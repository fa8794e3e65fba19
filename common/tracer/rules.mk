WIDE := $(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),-mavx2 -mfma)
$(BUILD)/common/tracer/wide.o $(BUILD)/common/tracer/wide.c.tidy: PREPROCESS += $(WIDE)

# Fusing an edge's products would open cracks, whatever the user's flags allow.
$(BUILD)/common/tracer/plain.o $(BUILD)/common/tracer/wide.o: override CFLAGS += -ffp-contract=off
