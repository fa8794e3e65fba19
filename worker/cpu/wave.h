/* What a thread keeps of the wave of paths that it has in hand. */
#pragma once

#include "kernels/path_start.h"
#include "worker/cpu/occluder_grid.h"
#include "worker/cpu/paths.h"

enum { WAVE = 512, VECTOR = 8 };

/* An array for each component, so that a loop over them runs in vector registers. The spare ends keep the arrays from
 * sharing sets in the processor's cache. */
struct vectors {
    float x[WAVE + 2 * VECTOR], y[WAVE + 2 * VECTOR], z[WAVE + 2 * VECTOR];
};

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

/* The entries of a queue of shadow rays that nothing is known to block. */
struct open_rays {
    uint32_t entries[WAVE];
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
    struct open_rays open;
    struct blockers blockers;

    /* By path: */
    struct sequence sequences[WAVE];
    struct turn turns[WAVE];
    struct path_origin starts[WAVE];
    vec4 direct[WAVE];
    vec3 carried[WAVE];
    struct path_aovs aovs[WAVE];

    /* By hit, the numbers in arrays of their own: */
    struct hit hits[WAVE];
    uint32_t hit_entries[WAVE]; /* of `paths` */
    struct meeting meetings[WAVE];
    struct point points[WAVE];
    uint32_t seeds[WAVE], reversed_samples[WAVE], bits[WAVE];
    vec2 places[WAVE], light_samples[WAVE], continuation_samples[WAVE];

    /* By ray that has left for a sky image: */
    uint32_t missed_entries[WAVE], sky_pixels[WAVE];

    /* By path that goes on: */
    uint32_t going[WAVE];                         /* its hit */
    struct vectors headings, normals, directions; /* a heading's z is its weight */

    /* By entry of `lights`, on the sun's map: */
    struct vectors origins, ways;
    float t_maxes[WAVE];
    int32_t cells[WAVE], guesses[WAVE], start_heights[WAVE];
};

/* One thread's work on one portion. */
struct errand {
    struct pool *pool;
    const struct world *world;
    const struct geometry *geometry;
    const struct lease_spec *spec;
    const struct batch *batch;
    struct turn next;
    struct shadow_tracer shadows; /* its cache lives on from path to path of an item */
    struct ray_counts rays;
};

/* A loop over so many needs no slower one for the last few. What it makes of stale entries is never used. */
INLINE size_t in_whole_vectors(uint32_t count)
{
    return ((size_t)count + VECTOR - 1) / VECTOR * VECTOR;
}

INLINE vec3 vector_at(const struct vectors *vectors, size_t index)
{
    return (vec3){vectors->x[index], vectors->y[index], vectors->z[index]};
}

INLINE void set_vector(struct vectors *vectors, size_t index, vec3 vector)
{
    vectors->x[index] = vector.x, vectors->y[index] = vector.y, vectors->z[index] = vector.z;
}

INLINE void set_sequence(struct pool *pool, uint32_t entry, struct sequence sequence)
{
    pool->seeds[entry] = sequence.seed;
    pool->reversed_samples[entry] = sequence.reversed_sample;
}

/* Writes first and counts after, to spare a branch that cannot be predicted. */
INLINE void push(struct queue *queue, struct weighted_ray weighted, vec3 normal, uint32_t path)
{
    queue->rays[queue->count] = weighted.ray;
    queue->entries[queue->count] = (struct entry){weighted.colour, normal, path};
    queue->count += is_lit(weighted.colour);
}

INLINE struct weighted_ray weighted_ray_in(const struct queue *queue, uint32_t entry)
{
    return (struct weighted_ray){queue->rays[entry], queue->entries[entry].colour};
}

INLINE void carry(struct pool *pool, uint32_t path, vec3 radiance)
{
    pool->carried[path] = plus(pool->carried[path], radiance);
}

INLINE void draw_wave_samples(struct pool *pool, uint32_t count, uint32_t bounce)
{
    size_t whole_vectors = in_whole_vectors(count);
    for (size_t i = 0; i < whole_vectors; i++) {
        struct vertex_samples samples =
            draw_vertex_samples((struct sequence){pool->seeds[i], pool->reversed_samples[i]}, bounce);
        pool->light_samples[i].x = samples.light.x, pool->light_samples[i].y = samples.light.y;
        pool->continuation_samples[i].x = samples.continuation.x,
        pool->continuation_samples[i].y = samples.continuation.y;
        pool->bits[i] = samples.bits;
    }
    for (size_t i = 0; bounce == 0 && i < whole_vectors; i++) {
        vec2 place = sobol_2d((struct sequence){pool->seeds[i], pool->reversed_samples[i]}, DIMENSION_POSITION);
        pool->places[i].x = place.x, pool->places[i].y = place.y;
    }
}

INLINE struct vertex_samples samples_of(const struct pool *pool, uint32_t entry)
{
    return (struct vertex_samples){pool->light_samples[entry], pool->continuation_samples[entry], pool->bits[entry]};
}
