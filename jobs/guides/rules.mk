.PHONY: guide-scenes guide-pictures

guide-scenes: $(BUILD)/make-guide-scenes $(BUILD)/loggia.glb
	$< $(BUILD)/room.glb $(BUILD)/meadow.glb

guide-pictures: guide-scenes $(BUILD)/lightfarm
	jobs/guides/pictures.sh

$(BUILD)/make-guide-scenes: $(call objects,jobs/guides/main.c jobs/loggia/parts.c $(wildcard jobs/sketch/*.c)) \
    $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
