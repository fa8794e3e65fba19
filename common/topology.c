#include "common/topology.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

static cpu_set_t claimed;

/* mpirun, or its daemon on this host. It makes each rank the leader of a process group, wrappers and all. */
static pid_t find_launcher(void)
{
    char *path = text_format("/proc/%d/status", getpgrp()), line[256];
    FILE *status = fopen(path, "re");
    pid_t parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        if (strncmp(line, "PPid:", 5) == 0)
            parent = (pid_t)strtol(line + 5, NULL, 10);
    if (status)
        fclose(status);
    free(path);
    return parent;
}

/* Open MPI 4 passes its options on in the environment; 5 does not, so the launcher's own words are read too. */
static bool mentions_binding(const char *path)
{
    static const char *const signs[] = {"-bind-to",  "binding_policy=", ":pe=",         "-cpu-set",
                                        "-cpu-list", "cpu_set=",        "cpu_list=",    "rankfile",
                                        "pe-list=",  "cpus-per-",       "cpus_per_rank"};
    FILE *words = fopen(path, "re");
    char *word = NULL;
    bool found = false;
    for (size_t size = 0; words && !found && getdelim(&word, &size, 0, words) > 0;)
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            found |= strcasestr(word, signs[i]) != NULL;
    if (words)
        fclose(words);
    free(word);
    return found;
}

static cpu_set_t find_claim(void)
{
    cpu_set_t claim, first_given, launchers;
    CPU_ZERO(&claim);
    sched_getaffinity(0, sizeof claim, &claim);
    pid_t launcher = getenv("OMPI_COMM_WORLD_RANK") ? find_launcher() : 0;
    if (!launcher || sched_getaffinity(launcher, sizeof launchers, &launchers) != 0
        || sched_getaffinity(getpgrp(), sizeof first_given, &first_given) != 0 || !CPU_EQUAL(&claim, &first_given))
        return claim;
    char *command = text_format("/proc/%d/cmdline", launcher);
    bool asked = mentions_binding("/proc/self/environ") || mentions_binding(command);
    free(command);
    return !asked && sched_setaffinity(0, sizeof launchers, &launchers) == 0 ? launchers : claim;
}

cpu_set_t topology_claim(void)
{
    return claimed = find_claim();
}

static cpu_set_t divide(const cpu_set_t *claim, unsigned part, unsigned parts)
{
    hwloc_topology_t topology;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc(), *sets = allocate(parts, sizeof(hwloc_cpuset_t));
    cpu_set_t share = *claim;
    hwloc_topology_init(&topology);
    hwloc_cpuset_from_glibc_sched_affinity(topology, allowed, claim, sizeof *claim);
    if (hwloc_topology_load(topology) == 0 && hwloc_topology_restrict(topology, allowed, 0) == 0) {
        hwloc_obj_t machine = hwloc_get_root_obj(topology);
        hwloc_distrib(topology, &machine, 1, sets, parts, INT_MAX, 0);
        hwloc_cpuset_to_glibc_sched_affinity(topology, sets[part], &share, sizeof share);
    }
    for (unsigned i = 0; i < parts; i++)
        hwloc_bitmap_free(sets[i]);
    free(sets);
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(topology);
    return share;
}

cpu_set_t topology_share(const cpu_set_t *claims, unsigned host_rank, unsigned host_ranks)
{
    const cpu_set_t *claim = &claims[host_rank];
    unsigned part = 0, parts = 0;
    for (unsigned other = 0; other < host_ranks; other++)
        if (CPU_EQUAL(&claims[other], claim)) {
            part += other < host_rank;
            parts++;
        }
    if (parts > (unsigned)CPU_COUNT(claim))
        return (cpu_set_t){0};
    return parts > 1 ? divide(claim, part, parts) : *claim;
}

cpu_set_t topology_near(uint32_t pci_address)
{
    hwloc_topology_t topology;
    hwloc_obj_t device = NULL;
    cpu_set_t near = {0};
    hwloc_topology_init(&topology);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(topology) == 0)
        device = hwloc_get_pcidev_by_busid(topology, pci_address >> 16, pci_address >> 8 & 0xff,
                                           pci_address >> 3 & 0x1f, pci_address & 7);
    if (device)
        hwloc_cpuset_to_glibc_sched_affinity(topology, hwloc_get_non_io_ancestor_obj(topology, device)->cpuset, &near,
                                             sizeof near);
    hwloc_topology_destroy(topology);
    return near;
}

void topology_move_near(uint32_t pci_address)
{
    cpu_set_t share;
    if (!CPU_COUNT(&claimed) || sched_getaffinity(0, sizeof share, &share) != 0 || CPU_EQUAL(&share, &claimed))
        return;
    cpu_set_t near = topology_near(pci_address);
    CPU_AND(&near, &near, &claimed);
    CPU_AND(&share, &share, &near);
    if (CPU_COUNT(&near) && !CPU_COUNT(&share))
        sched_setaffinity(0, sizeof near, &near);
}
