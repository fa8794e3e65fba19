$(BUILD)/coordinator/export/plan.o: $(wildcard coordinator/export/loaders/*)
