/* Tests the utilities of common/: parallel loops, files, the log and the environment. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "common/parallel.h"
#include "tests/support/test.h"

static void mark_run(void *marks, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        atomic_fetch_add((atomic_int *)marks + i, 1);
}

TEST(common, a_loop_visits_each_item_once)
{
    atomic_int marks[1001] = {0};
    parallel_for(1000, 7, mark_run, marks);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        CHECK(marks[i] == (i < 1000));
}

enum { LOOPS = 300, ITEMS = 64 };

static void *run_loops(void *marks)
{
    for (int i = 0; i < LOOPS; i++)
        parallel_for(ITEMS, 1, mark_run, marks);
    return NULL;
}

TEST(common, loops_of_several_callers_share_the_helpers)
{
    atomic_int marks[3][ITEMS] = {0};
    struct async_task callers[COUNT_OF(marks)];
    unsigned threads = parallel_threads();
    parallel_set_threads(5);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        callers[i] = async_start(run_loops, marks[i]);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        async_wait(&callers[i]);
        for (int item = 0; item < ITEMS; item++)
            CHECK(marks[i][item] == LOOPS);
    }
    parallel_set_threads(threads);
}

TEST(common, a_file_is_read_as_written_within_its_limit)
{
    struct error error;
    struct bytes bytes;
    REQUIRE(folder_make(test_path("a/b"), &error) && file_write(test_path("a/b/c"), "light", 5, &error));
    CHECK(!file_read(test_path("a/b/c"), 4, &bytes, &error) && error.fault == FAULT_INPUT);
    CHECK(!file_read(test_path("a/b"), 1 << 20, &bytes, &error) && strstr(error.message, "not a regular file"));
    REQUIRE(file_read(test_path("a/b/c"), 5, &bytes, &error));
    CHECK(bytes.size == 5 && strcmp((char *)bytes.data, "light") == 0);
    free(bytes.data);
}

TEST(common, control_characters_are_not_printed)
{
    char text[] = "a\033[2J \xc2\x9bK \xc2\xb5m \xc4\x9b";
    make_printable(text);
    CHECK(strcmp(text, "a?[2J ??K \xc2\xb5m \xc4\x9b") == 0);
}

/* A getenv on another thread may be anywhere in the array that it found. */
TEST(common, a_librarys_setenv_leaves_the_array_that_getenv_may_be_reading)
{
    int (*set)(const char *, const char *, int);
    *(void **)&set = dlsym(RTLD_DEFAULT, "setenv"); /* the one that a driver gets */
    REQUIRE(set("LIGHTFARM_TEST_A", "1", false) == 0);
    char **held = environ;
    size_t count = 0;
    while (held[count])
        count++;
    char **before = test_keep(duplicate(held, count + 1, sizeof *held), free);

    CHECK(set("LIGHTFARM_TEST_AB", "2", false) == 0 && set("LIGHTFARM_TEST_AB", "3", false) == 0);
    CHECK(set("LIGHTFARM_TEST_A", "4", true) == 0 && set("LIGHTFARM=TEST", "5", true) == -1);
    CHECK(memcmp(held, before, (count + 1) * sizeof *held) == 0);
    const char *first = getenv("LIGHTFARM_TEST_A"), *second = getenv("LIGHTFARM_TEST_AB");
    CHECK(first && strcmp(first, "4") == 0 && second && strcmp(second, "2") == 0 && !environ[count + 1]);
    unsetenv("LIGHTFARM_TEST_A");
    unsetenv("LIGHTFARM_TEST_AB");
    CHECK(!getenv("LIGHTFARM_TEST_A"));
}
