WIDE := $(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),-mavx2 -mfma)
$(BUILD)/common/tracer/wide.o $(BUILD)/common/tracer/wide.c.tidy: PREPROCESS += $(WIDE)
