/* Tests the utilities of common/: parallel loops, files, the log and the environment. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/box_bvh.h"
#include "common/file.h"
#include "common/log.h"
#include "common/parallel.h"
#include "common/scratch.h"
#include "kernels/random.h"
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

enum { POOL_THREADS = 24, PATIENCE = 10000 /* milliseconds */ };

struct contest {
    atomic_int idlers, urgent;
    atomic_bool over;
};

static void idle_briefly(void *context, size_t first, size_t end)
{
    struct contest *contest = context;
    (void)first, (void)end;
    contest->idlers++;
    if (!contest->over)
        usleep(1000);
}

/* It has the whole pool for longer than the other loop's patience, unless threads leave it. */
static void *run_unimportant_loop(void *contest)
{
    parallel_set_priority(PRIORITY_LOW);
    parallel_for((size_t)2 * POOL_THREADS * PATIENCE, 1, idle_briefly, contest);
    return NULL;
}

static void await_partner(void *context, size_t first, size_t end)
{
    struct contest *contest = context;
    (void)first, (void)end;
    contest->urgent++;
    for (int waits = 0; contest->urgent < 2 && waits < PATIENCE; waits++)
        usleep(1000);
    contest->over |= contest->urgent == 2;
    contest->urgent -= !contest->over;
}

TEST(common, an_urgent_loop_takes_threads_from_one_of_low_priority)
{
    struct contest contest = {0};
    parallel_set_threads(POOL_THREADS);
    struct async_task background = async_start(run_unimportant_loop, &contest);
    while (contest.idlers < 50 * POOL_THREADS)
        usleep(1000);
    parallel_for(2, 1, await_partner, &contest);
    CHECK(atomic_exchange(&contest.over, true));
    async_wait(&background);
    parallel_set_threads(0);
    CHECK(contest.idlers == 2 * POOL_THREADS * PATIENCE);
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

static struct box random_box(const void *unused, uint32_t item)
{
    (void)unused;
    vec3 low = {to_fraction(hash_pair(item, 0)), to_fraction(hash_pair(item, 1)), to_fraction(hash_pair(item, 2))};
    return (struct box){low, plus(low, splat(0.2f * to_fraction(hash_pair(item, 3))))};
}

static bool count_item(void *count, uint32_t item)
{
    (void)item;
    ++*(size_t *)count;
    return false;
}

TEST(common, a_box_bvh_finds_each_overlap_once)
{
    for (uint32_t count = 1; count < 2000; count = 3 * count + 1) {
        struct box_bvh bvh = box_bvh_create(NULL, count, random_box);
        size_t pairs = 0, later = 0, all = 0;
        for (uint32_t i = 0; i < count; i++) {
            for (uint32_t other = 0; other < i; other++)
                pairs += boxes_overlap(random_box(NULL, i), random_box(NULL, other));
            box_bvh_search_later(&bvh, i, count_item, &later);
            box_bvh_search(&bvh, random_box(NULL, i), count_item, &all);
        }
        CHECK_THAT(later == pairs && all == 2 * pairs + count, "%zu and %zu for %zu pairs", later, all, pairs);
        box_bvh_free(&bvh);
    }
}

TEST(common, scratch_memory_is_zero_when_it_is_reused)
{
    enum { SIZE = 9 << 20 };
    unsigned char *first = memset(scratch_allocate(SIZE, 1), 0xff, SIZE);
    uintptr_t address = (uintptr_t)first;
    scratch_free(first);
    unsigned char *second = scratch_allocate(SIZE - 5, 1), bits = 0;
    for (size_t i = 0; i < SIZE - 5; i++)
        bits |= second[i];
    CHECK((uintptr_t)second == address && bits == 0);
    scratch_free(second);
    scratch_trim();
}

static size_t allocated_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(common, scratch_memory_that_does_not_fit_is_given_back)
{
    void *large = scratch_allocate(32 << 20, 1);
    size_t peak = allocated_bytes();
    scratch_free(large);
    void *small = scratch_allocate(16 << 20, 1);
    CHECK(allocated_bytes() <= peak);
    scratch_free(small);
    scratch_trim();
}

enum { ROWS = 37, COLUMNS = 1001 };

static void visit_cells(void *row, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((atomic_int *)row)[i]++;
}

static void visit_rows(void *cells, size_t first, size_t end)
{
    for (size_t row = first; row < end; row++)
        parallel_for(COLUMNS, 10, visit_cells, (atomic_int *)cells + row * COLUMNS);
}

TEST(common, nested_loops_visit_each_item_once)
{
    atomic_int *cells = test_keep(allocate((size_t)ROWS * COLUMNS, sizeof *cells), free);
    parallel_set_threads(6);
    parallel_for(ROWS, 16, visit_rows, cells);
    parallel_set_threads(0);
    int wrong = 0;
    for (int i = 0; i < ROWS * COLUMNS; i++)
        wrong += cells[i] != 1;
    CHECK(wrong == 0);
}
