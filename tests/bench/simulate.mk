$(BUILD)/simulate: $(call objects,tests/bench/simulate.c tests/schedule/simulation.c) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
