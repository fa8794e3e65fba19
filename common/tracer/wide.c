/* On x86-64 this file alone is compiled with AVX2 and FMA. */
#include "common/tracer/meeting.h"

const struct grove_tests WIDE_TESTS = {find_closest, find_any};
