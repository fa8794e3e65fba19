/* Operations across the lanes of a warp, all of which must make each call. OpenCL 1.2 has no warps, so without NVIDIA's
 * instructions each lane is a warp of its own. */
#pragma once

#include "kernels/portable.h"

#ifdef NVIDIA_PTX

enum { LANES = 32 };

/* Returns a bit for each lane in which the condition holds. */
INLINE uint32_t ballot(bool holds)
{
    uint32_t bits;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
                 : "=r"(bits)
                 : "r"((uint32_t)holds));
    return bits;
}

INLINE uint32_t shuffle(uint32_t value, uint32_t lane)
{
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
    return value;
}

/* After this each lane can read what the others wrote. */
INLINE void warp_barrier(void)
{
    asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
}

#else

enum { LANES = 1 };

INLINE uint32_t ballot(bool holds)
{
    return holds;
}

INLINE uint32_t shuffle(uint32_t value, uint32_t lane)
{
    (void)lane;
    return value;
}

INLINE void warp_barrier(void)
{
}

#endif

INLINE uint32_t this_lane(void)
{
    return get_local_id(0) % LANES;
}

INLINE uint32_t lanes_before(void)
{
    return (1u << this_lane()) - 1;
}

INLINE uint32_t count_lanes(bool holds)
{
    return popcount(ballot(holds));
}

/* Gives consecutive indices from a counter to the lanes that want one, with one atomic for them all. */
INLINE uint32_t warp_append(volatile GLOBAL uint32_t *counter, bool wanted)
{
    uint32_t wanting = ballot(wanted), first = 0;
    if (wanting && this_lane() == 0)
        first = atomic_add(counter, (uint32_t)popcount(wanting));
    return shuffle(first, 0) + popcount(wanting & lanes_before());
}

/* A work group's local memory for group_append_two. Its first work item zeroes `wanted`, before a barrier. */
struct group_append_scratch {
    uint32_t wanted; /* indices wanted: from the first counter in the low half, and from the second in the high */
    uint32_t firsts[2];
};

/* Like warp_append for two counters, with one atomic on each for the whole work group, all of which must make the call.
 * A device does only about one atomic a nanosecond on the same address, and the warps of a short kernel would need
 * more. */
INLINE uint2 group_append_two(volatile __local struct group_append_scratch *scratch, volatile GLOBAL uint32_t *first,
                              bool wants_first, volatile GLOBAL uint32_t *second, bool wants_second)
{
    uint2 wanting = (uint2)(ballot(wants_first), ballot(wants_second));
    uint32_t before = 0;
    if (this_lane() == 0)
        before = atomic_add(&scratch->wanted, popcount(wanting.x) | popcount(wanting.y) << 16);
    before = shuffle(before, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        uint32_t wanted = scratch->wanted;
        uint2 firsts = (uint2)(atomic_add(first, wanted & 0xffff), atomic_add(second, wanted >> 16));
        scratch->wanted = 0, scratch->firsts[0] = firsts.x, scratch->firsts[1] = firsts.y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return (uint2)(scratch->firsts[0] + (before & 0xffff), scratch->firsts[1] + (before >> 16))
           + popcount(wanting & lanes_before());
}

/* Indices that a warp has taken from a counter and not yet given to its lanes. */
struct index_reserve {
    uint32_t next, end;
};

/* Like warp_append, but from a reserve that is topped up with `refill` indices at a time, which is at least LANES. */
INLINE uint32_t warp_take(struct index_reserve *reserve, volatile GLOBAL uint32_t *counter, uint32_t refill,
                          bool wanted)
{
    uint32_t wanting = ballot(wanted), place = popcount(wanting & lanes_before());
    uint32_t left = reserve->end - reserve->next, number = reserve->next + place;
    reserve->next += popcount(wanting);
    if (popcount(wanting) <= left)
        return number;
    uint32_t first = shuffle(this_lane() == 0 ? atomic_add(counter, refill) : 0, 0);
    *reserve = (struct index_reserve){first + popcount(wanting) - left, first + refill};
    return place < left ? number : first + place - left;
}

/* Adds the amounts of all lanes with one atomic. Returns true, in one lane, if the counter wrapped round. */
INLINE bool warp_atomic_add(volatile GLOBAL uint32_t *counter, uint32_t amount)
{
    for (uint32_t apart = 1; apart < LANES; apart *= 2)
        amount += shuffle(amount, this_lane() ^ apart);
    return amount && this_lane() == 0 && atomic_add(counter, amount) + amount < amount;
}
