# Its loops over a wave are written to run in vector registers.
$(BUILD)/worker/cpu/paths.o: COMPILE += -fno-trapping-math -ftree-vectorize
