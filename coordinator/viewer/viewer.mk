$(BUILD)/coordinator/viewer/page.o: $(wildcard coordinator/viewer/page/*)
