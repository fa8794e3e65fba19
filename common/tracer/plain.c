#include "common/tracer/meeting.h"

const struct grove_tests PLAIN_TESTS = {find_closest, find_any};
