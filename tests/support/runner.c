/* The test program: run-tests [PREFIX...], where a prefix starts "suite.name" and may have wildcards. After a minus
 * sign it leaves those tests out, and the last prefix that matches decides.
 *
 * Much of a test's time goes to waiting or to one thread, so several processes take tests from one list. TEST_PROCESSES
 * in the environment sets how many. */
#include "tests/support/runner.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "tests/support/test.h"

enum { USUAL_PROCESSES = 2 };

struct test {
    const char *suite, *name;
    void (*run)(void);
};

enum outcome { UNFINISHED, PASSED, FAILED };

/* In memory that all processes share. */
struct progress {
    atomic_size_t next;
    enum outcome outcomes[];
};

static struct test *tests;
static size_t test_count;

void test_register(const char *suite, const char *name, void (*run)(void))
{
    APPEND(tests, test_count, (struct test){suite, name, run});
}

static bool is_chosen(const struct test *test, char *const *prefixes)
{
    char *name = text_format("%s.%s", test->suite, test->name);
    bool chosen = (!*prefixes || **prefixes == '-') && fnmatch("slow_*", name, 0) != 0;
    for (; *prefixes; prefixes++) {
        bool minus = **prefixes == '-';
        char *pattern = text_format("%s*", *prefixes + minus);
        if (fnmatch(pattern, name, 0) == 0)
            chosen = !minus;
        free(pattern);
    }
    free(name);
    return chosen;
}

static void choose_tests(char *const *prefixes)
{
    size_t count = 0;
    for (size_t i = 0; i < test_count; i++)
        if (is_chosen(&tests[i], prefixes))
            tests[count++] = tests[i];
    test_count = count;
}

static double processor_seconds(void)
{
    struct rusage own, children;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    const struct timeval parts[] = {own.ru_utime, own.ru_stime, children.ru_utime, children.ru_stime};
    double seconds = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        seconds += (double)parts[i].tv_sec + 1e-6 * (double)parts[i].tv_usec;
    return seconds;
}

/* A test's output is flushed at its end, so that it is not mixed with another's. */
static enum outcome run_test(CU_pSuite suite, const struct test *test)
{
    char *name = text_format("%s.%s", test->suite, test->name);
    double start = clock_seconds(), used = processor_seconds();
    printf("%s ", name);
    bool passed = CU_run_test(suite, CU_add_test(suite, name, test->run)) == CUE_SUCCESS && !CU_get_failure_list();
    for (const CU_FailureRecord *failure = CU_get_failure_list(); failure; failure = failure->pNext)
        printf("\n    %s:%u: %s ", failure->strFileName, failure->uiLineNumber, failure->strCondition);
    if (clock_seconds() - start > 1)
        printf("(%.0f s, %.0f of processor) ", clock_seconds() - start, processor_seconds() - used);
    puts(passed ? "passed" : "FAILED");
    fflush(stdout);
    free(name);
    return passed ? PASSED : FAILED;
}

/* It ends by `exit`, so that the sanitizers look for leaks. */
static _Noreturn void take_tests(struct progress *progress)
{
    static char output[1 << 16];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    if (CU_initialize_registry() != CUE_SUCCESS)
        exit(1);
    CU_pSuite suite = CU_add_suite_with_setup_and_teardown("lightfarm", NULL, NULL, NULL, test_clean_up);
    for (size_t i; (i = atomic_fetch_add(&progress->next, 1)) < test_count;)
        progress->outcomes[i] = run_test(suite, &tests[i]);
    CU_cleanup_registry();
    exit(0);
}

/* Returns whether every process ended well. */
static bool run_processes(struct progress *progress)
{
    const char *wanted = getenv("TEST_PROCESSES");
    for (long count = wanted ? strtol(wanted, NULL, 10) : USUAL_PROCESSES; count > 0; count--)
        if (fork() == 0)
            take_tests(progress);
    bool sound = true;
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            fprintf(stderr, "a test process ended with the wait status %d\n", status);
        sound &= status == 0;
    }
    return sound;
}

int main(int argc, char **argv)
{
    choose_tests(argv + (argc > 0));
    struct progress *progress = mmap(NULL, sizeof *progress + test_count * sizeof(enum outcome), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return 1;
    bool sound = run_processes(progress);
    size_t failed = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (progress->outcomes[i] == PASSED)
            continue;
        printf("%s: %s.%s\n", progress->outcomes[i] == FAILED ? "FAILED" : "NOT FINISHED", tests[i].suite,
               tests[i].name);
        failed++;
    }
    printf("%zu passed, %zu failed\n", test_count - failed, failed);
    return !sound || failed || !test_count;
}
