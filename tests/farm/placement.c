/* Tests how ranks divide a host's processors. */
#include <stdio.h>
#include <string.h>

#include "common/launcher.h"
#include "common/messages.h"
#include "common/topology.h"
#include "tests/farm/rank_helpers.h"

static cpu_set_t processors(int first, int end)
{
    cpu_set_t set = {0};
    for (int i = first; i < end; i++)
        CPU_SET(i, &set);
    return set;
}

static bool has_share(const cpu_set_t *rank_cpus, unsigned rank, unsigned ranks, int first, int end)
{
    setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2", true);
    cpu_set_t share = topology_share(rank_cpus, rank, ranks), wanted = processors(first, end);
    unsetenv("HWLOC_SYNTHETIC");
    return CPU_EQUAL(&share, &wanted);
}

TEST(placement, ranks_divide_their_host_along_its_sockets)
{
    cpu_set_t rank_cpus[17];
    for (size_t i = 0; i < COUNT_OF(rank_cpus); i++)
        rank_cpus[i] = processors(0, 16);
    CHECK(has_share(rank_cpus, 0, 1, 0, 16));
    CHECK(has_share(rank_cpus, 0, 2, 0, 8) && has_share(rank_cpus, 1, 2, 8, 16));
    CHECK(has_share(rank_cpus, 0, 3, 0, 4) && has_share(rank_cpus, 1, 3, 4, 8) && has_share(rank_cpus, 2, 3, 8, 16));
    CHECK(has_share(rank_cpus, 5, 16, 5, 6));
    CHECK(has_share(rank_cpus, 5, 17, 0, 0));
}

TEST(placement, only_ranks_with_the_same_binding_divide_it)
{
    cpu_set_t rank_cpus[] = {processors(8, 16), processors(0, 4), processors(8, 16)};
    CHECK(has_share(rank_cpus, 0, 3, 8, 12) && has_share(rank_cpus, 1, 3, 0, 4) && has_share(rank_cpus, 2, 3, 12, 16));
}

#define SETS(mask) " cpuset=\"" mask "\" complete_cpuset=\"" mask "\" nodeset=\"0x1\" complete_nodeset=\"0x1\""

TEST(placement, a_device_is_near_its_own_socket)
{
    const char *machine[] = {
        "<topology version=\"2.0\">\n<object type=\"Machine\"" SETS("0x3") ">",
        "<object type=\"NUMANode\" os_index=\"0\"" SETS("0x3") "/>",
        "<object type=\"Package\"" SETS("0x1") "><object type=\"PU\" os_index=\"0\"" SETS("0x1") "/></object>",
        "<object type=\"Package\"" SETS("0x2") "><object type=\"PU\" os_index=\"1\"" SETS("0x2") "/>",
        "<object type=\"PCIDev\" pci_busid=\"0001:81:02.1\"/></object></object></topology>",
    };
    const char *xml = "";
    for (size_t i = 0; i < COUNT_OF(machine); i++)
        xml = test_text("%s%s\n", xml, machine[i]);
    setenv("HWLOC_XMLFILE", test_write("machine.xml", xml), true);
    cpu_set_t known = topology_near(1 << 16 | 0x81 << 8 | 2 << 3 | 1), unknown = topology_near(0x81 << 8);
    unsetenv("HWLOC_XMLFILE");
    CHECK(CPU_COUNT(&known) == 1 && CPU_ISSET(1, &known));
    CHECK(CPU_COUNT(&unknown) == 0);
}

/* Under mpirun this test only prints the processors that it may use. */
TEST(placement, only_a_binding_that_was_asked_for_stays)
{
    const char *test = "placement.only_a_binding";
    cpu_set_t cpus = topology_allowed_cpus();
    if (launcher_rank() >= 0) {
        fprintf(stderr, "may use %d.\n", CPU_COUNT(&cpus));
        CHECK(CPU_COUNT(&cpus) > 0);
        return;
    }
    CHECK_SAYS(RUN_AS_RANKS(test, "-n", "1"), test_text("may use %d.", CPU_COUNT(&cpus)));
    CHECK_SAYS(RUN_AS_RANKS(test, "-n", "1", "--bind-to", "hwthread"), "may use 1.");
    CHECK_SAYS(
        RUN("taskset", "-c", test_text("%d", sched_getcpu()), "mpirun", "-n", "1", test_build_path("run-tests"), test),
        "may use 1.");
}
