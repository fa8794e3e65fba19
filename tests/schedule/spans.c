/* Tests parallel loops over spans. */
#include <string.h>

#include "coordinator/schedule/bucket_queue.h"
#include "tests/support/test.h"

static void add_indices(void *list, struct index_span piece, size_t place)
{
    for (uint32_t index = piece.first; index < piece.end; index++)
        ((uint32_t *)list)[place++] += index;
}

TEST(spans, every_index_is_visited_once_with_its_place_at_any_grain)
{
    static const uint32_t wanted[] = {2, 3, 4, 7, 10, 11, 12, 13, 14, 15, 16, 20, 0};
    struct index_span all[] = {{2, 5}, {7, 8}, {10, 17}, {20, 21}};
    for (size_t grain = 1; grain <= COUNT_OF(wanted); grain++) {
        uint32_t list[COUNT_OF(wanted)] = {0};
        spans_parallel_for(&(struct spans){all, COUNT_OF(all)}, grain, add_indices, list);
        CHECK_THAT(memcmp(list, wanted, sizeof list) == 0, "with a grain of %zu", grain);
    }
}
