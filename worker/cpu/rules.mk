# Sums are promised to repeat on one model of processor only, so the stages may fuse what that can.
$(BUILD)/worker/cpu/paths.o: COMPILE += -ffp-contract=fast -fno-trapping-math -ftree-vectorize

# Debug information for the variables of so much inlined code would double the time to compile it.
%/worker/cpu/paths.o: override CFLAGS := $(CFLAGS:-g=-g1)
