$(BUILD)/common/finish/filter_wide.o $(BUILD)/common/finish/filter_wide.c.tidy: \
    PREPROCESS += $(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),-mavx2)
