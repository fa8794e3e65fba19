# Libraries that tests load into the program to cause faults. They are never built with sanitizers.
MOCKS = $(BUILD)/tests/mocks

$(BUILD)/run-tests: | $(MOCKS)/libOpenImageDenoise.so.2 \
    $(addprefix $(MOCKS)/,faulty_device.so faulty_helper.so faulty_rank.so faulty_relay.so \
    signal_at_rename.so slow_survey.so stalled_rays.so)

define link_mock
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=c11 $(PREPROCESS) -Wall -Wextra $(WERROR) -O2 -shared -fPIC -o $@ $< -ldl -lm
endef

$(MOCKS)/libOpenImageDenoise.so.2: tests/mocks/fatal_denoiser.c
	$(link_mock)

$(MOCKS)/%.so: tests/mocks/%.c
	$(link_mock)

$(MOCKS)/faulty_helper.so $(MOCKS)/faulty_relay.so: common/protocol.h kernels/scene.h
