#include <stdio.h>
#include <string.h>

#include "common/messages.h"
#include "common/topology.h"
#include "tests/farm/crowd.h"

static cpu_set_t processors(int first, int end)
{
    cpu_set_t set = {0};
    for (int i = first; i < end; i++)
        CPU_SET(i, &set);
    return set;
}

static bool has_share(const cpu_set_t *claims, unsigned rank, unsigned ranks, int first, int end)
{
    setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2", true);
    cpu_set_t share = topology_share(claims, rank, ranks), wanted = processors(first, end);
    unsetenv("HWLOC_SYNTHETIC");
    return CPU_EQUAL(&share, &wanted);
}

TEST(placement, ranks_divide_their_host_along_its_sockets)
{
    cpu_set_t claims[17];
    for (size_t i = 0; i < COUNT_OF(claims); i++)
        claims[i] = processors(0, 16);
    CHECK(has_share(claims, 0, 1, 0, 16));
    CHECK(has_share(claims, 0, 2, 0, 8) && has_share(claims, 1, 2, 8, 16));
    CHECK(has_share(claims, 0, 3, 0, 4) && has_share(claims, 1, 3, 4, 8) && has_share(claims, 2, 3, 8, 16));
    CHECK(has_share(claims, 5, 16, 5, 6));
    CHECK(has_share(claims, 5, 17, 0, 0));
}

TEST(placement, only_ranks_with_the_same_binding_divide_it)
{
    cpu_set_t claims[] = {processors(8, 16), processors(0, 4), processors(8, 16)};
    CHECK(has_share(claims, 0, 3, 8, 12) && has_share(claims, 1, 3, 0, 4) && has_share(claims, 2, 3, 12, 16));
}

/* Under mpirun this test only prints what it would claim. */
TEST(placement, only_a_binding_that_was_asked_for_stays)
{
    const char *test = "placement.only_a_binding";
    cpu_set_t claim = topology_claim();
    if (messages_launched_rank() >= 0) {
        fprintf(stderr, "claims %d.\n", CPU_COUNT(&claim));
        CHECK(CPU_COUNT(&claim) > 0);
        return;
    }
    CHECK_SAYS(RUN_AS_RANKS(test, "-n", "1"), test_text("claims %d.", CPU_COUNT(&claim)));
    CHECK_SAYS(RUN_AS_RANKS(test, "-n", "1", "--bind-to", "hwthread"), "claims 1.");
    CHECK_SAYS(
        RUN("taskset", "-c", test_text("%d", sched_getcpu()), "mpirun", "-n", "1", test_build_path("run-tests"), test),
        "claims 1.");
}
