/* What a thread keeps of the wave of paths that it has in hand. */
#pragma once

#include "kernels/expand.h"
#include "worker/cpu/blockers.h"
#include "worker/cpu/paths.h"

enum { WAVE = 512, VECTOR = 8 };

/* What goes with a ray. */
struct entry {
    vec3 colour;
    vec3 normal; /* that it left */
    uint32_t path;
};

struct queue {
    struct ray rays[WAVE];
    struct entry entries[WAVE];
    uint32_t count;
};

/* Which path of a portion one is. */
struct turn {
    uint32_t item, sample; /* the latter counted from the lease's first */
    uint32_t step;         /* in samples, to the next path that has anything to do */
};

/* Where a path has come to. */
struct point {
    struct receiver receiver;
    const struct guide_cell *cell;
    vec3 throughput;
    uint32_t path;
};

struct pool {
    struct queue paths, lights;
    struct blockers blockers;

    /* By path: */
    struct sequence sequences[WAVE];
    struct turn turns[WAVE];
    struct start starts[WAVE];
    vec4 direct[WAVE];
    vec3 carried[WAVE];
    struct extras extras[WAVE];

    /* By entry of `paths`, the numbers in arrays of their own: */
    struct hit hits[WAVE];
    struct meeting meetings[WAVE];
    struct point points[WAVE];
    uint32_t seeds[WAVE], reversed_samples[WAVE], bits[WAVE];
    vec2 places[WAVE], light_dice[WAVE], onward_dice[WAVE];
};

/* One thread's work on one portion. */
struct errand {
    struct pool *pool;
    const struct world *world;
    const struct geometry *geometry;
    const struct lease_terms *terms;
    const struct batch *batch;
    struct turn next;
    struct shadows shadows; /* its cache lives on from path to path of an item */
    struct ray_counts rays;
};

INLINE void set_sequence(struct pool *pool, uint32_t entry, struct sequence sequence)
{
    pool->seeds[entry] = sequence.seed;
    pool->reversed_samples[entry] = sequence.reversed_sample;
}

/* Writes first and counts after, to spare a branch that cannot be predicted. */
INLINE void push(struct queue *queue, struct branch branch, vec3 normal, uint32_t path)
{
    queue->rays[queue->count] = branch.ray;
    queue->entries[queue->count] = (struct entry){branch.colour, normal, path};
    queue->count += is_lit(branch.colour);
}

INLINE struct branch branch_in(const struct queue *queue, uint32_t entry)
{
    return (struct branch){queue->rays[entry], queue->entries[entry].colour};
}

INLINE void carry(struct pool *pool, uint32_t path, vec3 radiance)
{
    pool->carried[path] = plus(pool->carried[path], radiance);
}
