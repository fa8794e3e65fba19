/* Looks up the bounced light at a hit. A hit that has none goes on as in a traced bake, so a gap in the cache adds
 * noise and no bias. Direct light is never cached: its hard edges and hot spots would not fit the cells. */
#pragma once

#include "kernels/path.h"

/* A triangle that walls have cut into more pieces is cached on its largest alone. */
enum { MOST_CACHE_PIECES = 32 };

INLINE bool builds_cache(const struct world *world, struct vertex_samples samples)
{
    return world_has(world, FEATURE_LIGHT_CACHE) && samples.number >> CACHE_SAMPLE_SHIFT;
}

/* How many times light has been reflected if it leaves this vertex. An anchor stands for a path's first hit. Where the
 * phases read each other, each adds a bounce, and the first leaves room for the second. */
INLINE uint32_t reflections_at(const struct world *world, struct vertex_samples samples, uint32_t bounce)
{
    if (!builds_cache(world, samples))
        return bounce;
    bool is_root = phase_read_by(samples.number) == NONE && world->scene.settings.bounces >= AMPLE_BOUNCES;
    return bounce + (is_root ? 2 : 1);
}

INLINE vec2 apply_map(struct barycentric_map map, vec2 at)
{
    return (vec2){map.origin.x + map.along_u.x * at.x + map.along_v.x * at.y,
                  map.origin.y + map.along_u.y * at.x + map.along_v.y * at.y};
}

/* Returns NULL if the place has no lightmap on that side. */
INLINE const GLOBAL struct cache_piece *find_cache_piece(const struct light_cache *cache, struct hit hit, bool front)
{
    const GLOBAL struct cache_piece *piece = cache->cache_pieces + (uint32_t)hit.triangle;
    for (;; piece = cache->cache_pieces + piece->next) {
        vec2 own = apply_map(piece->to_own, hit.barycentrics);
        if (piece->columns && (piece->texel_size > 0) == front && lesser(own.x, own.y) >= 0 && own.x + own.y <= 1)
            return piece;
        if (!piece->next)
            return 0;
    }
}

/* A ray must be this many texels long to end in the cache, or the noise of a few cells would show on the surface beside
 * them. In the last phase the length grows with the sample's number, so a bake converges to a traced one. */
INLINE float least_cached_length(uint32_t sample)
{
    float last_phase = (float)cache_phase(CACHE_PHASES - 1).first_reader;
    return 4 * (sample >> CACHE_SAMPLE_SHIFT ? 1 : sqrtf(greater((float)sample / last_phase, 1.0f)));
}

/* The cache's own bounces add to those of the path that reads it. In a white crevice, where light bounces many times, a
 * late read would go far beyond the job's limit. */
INLINE uint32_t last_cached_reflection(const struct world *world)
{
    return world->scene.settings.bounces < AMPLE_BOUNCES ? 1 : world->scene.settings.bounces / 3;
}

/* Within this many texels of a lamp or emitter, bounced light changes too fast for the cells. */
#define LEAST_LIGHT_DISTANCE 4.0f

struct cache_lookup {
    const GLOBAL uint32_t *entry; /* NULL if there is none to read */
    uint32_t pixel;               /* its bit for the hit */
    float texel_size;
};

/* `front` is the side of the triangle that the ray came from. A later hit may be nearer, since the bounces before it
 * spread its error. */
INLINE struct cache_lookup locate_in_cache(const struct world *world, struct hit hit, bool front,
                                           struct vertex_samples samples, uint32_t bounce)
{
    const struct light_cache *cache = &world->cache;
    struct cache_lookup none = {0, 0, 0};
    uint32_t phase = phase_read_by(samples.number);
    uint32_t reflections = reflections_at(world, samples, bounce);
    bool is_exact = reflections == 1;
    if (phase == NONE || phase * cache->phase_size >= cache->cache_entry_count || is_instanced(hit.triangle)
        || reflections > last_cached_reflection(world))
        return none;
    const GLOBAL struct cache_piece *piece = find_cache_piece(cache, hit, front);
    if (!piece || hit.distance < fabsf(piece->texel_size) * least_cached_length(samples.number) / (is_exact ? 1 : 2))
        return none;
    vec2 place = apply_map(piece->to_page, hit.barycentrics);
    uint32_t x = (uint32_t)clamped(place.x, 0.0f, 2.0f * piece->columns - 1);
    uint32_t y = (uint32_t)clamped(place.y, 0.0f, 2.0f * piece->rows - 1);
    uint32_t index = phase * cache->phase_size + piece->first_entry + y / 2 * piece->columns + x / 2;
    return (struct cache_lookup){cache->cache_entries + index, entry_pixel(x, y), fabsf(piece->texel_size)};
}

INLINE bool is_cached(const struct world *world, struct cache_lookup lookup)
{
    return world_has(world, FEATURE_LIGHT_CACHE) && lookup.entry && *lookup.entry & lookup.pixel;
}
