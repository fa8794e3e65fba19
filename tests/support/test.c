#include "tests/support/test.h"

#include <ftw.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "tests/support/runner.h"

struct kept {
    void *thing;
    void (*release)(void *thing);
};

/* Of the test that is running: */
static char *folder;
static struct kept *kept;
static size_t kept_count;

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
    const char *program = test_keep(realpath("/proc/self/exe", NULL), free);
    REQUIRE(program);
    return test_keep(path_beside(program, name), free);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void test_clean_up(void)
{
    for (; kept_count; kept_count--)
        kept[kept_count - 1].release(kept[kept_count - 1].thing);
    if (folder && CU_get_number_of_failures() > 0)
        printf("\n    files are kept in %s", folder);
    else if (folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(folder);
    folder = NULL;
}
