/* The state of a wave: the paths that one thread traces together. */
#pragma once

#include <assert.h>

#include "kernels/path_start.h"
#include "worker/cpu/occluder_grid.h"
#include "worker/cpu/paths.h"

enum { WAVE_SIZE = 512, SIMD_WIDTH = 8 };

/* A structure of arrays, so that a loop over it runs in vector registers. The padding keeps the arrays from sharing
 * sets in the processor's cache. */
struct vec3_soa {
    float x[WAVE_SIZE + 2 * SIMD_WIDTH], y[WAVE_SIZE + 2 * SIMD_WIDTH], z[WAVE_SIZE + 2 * SIMD_WIDTH];
};

/* What goes with a ray. */
struct ray_payload {
    vec3 colour;
    vec3 normal; /* at the vertex that it left */
    uint32_t path;
};

struct cpu_ray_queue {
    struct ray rays[WAVE_SIZE];
    struct ray_payload entries[WAVE_SIZE];
    uint32_t count;
};

/* The entries of a queue of shadow rays that nothing is known to block. */
struct unresolved_rays {
    uint32_t entries[WAVE_SIZE];
    uint32_t count;
};

/* Identifies a path within a chunk. */
struct path_index {
    uint32_t item, sample; /* the sample is counted from the lease's first */
    uint32_t step;         /* in samples, to the next path that has anything to do */
};

struct cpu_wave {
    struct cpu_ray_queue paths, lights;
    struct unresolved_rays unresolved;
    struct occluder_grid occluders;

    /* By path: */
    struct sequence sequences[WAVE_SIZE];
    struct path_index indices[WAVE_SIZE];
    struct path_origin starts[WAVE_SIZE];
    vec4 direct[WAVE_SIZE];
    vec3 path_radiance[WAVE_SIZE];
    struct path_aovs aovs[WAVE_SIZE];

    /* By hit; the random numbers are in separate arrays, for vector registers: */
    struct hit hits[WAVE_SIZE];
    uint32_t hit_entries[WAVE_SIZE]; /* of `paths` */
    uint32_t hit_paths[WAVE_SIZE];
    struct path_vertex vertices[WAVE_SIZE];
    struct two_sided_vertex two_sided[WAVE_SIZE];
    uint32_t seeds[WAVE_SIZE], reversed_samples[WAVE_SIZE], bits[WAVE_SIZE];
    vec2 places[WAVE_SIZE], light_samples[WAVE_SIZE], continuation_samples[WAVE_SIZE];

    /* By ray that has reached a sky image: */
    uint32_t missed_entries[WAVE_SIZE], sky_pixels[WAVE_SIZE];

    /* By path that has not ended: */
    uint32_t live_hits[WAVE_SIZE];
    struct vec3_soa randoms, normals, directions; /* for the warp; the first has no z */

    /* By entry of `lights`, on the sun's map: */
    struct vec3_soa origins, light_directions;
    float t_maxes[WAVE_SIZE];
    int32_t cells[WAVE_SIZE], guesses[WAVE_SIZE], start_heights[WAVE_SIZE];
};

/* One thread's work on one chunk of a lease. */
struct cpu_job {
    struct cpu_wave *wave;
    const struct world *world;
    const struct cpu_geometry *geometry;
    const struct lease_spec *spec;
    const struct batch *batch;
    struct path_index next;
    struct shadow_tracer shadows; /* its cache lives on from path to path of an item */
    struct ray_counts rays;
};

/* Rounds a count up, so that a loop needs no scalar remainder. What the loop computes from stale entries is never used.
 */
INLINE size_t in_whole_vectors(uint32_t count)
{
    return ((size_t)count + SIMD_WIDTH - 1) / SIMD_WIDTH * SIMD_WIDTH;
}

INLINE vec3 vector_at(const struct vec3_soa *vectors, size_t index)
{
    return (vec3){vectors->x[index], vectors->y[index], vectors->z[index]};
}

INLINE void set_vector(struct vec3_soa *vectors, size_t index, vec3 vector)
{
    vectors->x[index] = vector.x, vectors->y[index] = vector.y, vectors->z[index] = vector.z;
}

INLINE void set_sequence(struct cpu_wave *wave, uint32_t entry, struct sequence sequence)
{
    wave->seeds[entry] = sequence.seed;
    wave->reversed_samples[entry] = sequence.reversed_sample;
}

/* Drops a black ray. It writes first and counts after, to avoid a branch that cannot be predicted. */
INLINE void push(struct cpu_ray_queue *queue, struct weighted_ray weighted, vec3 normal, uint32_t path)
{
    queue->rays[queue->count] = weighted.ray;
    queue->entries[queue->count] = (struct ray_payload){weighted.colour, normal, path};
    queue->count += is_lit(weighted.colour);
}

INLINE struct weighted_ray weighted_ray_in(const struct cpu_ray_queue *queue, uint32_t entry)
{
    return (struct weighted_ray){queue->rays[entry], queue->entries[entry].colour};
}

INLINE void add_radiance(struct cpu_wave *wave, uint32_t path, vec3 radiance)
{
    wave->path_radiance[path] = plus(wave->path_radiance[path], radiance);
}

INLINE void draw_wave_samples(struct cpu_wave *wave, uint32_t count, uint32_t bounce)
{
    size_t whole_vectors = in_whole_vectors(count);
    for (size_t i = 0; i < whole_vectors; i++) {
        struct vertex_samples samples =
            draw_vertex_samples((struct sequence){wave->seeds[i], wave->reversed_samples[i]}, bounce);
        wave->light_samples[i].x = samples.light.x, wave->light_samples[i].y = samples.light.y;
        wave->continuation_samples[i].x = samples.continuation.x,
        wave->continuation_samples[i].y = samples.continuation.y;
        wave->bits[i] = samples.bits;
    }
    for (size_t i = 0; bounce == 0 && i < whole_vectors; i++) {
        vec2 place = sobol_2d((struct sequence){wave->seeds[i], wave->reversed_samples[i]}, DIMENSION_POSITION);
        wave->places[i].x = place.x, wave->places[i].y = place.y;
    }
}

INLINE struct vertex_samples samples_of(const struct cpu_wave *wave, uint32_t entry)
{
    return (struct vertex_samples){wave->light_samples[entry], wave->continuation_samples[entry], wave->bits[entry],
                                   reverse_bits(wave->reversed_samples[entry])};
}
