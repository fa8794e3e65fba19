/* What the kernels of the wavefront share: their parameters, and access to the pool and its ray queues. All take the
 * same parameters, so that the host can set them in one way. */
#pragma once

#include "kernels/opencl/bvh_traversal.h"
#include "kernels/opencl/warp.h"
#include "kernels/opencl/wave.h"
#include "kernels/path_start.h"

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

/* With -DSOME_KERNELS, a program has only those kernels that a -DWITH_name asks for. */
#define KERNEL(name, group_size)                                                                               \
    __kernel IN_GROUPS_OF(group_size) void name(                                                               \
        struct launch launch, GLOBAL float4 *pool, GLOBAL struct queue_counts *counts,                         \
        const GLOBAL struct batch_item *restrict items, const GLOBAL struct fragment *restrict fragments,      \
        GLOBAL vec4 *answer, const GLOBAL uint4 *restrict bvh_nodes, const GLOBAL float4 *restrict bvh_leaves, \
        struct bvh_summary bvh, struct settings settings, struct sky sky, struct lighting_summary summary,     \
        float guide_scale,                                                                                     \
        uint32_t cache_phase_size SCENE_ARRAYS(AS_PARAMETERS) LIGHTING_ARRAYS(AS_PARAMETERS)                   \
            GUIDE_ARRAYS(AS_PARAMETERS) LIGHT_CACHE_ARRAYS(AS_PARAMETERS))

/* Initialisers of structs from those parameters. */
#define KERNEL_WORLD                                                                   \
    {                                                                                  \
        {settings, sky SCENE_ARRAYS(AS_FIELDS)}, {summary LIGHTING_ARRAYS(AS_FIELDS)}, \
            {guide_scale GUIDE_ARRAYS(AS_FIELDS)},                                     \
        {                                                                              \
            cache_phase_size LIGHT_CACHE_ARRAYS(AS_FIELDS)                             \
        }                                                                              \
    }
#define KERNEL_TRAVERSAL              \
    {                                 \
        bvh_nodes, bvh_leaves, bvh, 0 \
    }
#define KERNEL_WAVE          \
    {                        \
        launch, pool, counts \
    }

/* Loads and stores for the pool. Its data is used once, and would otherwise push the scene out of the caches. */
#ifdef NVIDIA_PTX

INLINE float4 load_streaming(const GLOBAL float4 *from)
{
    float4 v;
    asm volatile("ld.global.cs.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "l"(from));
    return v;
}

INLINE void store_streaming(GLOBAL float4 *to, float4 v)
{
    asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w));
}

#else

INLINE float4 load_streaming(const GLOBAL float4 *from)
{
    return *from;
}

INLINE void store_streaming(GLOBAL float4 *to, float4 value)
{
    *to = value;
}

#endif

struct wave {
    struct launch launch;
    GLOBAL float4 *pool;
    GLOBAL struct queue_counts *counts;
};

INLINE uint32_t item_of(struct wave wave, uint32_t path)
{
    return path * wave.launch.items_per_path >> ITEMS_PER_PATH_BITS;
}

INLINE GLOBAL float4 *column(struct wave wave, uint32_t index)
{
    return wave.pool + (size_t)index * wave.launch.capacity;
}

INLINE GLOBAL uint32_t *word_column(struct wave wave, uint32_t index)
{
    return (GLOBAL uint32_t *)column(wave, COLUMN_WORDS) + (size_t)index * wave.launch.capacity;
}

INLINE GLOBAL uint32_t *passed_groups(struct wave wave)
{
    return word_column(wave, WORDS_GROUPS);
}

/* For each first ray, its item and the mask of that item's entry points that it crosses. */
INLINE GLOBAL uint2 *first_ray_entry_points(struct wave wave)
{
    return (GLOBAL uint2 *)word_column(wave, WORDS_ENTRY_MASKS);
}

INLINE GLOBAL struct bvh_entry_points *entry_points_of(struct wave wave, uint32_t item)
{
    _Static_assert(sizeof(struct bvh_entry_points)
                       <= sizeof(uint32_t) * LEAST_ITEM_PATHS * (WORD_COLUMNS - WORDS_ENTRY_POINTS),
                   "the entry points of a wave's items fit in their columns");
    return (GLOBAL struct bvh_entry_points *)word_column(wave, WORDS_ENTRY_POINTS) + item;
}

