$(BUILD)/simulate: $(call objects,$(addprefix tests/bench/,simulate simulate_command) \
    $(addprefix tests/schedule/,recording replay simulation task_simulation)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
