$(BUILD)/coordinator/export/settings.o: $(wildcard coordinator/export/loaders/*)
