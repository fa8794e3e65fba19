/* What the stages of a wave share on the device. All take the same parameters, so the host sets them one way. */
#pragma once

#include "kernels/expand.h"
#include "kernels/lanes.h"
#include "kernels/traversal.h"
#include "kernels/wave.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these make declarations. */
#define AS_PARAMETERS(type, name, count) , const GLOBAL type *restrict name, uint32_t count
#define AS_FIELDS(type, name, count) , (GLOBAL type *)name, count
/* NOLINTEND(bugprone-macro-parentheses) */

/* NVIDIA's compiler lifts its limit on registers for a kernel that states the size of its groups. */
#ifdef NVIDIA_PTX
#define IN_GROUPS_OF(size)
#else
#define IN_GROUPS_OF(size) __attribute__((reqd_work_group_size(size, 1, 1)))
#endif

#define STAGE(name, group_size)                                                                                  \
    __kernel IN_GROUPS_OF(group_size) void name(                                                                 \
        struct step step, GLOBAL float4 *pool, GLOBAL struct queue_counts *counts,                               \
        const GLOBAL struct batch_item *restrict items, const GLOBAL struct fragment *restrict fragments,        \
        GLOBAL vec4 *answer, const GLOBAL uint4 *restrict tree_nodes, const GLOBAL float4 *restrict tree_leaves, \
        struct tree_summary tree, struct settings settings, struct sky sky, struct lighting_summary summary,     \
        float guide_scale SCENE_ARRAYS(AS_PARAMETERS) LIGHTING_ARRAYS(AS_PARAMETERS) GUIDE_ARRAYS(AS_PARAMETERS))

/* Initialisers from those parameters. */
#define THE_WORLD                                                                      \
    {                                                                                  \
        {settings, sky SCENE_ARRAYS(AS_FIELDS)}, {summary LIGHTING_ARRAYS(AS_FIELDS)}, \
        {                                                                              \
            guide_scale GUIDE_ARRAYS(AS_FIELDS)                                        \
        }                                                                              \
    }
#define THE_TRAVERSAL                    \
    {                                    \
        tree_nodes, tree_leaves, tree, 0 \
    }
#define THE_WAVE           \
    {                      \
        step, pool, counts \
    }

/* For the pool, which only passes through the caches, and would push the scene out of them. */
#ifdef NVIDIA_PTX

INLINE float4 read_once(const GLOBAL float4 *from)
{
    float4 v;
    asm volatile("ld.global.cs.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "l"(from));
    return v;
}

INLINE void write_once(GLOBAL float4 *to, float4 v)
{
    asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w));
}

#else

INLINE float4 read_once(const GLOBAL float4 *from)
{
    return *from;
}

INLINE void write_once(GLOBAL float4 *to, float4 value)
{
    *to = value;
}

#endif

struct wave {
    struct step step;
    GLOBAL float4 *pool;
    GLOBAL struct queue_counts *counts;
};

INLINE uint32_t item_of(struct wave wave, uint32_t path)
{
    return path * wave.step.items_a_path >> ITEMS_A_PATH_BITS;
}

INLINE GLOBAL float4 *column(struct wave wave, uint32_t index)
{
    return wave.pool + (size_t)index * wave.step.capacity;
}

INLINE GLOBAL uint32_t *word_column(struct wave wave, uint32_t index)
{
    return (GLOBAL uint32_t *)column(wave, COLUMN_WORDS) + (size_t)index * wave.step.capacity;
}

INLINE GLOBAL uint32_t *passed_groups(struct wave wave)
{
    return word_column(wave, WORDS_GROUPS);
}

/* For each first ray, its item and the parts of that item's surroundings that it crosses. */
INLINE GLOBAL uint2 *departures(struct wave wave)
{
    return (GLOBAL uint2 *)word_column(wave, WORDS_DEPARTURES);
}

/* They last until the first hits are shaded. */
INLINE GLOBAL struct surroundings *surroundings_of(struct wave wave, uint32_t item)
{
    _Static_assert(sizeof(struct surroundings) <= LEAST_ITEM_PATHS * sizeof(float4), "they fit in a column");
    return (GLOBAL struct surroundings *)column(wave, COLUMN_LIGHTS) + item;
}

INLINE GLOBAL struct extras *extras_of(struct wave wave, uint32_t path)
{
    return (GLOBAL struct extras *)column(wave, COLUMN_EXTRAS) + path;
}

/* The rays of one kind that leave the paths' points number `bounce`. */
struct rays {
    GLOBAL float4 *origins, *directions, *colours, *normals;
    GLOBAL uint32_t *tinted; /* entries */
    GLOBAL struct queue_counts *counts;
};

INLINE struct rays rays_of(struct wave wave, uint32_t queue, uint32_t bounce)
{
    uint32_t first = queue == QUEUE_LIGHTS ? COLUMN_LIGHTS : bounce % 2 * PATH_COLUMNS;
    return (struct rays){column(wave, first + COLUMN_ORIGIN),     column(wave, first + COLUMN_DIRECTION),
                         column(wave, first + COLUMN_COLOUR),     column(wave, first + COLUMN_NORMAL),
                         word_column(wave, WORDS_TINTED + queue), wave.counts + bounce * QUEUE_KINDS + queue};
}

INLINE float4 to_float4(vec3 value, float w)
{
    return (float4)(value.x, value.y, value.z, w);
}

INLINE void put_branch(struct rays rays, uint32_t entry, struct branch branch, uint32_t path)
{
    write_once(rays.origins + entry, to_float4(branch.ray.origin, branch.ray.reach));
    write_once(rays.directions + entry, to_float4(branch.ray.direction, as_float(branch.ray.key)));
    write_once(rays.colours + entry, to_float4(branch.colour, as_float(path)));
}

/* Only a first ray has a group to pass. */
INLINE struct ray get_ray(const struct world *world, struct wave wave, struct rays rays, uint32_t entry)
{
    float4 origin = read_once(rays.origins + entry), direction = read_once(rays.directions + entry);
    bool may_pass = world_has(world, FEATURE_GROUPS) && wave.step.bounce == 0;
    return (struct ray){from_float4(origin), origin.w, from_float4(direction), as_uint(direction.w),
                        may_pass ? passed_groups(wave)[entry] : 0};
}

/* A path needs the normal that it left only to weigh what it finds against the sampling of lights. */
INLINE bool keeps_normals(const struct world *world)
{
    return world_has(world, FEATURE_EMITTERS | FEATURE_SKY_IMAGE);
}

/* A launch has one ray a path, so no other lane adds to it meanwhile. */
INLINE void carry(struct wave wave, uint32_t path, vec3 radiance)
{
    GLOBAL float4 *carried = column(wave, COLUMN_CARRIED) + path;
    write_once(carried, read_once(carried) + to_float4(radiance, 0));
}

INLINE void carry_shadow_ray(struct wave wave, struct rays rays, uint32_t entry, vec3 through)
{
    float4 colour = read_once(rays.colours + entry);
    carry(wave, as_uint(colour.w), product(from_float4(colour), through));
}
