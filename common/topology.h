/* Which processors a rank uses. */
#pragma once

#include <sched.h>
#include <stdint.h>

/* Those that this process is meant to have. Unasked, mpirun binds each rank to a core or a socket, which suits no
 * program with threads: that is undone here. A binding that the user or Slurm asked for stays. */
cpu_set_t topology_allowed_cpus(void);

/* A rank's part of its claim, which it divides with the ranks of its host that have the same, along caches and
 * memory nodes. With more ranks than processors nobody gets a part: the set is empty. */
cpu_set_t topology_share(const cpu_set_t *rank_cpus, unsigned host_rank, unsigned host_ranks);

/* The processors on the same socket or memory node as a device; none if it is not known. The address is
 * domain << 16 | bus << 8 | device << 3 | function. */
cpu_set_t topology_near(uint32_t pci_address);

/* If this thread's share is wholly far from the device, moves it to the part of the claim that is near. */
void topology_move_near(uint32_t pci_address);
