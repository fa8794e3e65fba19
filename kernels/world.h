/* All that the transport reads: the scene, and the tables for sampling its light that each worker makes from it. */
#pragma once

#include "kernels/guide_tables.h"
#include "kernels/light_cache_tables.h"

/* What a scene uses. A GPU's kernels are compiled for one set, so a scene pays for nothing else. */
enum feature {
    FEATURE_SUNS = 1 << 0,
    FEATURE_LAMPS = 1 << 1,    /* lights with a position */
    FEATURE_EMITTERS = 1 << 2, /* emissive triangles */
    FEATURE_SKY = 1 << 3,      /* one that is not black */
    FEATURE_SKY_IMAGE = 1 << 4,
    FEATURE_PASSABLE = 1 << 5, /* surfaces that some rays pass */
    FEATURE_TRANSLUCENT = 1 << 6,
    FEATURE_GROUPS = 1 << 7,       /* levels of detail */
    FEATURE_SOFT_SHADOWS = 1 << 8, /* more than one shadow ray from a path's first point */
    FEATURE_OCCLUDER_CACHE = 1 << 9,
    FEATURE_LAYERS = 1 << 10,
    FEATURE_PROBES = 1 << 11,
    FEATURE_GUIDE = 1 << 12,
    FEATURE_CUTS = 1 << 13, /* the guide has one for each cell, and they fit the light tree */
    FEATURE_SHADING_RECORDS = 1 << 14,
    FEATURE_SEVERAL_SUNS = 1 << 15,
    FEATURE_CARDS = 1 << 16,
    FEATURE_DIFFUSE_TRANSMISSION = 1 << 17,
    FEATURE_DIFFUSERS = 1 << 18,
    FEATURE_INSTANCES = 1 << 19,
    FEATURE_LIGHT_CACHE = 1 << 20,
    FEATURE_BRIGHT_SPOTS = 1 << 21, /* the guide may have some */
    FEATURE_EMISSION_TABLES = 1 << 22,
    FEATURE_BOUNCE_SCALES = 1 << 23,
    FEATURE_LIGHT_LINKS = 1 << 24,  /* lights that shine on only some surfaces */
    FEATURE_SHADOW_LINKS = 1 << 25, /* surfaces that block only some lights, or none */
    FEATURE_SPLIT_SKY = 1 << 26,    /* see sky_share_of_shadow_rays */

    FEATURE_LIGHTS =
        FEATURE_SUNS | FEATURE_LAMPS | FEATURE_EMITTERS | FEATURE_SKY_IMAGE, /* any that shadow rays aim at */
};

/* The least probability of a child that can reach the receiver at all, since its sibling may be far brighter but behind
 * a wall. */
#define MIN_CHILD_PMF (1.0f / 32)

#define FLATNESS 0.001f /* how far the lights of a flat node may lie from its plane, in radii */

enum { LIGHT_ROOT = 1, LINK_LAMP = 1 << 29, LINK_EMITTER = 1 << 30, LINK_INDEX = LINK_LAMP - 1 };

/* Bounds on a cluster of lights, after Conty Estevez and Kulla 2018, "Importance Sampling of Many Lights with Adaptive
 * Tree Splitting". A node's sibling is at its index ^ 1. */
struct ALIGNED(16) light_node {
    vec3 centre;
    float radius;
    vec3 axis;
    float cos_spread; /* the lights aim within this angle of the axis */
    float candela;
    float cos_fall; /* and shine within this further angle of their aim */
    float range;
    uint32_t link; /* the first of two children, or with LINK_LAMP a light, or with LINK_EMITTER an emitter */
    uint32_t parent;
    float alike_beyond; /* beyond this squared distance, its children differ in intensity alone */
    float first_pmf;    /* the probability of the first child there */
    uint32_t flat;      /* they all lie in the plane through the centre, and shine to the axis's side of it */
};

