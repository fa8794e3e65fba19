/* The test program: run-tests [PREFIX...], where a prefix starts "suite.name". */
#include "tests/support/test.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"

struct test {
    const char *suite, *name;
    void (*run)(void);
};

struct kept {
    void *thing;
    void (*release)(void *thing);
};

static struct test *tests;
static size_t test_count;
static char *program;

/* Of the test that is running: */
static char *folder;
static struct kept *kept;
static size_t kept_count;
static unsigned failures_before;
static double start;

void test_register(const char *suite, const char *name, void (*run)(void))
{
    APPEND(tests, test_count, (struct test){suite, name, run});
}

bool test_check(bool holds, const char *file, int line, const char *format, ...)
{
    char message[2048] = "";
    va_list values;
    va_start(values, format);
    if (!holds)
        vsnprintf(message, sizeof message, format, values);
    va_end(values);
    CU_assertImplementation(holds, line, message, file, "", CU_FALSE);
    return holds;
}

bool test_near(double got, double wanted, double tolerance, const char *file, int line, const char *what)
{
    return test_check(fabs(got - wanted) <= tolerance, file, line, "%s is %.7g, not %.7g within %.3g", what, got,
                      wanted, tolerance);
}

void test_abandon(void)
{
    CU_FAIL_FATAL("the rest of the test cannot run");
    abort();
}

void *test_keep(void *thing, void (*release)(void *thing))
{
    APPEND(kept, kept_count, (struct kept){thing, release});
    return thing;
}

const char *test_path(const char *name)
{
    if (!folder) {
        const char *temporary = getenv("TMPDIR");
        folder = text_format("%s/lightfarm-test-XXXXXX", temporary ? temporary : "/tmp");
        REQUIRE(mkdtemp(folder));
    }
    return test_keep(text_format("%s/%s", folder, name), free);
}

const char *test_build_path(const char *name)
{
    return test_keep(path_beside(program, name), free);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void before_test(void)
{
    failures_before = CU_get_number_of_failures();
    start = clock_seconds();
}

static void after_test(void)
{
    for (; kept_count; kept_count--)
        kept[kept_count - 1].release(kept[kept_count - 1].thing);
    if (clock_seconds() - start > 1)
        printf("(%.0f s) ", clock_seconds() - start);
    if (folder && CU_get_number_of_failures() > failures_before)
        printf("(files kept in %s) ", folder);
    else if (folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(folder);
    folder = NULL;
}

static bool is_chosen(const struct test *test, char **prefixes, int prefix_count)
{
    char *name = text_format("%s.%s", test->suite, test->name);
    bool chosen = prefix_count == 0 && strncmp(name, "slow_", strlen("slow_")) != 0;
    for (int i = 0; i < prefix_count; i++)
        chosen |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    free(name);
    return chosen;
}

int main(int argc, char **argv)
{
    program = realpath("/proc/self/exe", NULL);
    if (!program || CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    for (const struct test *test = tests; test < tests + test_count; test++) {
        if (!is_chosen(test, argv + 1, argc - 1))
            continue;
        CU_pSuite suite = CU_get_suite(test->suite);
        if (!suite)
            suite = CU_add_suite_with_setup_and_teardown(test->suite, NULL, NULL, before_test, after_test);
        CU_add_test(suite, test->name, test->run);
    }
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_tests_run() > 0 && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return !passed;
}
