# Libraries that tests load into the program to cause faults. They are never built with sanitizers.
MOCKS = $(BUILD)/tests/mocks

$(BUILD)/run-tests: | \
    $(addprefix $(MOCKS)/,fatal_finishing.so faulty_device.so faulty_helper.so faulty_rank.so faulty_relay.so \
    signal_at_rename.so slow_survey.so stalled_rays.so)

$(MOCKS)/%.so: tests/mocks/%.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=c11 $(PREPROCESS) -Wall -Wextra $(WERROR) -O2 -shared -fPIC -o $@ $< -ldl -lm

$(MOCKS)/faulty_helper.so $(MOCKS)/faulty_relay.so: common/protocol.h kernels/scene.h
