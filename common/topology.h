/* CPU affinity: decides which processors a rank uses. */
#pragma once

#include <sched.h>
#include <stdint.h>

/* Returns the processors that this process is meant to have. By default mpirun binds each rank to a core or a
 * socket, which does not suit a threaded program, so that is undone here. A binding that the user or Slurm asked for
 * stays. */
cpu_set_t topology_allowed_cpus(void);

/* Returns a rank's share of its allowed processors. The ranks of a host that have the same set divide it along
 * caches and NUMA nodes. If there are more ranks than processors, the result is empty. */
cpu_set_t topology_share(const cpu_set_t *rank_cpus, unsigned host_rank, unsigned host_ranks);

/* Returns the processors on the same socket or NUMA node as a PCI device, or none if that is unknown. The address is
 * domain << 16 | bus << 8 | device << 3 | function. */
cpu_set_t topology_near(uint32_t pci_address);

/* If none of this thread's processors is near the device, moves the thread to the process's allowed processors that
 * are. */
void topology_move_near(uint32_t pci_address);
