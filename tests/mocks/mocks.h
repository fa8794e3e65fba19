/* Loads the libraries of this folder into a command, to cause faults. */
#pragma once

#include <stdlib.h>

#include "tests/support/command.h"

/* Words for `env` that load the mock of this name. The address sanitizer would insist on being the first library. */
#define WITH_MOCK(name)                                                     \
    test_text("LD_PRELOAD=%s", test_build_path("tests/mocks/" name ".so")), \
        test_text("ASAN_OPTIONS=verify_asan_link_order=0:%s", getenv("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : "")
