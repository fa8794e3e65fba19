BENCHMARKS = $(addprefix $(BUILD)/bench-,speed lights shadows adaptive size)

.PHONY: bench benchmarks
benchmarks: $(BENCHMARKS) $(BUILD)/tests/mocks/kernel_times.so $(BUILD)/lightfarm $(BUILD)/loggia.glb

# make bench JOB=hall.yaml DEVICE=cpu SET="samples=256 bounces=4"
bench: $(BUILD)/bench-speed $(BUILD)/lightfarm $(if $(JOB),,$(BUILD)/loggia.glb)
	@$< $(BUILD)/lightfarm $(or $(DEVICE),auto) $(if $(JOB),"$(JOB)",jobs/loggia.yaml scene=$(abspath $(BUILD)/loggia.glb)) $(SET)

$(BENCHMARKS): $(BUILD)/bench-%: $(BUILD)/tests/bench/%.o \
    $(call objects,$(addprefix tests/bench/,rig request plain town shrubs) $(wildcard jobs/sketch/*.c)) $(BUILD)/liblightfarm.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
