$(BUILD)/coordinator/export/settings.o $(BUILD)/coordinator/export/godot.o: $(wildcard coordinator/export/loaders/*)