/* All that a hit needs of a triangle that has no vertex colours and no map but the base map. */
struct ALIGNED(16) shading_record {
    vec2 uvs[3];
    uint32_t material; /* NONE if the triangle needs more */
    uint32_t unused;
};

/* A row of the sky image, as spans in y. */
struct sky_band {
    float drop; /* from straight up to its top */
    float depth;
};

/* A sphere round a sheet with diffuse transmission that a lamp lights. */
struct diffuser {
    vec3 centre;
    float radius;
    float candela; /* that it passes on, as a mean over all directions */
};

/* Where a triangle's CDFs are: that of its rows, and then one for each row. */
struct emission_table {
    uint32_t first, side;
    float mean; /* of the emission's brightness, in nits */
};

#define LIGHTING_ARRAYS(X)                                          \
    X(struct shading_record, shading_records, shading_record_count) \
    X(uint32_t, suns, sun_count)                                    \
    X(uint32_t, mixed_lights, mixed_light_count)                    \
    X(struct light_node, nodes, node_count)                         \
    X(uint32_t, emitter_nodes, emitter_node_count)                  \
    X(float, emitter_cdfs, emitter_cdf_count)                       \
    X(struct emission_table, emission_tables, emission_table_count) \
    X(float, emission_cdfs, emission_cdf_count)                     \
    X(struct diffuser, diffusers, diffuser_count)                   \
    X(struct sky_band, sky_bands, sky_band_count)                   \
    X(uint32_t, sky_guide_tables, sky_guide_table_count)            \
    X(float, sky_row_cdf, sky_row_count)                            \
    X(float, sky_column_cdfs, sky_column_count)

/* A sun's cone of directions, ready to be sampled. */
struct sun_cone {
    struct frame frame; /* its z points at the sun */
    float depth;        /* 1 - cos(half angle) */
    vec3 irradiance;    /* of a sample: the radiance over the pdf */
};

struct lighting_summary {
    uint32_t features;
    float sky_lux;            /* about what sampling the sky image brings to a surface in the open */
    float sky_floor;          /* the brightness that its samples leave to cosine rays */
    struct sun_cone lone_sun; /* unless there are several */
};

/* An emitter is a triangle in world space or a whole instance, and the instances are numbered after the triangles. If
 * anything emits, `emitter_nodes` has an entry for each. That is its leaf in the light tree if continuation rays can
 * hit it too, and otherwise NONE. If an instance emits, `emitter_cdfs` has a CDF over each prototype's triangles, by
 * their power. The sky has a CDF of its rows, and one within each row. */
struct lighting {
    struct lighting_summary summary;
    LIGHTING_ARRAYS(ARRAY_FIELDS)
};

struct world {
    struct scene scene;
    struct lighting lighting;
    struct guide guide;
    struct light_cache cache;
};

INLINE bool world_has(const struct world *world, uint32_t features)
{
#ifdef FIXED_FEATURES
    return (FIXED_FEATURES & features) != 0;
#else
    return (world->lighting.summary.features & features) != 0;
#endif
}

/* A point that gathers light. On a surface the light is weighted by the cosine to the normal, and at a probe it is not.
 */
struct receiver {
    vec3 position;
    vec3 normal; /* zero at a probe */
};

INLINE bool is_probe(const struct world *world, struct receiver receiver)
{
    return world_has(world, FEATURE_PROBES) && dot3(receiver.normal, receiver.normal) == 0;
}

/* The cosine factor for a direction. It is negative below a surface's horizon. */
INLINE float facing(const struct world *world, struct receiver receiver, vec3 direction)
{
    return is_probe(world, receiver) ? 1 : dot3(receiver.normal, direction);
}

/* One direction towards a light. */
struct light_sample {
    vec3 direction;
    float t_max;     /* of a shadow ray, which ends just short of the light */
    vec3 irradiance; /* radiance over pdf: lux on a surface that faces it */
    float pdf;       /* per steradian if a continuation ray could hit this light too, else 0 */
};
