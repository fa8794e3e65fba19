GODOT_ADDON = $(BUILD)/lightfarm-godot
GODOT_ADDON_FILES = $(GODOT_ADDON)/addons/lightfarm

all: $(GODOT_ADDON).zip

$(GODOT_ADDON).zip: $(wildcard jobs/godot_addon/*) coordinator/export/loaders/godot.gd common/version.h
	@echo "  ZIP $@"
	@rm -rf $(GODOT_ADDON) $@ && mkdir -p $(GODOT_ADDON_FILES)
	@cp LICENSE jobs/godot_addon/*.gd $(GODOT_ADDON_FILES)
	@cp coordinator/export/loaders/godot.gd $(GODOT_ADDON_FILES)/export_loader.gd
	@sed 's/@VERSION@/$(VERSION)/' jobs/godot_addon/plugin.cfg > $(GODOT_ADDON_FILES)/plugin.cfg
	@cd $(GODOT_ADDON) && zip --quiet --recurse-paths $(abspath $@) addons
