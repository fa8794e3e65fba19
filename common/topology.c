#include "common/topology.h"

#include <assert.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <limits.h>

#include "common/launcher.h"
#include "common/memory.h"

static cpu_set_t process_cpus;

cpu_set_t topology_allowed_cpus(void)
{
    cpu_set_t wider;
    sched_getaffinity(0, sizeof process_cpus, &process_cpus);
    if (launcher_bound_by_default(&process_cpus, &wider) && sched_setaffinity(0, sizeof wider, &wider) == 0)
        process_cpus = wider;
    return process_cpus;
}

/* Returns NULL if hwloc fails. Ranks then run without regard to the topology. */
static hwloc_topology_t load_topology(bool with_devices)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return NULL;
    if (with_devices)
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

static cpu_set_t divide(const cpu_set_t *cpus, unsigned part, unsigned parts)
{
    hwloc_topology_t topology = load_topology(false);
    if (!topology)
        return *cpus;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc(), *sets = allocate(parts, sizeof(hwloc_cpuset_t));
    cpu_set_t share = *cpus;
    hwloc_cpuset_from_glibc_sched_affinity(topology, allowed, cpus, sizeof *cpus);
    if (hwloc_topology_restrict(topology, allowed, 0) == 0) {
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

cpu_set_t topology_share(const cpu_set_t *rank_cpus, unsigned host_rank, unsigned host_ranks)
{
    assert(host_rank < host_ranks);
    const cpu_set_t *cpus = &rank_cpus[host_rank];
    unsigned part = 0, parts = 0;
    for (unsigned other = 0; other < host_ranks; other++)
        if (CPU_EQUAL(&rank_cpus[other], cpus)) {
            part += other < host_rank;
            parts++;
        }
    if (parts > (unsigned)CPU_COUNT(cpus))
        return (cpu_set_t){0};
    return parts > 1 ? divide(cpus, part, parts) : *cpus;
}

cpu_set_t topology_near(uint32_t pci_address)
{
    hwloc_topology_t topology = load_topology(true);
    cpu_set_t near = {0};
    if (!topology)
        return near;
    hwloc_obj_t device = hwloc_get_pcidev_by_busid(topology, pci_address >> 16, pci_address >> 8 & 0xff,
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
    if (!CPU_COUNT(&process_cpus) || sched_getaffinity(0, sizeof share, &share) != 0
        || CPU_EQUAL(&share, &process_cpus))
        return;
    cpu_set_t near = topology_near(pci_address);
    CPU_AND(&near, &near, &process_cpus);
    CPU_AND(&share, &share, &near);
    if (CPU_COUNT(&near) && !CPU_COUNT(&share))
        sched_setaffinity(0, sizeof near, &near);
}
