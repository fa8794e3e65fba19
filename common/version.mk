# A hash of the program's source files and their names. It needs no git, and only version.o depends on it.
SOURCE_HASH := $(shell sha256sum $(filter-out jobs/% tests/%,$(ALL_CODE)) | sha256sum | cut -c 1-12)

$(BUILD)/source.$(SOURCE_HASH):
	@mkdir -p $(@D) && rm -f $(BUILD)/source.* && touch $@

$(BUILD)/common/version.o: $(BUILD)/source.$(SOURCE_HASH)
$(BUILD)/common/version.o $(BUILD)/common/version.c.tidy: PREPROCESS += -DSOURCE_HASH='"$(SOURCE_HASH)"'
