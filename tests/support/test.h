/* Tests register themselves with CUnit, so a new file needs no list. */
#pragma once

#include <CUnit/CUnit.h>

#include "common/error.h"

void test_register(const char *suite, const char *name, void (*run)(void));

/* A suite whose name starts with "slow_" runs only when asked for by name. */
#define TEST(suite, name)                                                    \
    static void test_##suite##_##name(void);                                 \
    __attribute__((constructor)) static void register_##suite##_##name(void) \
    {                                                                        \
        test_register(#suite, #name, test_##suite##_##name);                 \
    }                                                                        \
    static void test_##suite##_##name(void)

bool test_check(bool holds, const char *file, int line, const char *format, ...) PRINTF_LIKE(4);
bool test_near(double got, double wanted, double tolerance, const char *file, int line, const char *what);
_Noreturn void test_abandon(void);

#define CHECK(holds) test_check(holds, __FILE__, __LINE__, "%s", #holds)
#define CHECK_THAT(holds, ...) test_check(holds, __FILE__, __LINE__, __VA_ARGS__)
#define CHECK_NEAR(got, wanted, tolerance) test_near(got, wanted, tolerance, __FILE__, __LINE__, #got)

/* Ends the test unless it holds. */
#define REQUIRE(holds) ((holds) ? (void)0 : (test_check(false, __FILE__, __LINE__, "%s", #holds), test_abandon()))

/* Returns the thing, which is released when the test ends, however it ends; the latest goes first. */
void *test_keep(void *thing, void (*release)(void *thing));

/* A path in a folder of this test's own, which is removed if the test passes. Valid until the test ends. */
const char *test_path(const char *name);

/* A file beside the test program, such as "lightfarm". Valid until the test ends. */
const char *test_build_path(const char *name);