INLINE GLOBAL struct path_aovs *aovs_of(struct wave wave, uint32_t path)
{
    return (GLOBAL struct path_aovs *)column(wave, COLUMN_AOVS) + path;
}

/* The rays of one kind that leave the paths' vertices at one bounce. */
struct ray_queue {
    GLOBAL float4 *origins, *directions, *colours, *normals;
    GLOBAL uint32_t *attenuated; /* the entries whose rays passed through something translucent */
    GLOBAL struct queue_counts *counts;
    bool of_lights;
};

INLINE struct ray_queue ray_queue_of(struct wave wave, uint32_t queue, uint32_t bounce)
{
    uint32_t first = queue == QUEUE_LIGHTS ? COLUMN_LIGHTS : bounce % 2 * PATH_COLUMNS;
    return (struct ray_queue){column(wave, first + COLUMN_ORIGIN),
                              column(wave, first + COLUMN_DIRECTION),
                              column(wave, first + COLUMN_COLOUR),
                              column(wave, first + COLUMN_NORMAL),
                              word_column(wave, WORDS_ATTENUATED + queue),
                              wave.counts + bounce * QUEUE_KINDS + queue,
                              queue == QUEUE_LIGHTS};
}

INLINE float4 to_float4(vec3 value, float w)
{
    return (float4)(value.x, value.y, value.z, w);
}

INLINE void put_ray(struct ray_queue rays, uint32_t entry, struct weighted_ray weighted, uint32_t path)
{
    store_streaming(rays.origins + entry, to_float4(weighted.ray.origin, weighted.ray.t_max));
    store_streaming(rays.directions + entry, to_float4(weighted.ray.direction, as_float(weighted.ray.alpha_seed)));
    store_streaming(rays.colours + entry, to_float4(weighted.colour, as_float(path)));
}

/* Only a path's first ray may pass through a level of detail, and only a ray to a light has blockers. */
INLINE struct ray get_ray(const struct world *world, struct wave wave, struct ray_queue rays, uint32_t entry)
{
    float4 origin = load_streaming(rays.origins + entry), direction = load_streaming(rays.directions + entry);
    bool may_pass = (world_has(world, FEATURE_GROUPS) && wave.launch.bounce == 0)
                    || (world_has(world, FEATURE_SHADOW_LINKS) && rays.of_lights);
    return (struct ray){from_float4(origin), origin.w, from_float4(direction), as_uint(direction.w),
                        may_pass ? passed_groups(wave)[entry] : 0};
}

/* A hit has no room for its instance, which goes beside the ray's normal. */
INLINE void put_hit_instance(struct ray_queue rays, uint32_t entry, uint32_t instance)
{
    if (MAY_HAVE_INSTANCES)
        store_streaming(rays.normals + entry, (float4)(load_streaming(rays.normals + entry).xyz, as_float(instance)));
}

INLINE uint32_t get_hit_instance(struct ray_queue rays, uint32_t entry)
{
    return MAY_HAVE_INSTANCES ? as_uint(load_streaming(rays.normals + entry).w) : NONE;
}

/* A path needs the normal of the surface that it left only for MIS, against emitters or a sky image. */
INLINE bool keeps_normals(const struct world *world)
{
    return world_has(world, FEATURE_EMITTERS | FEATURE_SKY_IMAGE);
}

/* This needs no atomic: in one launch at most one of a path's rays adds to its radiance. */
INLINE void accumulate(struct wave wave, uint32_t path, vec3 radiance)
{
    GLOBAL float4 *sum = column(wave, COLUMN_RADIANCE) + path;
    store_streaming(sum, load_streaming(sum) + to_float4(radiance, 0));
}

INLINE void accumulate_shadow_ray(struct wave wave, struct ray_queue rays, uint32_t entry, vec3 transmittance)
{
    float4 colour = load_streaming(rays.colours + entry);
    accumulate(wave, as_uint(colour.w), product(from_float4(colour), transmittance));
}
