$(BUILD)/coordinator/export/recipe.o: $(wildcard coordinator/export/loaders/*)
