.PHONY: demo
demo: $(BUILD)/lightfarm $(BUILD)/loggia.glb
	$(BUILD)/lightfarm bake jobs/loggia.yaml --set scene=$(abspath $(BUILD)/loggia.glb) -o $(BUILD)/demo.h5 --overwrite
	$(BUILD)/lightfarm render $(BUILD)/demo.h5 -o $(BUILD)/demo.png
	$(BUILD)/lightfarm render $(BUILD)/demo.h5 -o $(BUILD)/demo-night.png --scenario night
	@echo "The pictures are $(BUILD)/demo.png and $(BUILD)/demo-night.png"

$(BUILD)/loggia.glb: $(BUILD)/make-loggia
	@$< $@

$(BUILD)/make-loggia: $(call objects,$(wildcard jobs/loggia/*.c jobs/sketch/*.c)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

EXTENSION = $(BUILD)/lightfarm-blender

all: $(EXTENSION).zip

$(EXTENSION).zip: $(wildcard $(addprefix jobs/,*.py blender_extension/*.* lightfarm_blender/*.py)) common/version.h
	@echo "  ZIP $@"
	@rm -rf $(EXTENSION) $@ && mkdir -p $(EXTENSION)/lightfarm_blender
	@cp LICENSE jobs/blender_job.py jobs/blender_extension/*.py $(EXTENSION)
	@cp jobs/lightfarm_blender/*.py $(EXTENSION)/lightfarm_blender
	@sed 's/@VERSION@/$(VERSION)/' jobs/blender_extension/blender_manifest.toml > $(EXTENSION)/blender_manifest.toml
	@cd $(EXTENSION) && zip --quiet --recurse-paths $(abspath $@) .
