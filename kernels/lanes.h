/* What the lanes of a warp do together. All of them must make each call. OpenCL 1.2 has no warps, so without
 * NVIDIA's instructions each lane is a warp of its own. */
#pragma once

#include "kernels/portable.h"

#ifdef NVIDIA_PTX

enum { LANES = 32 };

/* A bit for each lane where it holds. */
INLINE uint32_t ballot(bool holds)
{
    uint32_t bits;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
                 : "=r"(bits)
                 : "r"((uint32_t)holds));
    return bits;
}

INLINE uint32_t from_lane(uint32_t value, uint32_t lane)
{
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
    return value;
}

#else

enum { LANES = 1 };

INLINE uint32_t ballot(bool holds)
{
    return holds;
}

INLINE uint32_t from_lane(uint32_t value, uint32_t lane)
{
    (void)lane;
    return value;
}

#endif

INLINE uint32_t this_lane(void)
{
    return get_local_id(0) % LANES;
}

INLINE uint32_t count_lanes(bool holds)
{
    return popcount(ballot(holds));
}

/* Gives the lanes that want one consecutive numbers from a counter, with one atomic for them all. */
INLINE uint32_t claim(volatile GLOBAL uint32_t *counter, bool wanted)
{
    uint32_t wanting = ballot(wanted), first = 0;
    if (wanting && this_lane() == 0)
        first = atomic_add(counter, (uint32_t)popcount(wanting));
    return from_lane(first, 0) + popcount(wanting & ((1u << this_lane()) - 1));
}

/* Returns whether the counter wrapped round, in one lane. */
INLINE bool add_up(volatile GLOBAL uint32_t *counter, uint32_t amount)
{
    for (uint32_t apart = 1; apart < LANES; apart *= 2)
        amount += from_lane(amount, this_lane() ^ apart);
    return amount && this_lane() == 0 && atomic_add(counter, amount) + amount < amount;
}
