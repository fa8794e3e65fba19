/* The flat scene: plain arrays, which a message or a device can hold as they are. Triangles are in world space, but
 * for those of prototypes, which instances place.
 * Positions are relative to an origin amid the scene, so floats keep their precision far from the file's own. */
#pragma once

#include "kernels/triangle_id.h"
#include "kernels/vector.h"

/* The front is the side from which the corners run anticlockwise, in mirrored instances too. May have no area. */
struct ALIGNED(16) triangle {
    uint32_t corners[3]; /* into positions and normals */
    uint32_t surface;
};

enum surface_flag {
    SURFACE_CASTS = 1, /* blocks and bounces light */
    SURFACE_SHOWN = 2, /* appears in pictures: all but the coarser levels of detail */

    /* A surface that is lit on both sides is two that lie back to back. */
    SURFACE_FRONT_HALF = 4, /* casts and emits for both; it is a sheet, and never the skin of a solid */
    SURFACE_BACK_HALF = 8,  /* only receives light */

    SURFACE_SHADOWLESS = 16, /* Shadow rays to lights pass it. Continuation rays hit it, so it still bounces light. */
};

/* One instance of one primitive. */
struct ALIGNED(8) surface {
    uint32_t material;
    uint32_t flags;
    uint32_t object;           /* its node: the surfaces of one object together may enclose a solid */
    uint32_t group;            /* not 0 if another level of detail passes through it */
    uint32_t passed_group;     /* the group that its own texels' rays pass through, or 0 */
    uint32_t attribute_offset; /* added to a corner modulo 2^32, it indexes vertex_attributes; with
                                  MATERIAL_HAS_ATTRIBUTES */
};

/* A mesh that is stored once, in its own space, for many instances that have no lightmap. Its triangles index
 * prototype_positions, and name the surface of its first instance. They are already wound for instances that mirror it,
 * so those have a prototype of their own. */
struct prototype {
    uint32_t first_triangle, triangle_count;
    vec3 low, high; /* its bounds */
};

struct ALIGNED(16) scene_instance {
    vec4 to_world[3];     /* rows, with the translation in w */
    vec3 to_prototype[3]; /* the rows of the inverse, without a translation; zero if the instance has no area */
    uint32_t surface, prototype;
    uint32_t unused;
};

enum map_kind { MAP_BASE, MAP_EMISSION, MAP_TRANSMISSION, MAP_KINDS };

/* What varies over a surface, at one vertex. */
struct ALIGNED(8) vertex_attributes {
    vec2 uvs[MAP_KINDS]; /* each from its map's own UV set, already transformed */
    vec3 colour;
    float alpha;
};

enum wrap { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR };

/* An image and how it is read. Colours are sRGB; alpha, and transmission in red, are linear. */
struct map {
    uint32_t first_pixel;   /* rows run down from v = 0 */
    uint32_t width, height; /* 0: no map */
    uint8_t wrap_u, wrap_v;
    uint16_t nearest; /* 0: bilinear */
};

enum material_flag {
    MATERIAL_HAS_ATTRIBUTES = 1, /* has a map or vertex colours */
    MATERIAL_MASK = 2,
    MATERIAL_BLEND = 4,
    MATERIAL_DOUBLE_SIDED = 8,          /* emits from its back too */
    MATERIAL_DIFFUSE_TRANSMISSION = 16, /* has a struct btdf */
    MATERIAL_RANKED_AS_EMITTER = 32, /* wins coplanar ties as one even while it is switched off, so BVHs stay valid */
};

/* The colours are factors, which maps and vertex colours multiply. */
struct ALIGNED(8) material {
    vec3 albedo;
    float alpha;
    vec3 emission; /* nits */
    float transmission;
    float alpha_cutoff;
    uint32_t flags;
    struct map maps[MAP_KINDS];
};

enum btdf_map_kind { BTDF_COLOUR_MAP, BTDF_FACTOR_MAP, BTDF_MAP_KINDS }; /* in sRGB, and in alpha */

/* A material's diffuse transmission. It is kept apart, so that other scenes have no bytes of it to read or hash. */
struct ALIGNED(8) btdf {
    vec3 colour;
    float factor; /* the share of the diffuse lobe that leaves by the other side */
    struct map maps[BTDF_MAP_KINDS];
    vec3 base_map_mean, colour_map_mean; /* over the parts of its surfaces that transmit */
};

/* A vertex's UVs for a BTDF's maps. */
struct ALIGNED(8) btdf_uvs {
    vec2 of_map[BTDF_MAP_KINDS];
};

enum light_type { LIGHT_SUN, LIGHT_POINT, LIGHT_SPOT, LIGHT_RECT, LIGHT_DISC };

/* An IES profile on an even grid, read bilinearly. Rows run from the light's direction (0) to its opposite (180
 * degrees), both included. Columns go once round it, from `across` towards cross(across, direction). */
struct profile {
    uint32_t first_value;
    uint32_t rows, columns; /* 0: no profile */
};

/* In place of a shadowmask channel, for a lamp whose direct light an engine draws with shadows of its own. */
enum { DRAWN_EVERYWHERE = 4, DRAWN_OFF_LIGHTMAPS = 5 };

struct light {
    uint32_t type;
    vec3 intensity;             /* lux for a sun, candela for a point or spot, nits for a rect or disc */
    vec3 position;              /* the centre */
    vec3 direction;             /* the way light travels; unit */
    vec3 across;                /* unit, at right angles to it: a rect's first side, a cookie's u */
    vec2 size;                  /* of a rect; for a point or spot with a `decay`, 1 and that exponent */
    float radius;               /* of a sphere or disc; for a sun, radians */
    float range;                /* 0: none */
    float cos_inner, cos_outer; /* of a spot; for a rect or disc, cos_outer is that of half its spread */
    struct profile profile;     /* factors on the intensity */
    struct map cookie;          /* spans a spot's outer cone; v runs along cross(direction, across) */
    uint32_t mask_channel;      /* of the shadowmask, for a mixed light; else NONE or a DRAWN_ value */
};

/* The sets of surfaces that a light shines on, and that block it. Each is ALL_SURFACES or a row of `link_sets`, and
 * `blockers` may be NO_SURFACES. */
struct light_links {
    uint32_t receivers, blockers;
};

enum { ALL_SURFACES = 0, MAX_LINK_SETS = 1023, NO_SURFACES = MAX_LINK_SETS + 1 };
enum { PASSABLE_SET = 0 }; /* The first row has the surfaces that need the any-hit test for some light's sake. */

struct sky {
    vec3 radiance;          /* nits; a factor on the image if there is one */
    float rotation;         /* radians, right-handed about +Y */
    uint32_t width, height; /* of sky_pixels; 0: a plain sky */
};

enum { SHADOWMASK_CHANNELS = 4 };
enum layer { LAYER_DIRECTIONAL = 1, LAYER_SHADOWMASK = 2, LAYER_OCCLUSION = 4 };
enum choice { CHOICE_AUTO, CHOICE_OFF, CHOICE_ON };

/* The part of a job that the transport reads. */
struct settings {
    uint32_t seed;
    uint32_t bounces;
    uint32_t russian_roulette;
    uint32_t semi_soft;
    uint32_t shadow_samples;
    uint32_t occluder_cache; /* an enum choice; the one setting that never changes the sums */
    uint32_t layers;
    float occlusion_distance; /* beyond which nothing counts for LAYER_OCCLUSION */
    uint32_t cached;          /* whether paths end in the light cache; set only in the workers' copy */
};

/* What a worker may expect of a bake while it has only the scene. It never changes the sums, and may be left zero. */
struct forecast {
    float paths;        /* that one worker will trace at most */
    float texels;       /* of the whole bake */
    uint32_t has_guide; /* whether a guide with cells will follow */
};

/* Whether a path's first ray can find only direct light, and no layer needs it. */
INLINE bool is_direct_only(const struct settings *settings)
{
    return !settings->bounces && !settings->layers;
}

/* Type, name and count of each array, listed once for all that frees, sends, hashes or uploads a scene. */
#define INSTANCE_ARRAYS(X)                                            \
    X(vec3, prototype_positions, prototype_vertex_count)              \
    X(vec3, prototype_normals, prototype_normal_count)                \
    X(struct triangle, prototype_triangles, prototype_triangle_count) \
    X(struct prototype, prototypes, prototype_count)                  \
    X(struct scene_instance, instances, instance_count)
#define LINK_ARRAYS(X)                                       \
    X(struct light_links, light_links, light_link_count)     \
    X(struct light_links, emitter_links, emitter_link_count) \
    X(uint32_t, link_sets, link_word_count)
#define SURFACE_ARRAYS(X)                                                  \
    X(vec3, positions, vertex_count)                                       \
    X(vec3, normals, normal_count)                                         \
    X(struct triangle, triangles, triangle_count)                          \
    X(struct surface, surfaces, surface_count)                             \
    INSTANCE_ARRAYS(X)                                                     \
    X(struct vertex_attributes, vertex_attributes, vertex_attribute_count) \
    X(struct material, materials, material_count)                          \
    X(float, material_bounces, material_bounce_count)                      \
    X(struct btdf, btdfs, btdf_count)                                      \
    X(struct btdf_uvs, btdf_uvs, btdf_uv_count)                            \
    X(uint32_t, pixels, pixel_count)
#define SCENE_ARRAYS(X)                           \
    SURFACE_ARRAYS(X)                             \
    X(struct light, lights, light_count)          \
    X(float, light_bounces, light_bounce_count)   \
    LINK_ARRAYS(X)                                \
    X(float, profile_values, profile_value_count) \
    X(vec3, sky_pixels, sky_pixel_count)          \
    X(vec3, probes, probe_count)

#define ARRAY_FIELDS(type, name, count)                         \
    GLOBAL type *name; /* NOLINT(bugprone-macro-parentheses) */ \
    uint32_t count;

#define CARD_NORMAL_LENGTH 2.0f

/* There is a normal for each position. It is of unit length, or zero for the face's own, or of CARD_NORMAL_LENGTH on a
 * foliage card. There is a BTDF for each material if any has one, and there are BTDF UVs beside all vertex attributes
 * if any BTDF has a map. There is a `bounce_scale` for each material, or for each light, if any is not 1. Likewise
 * there are links for each light, or for each surface's emission, if any has some. Pixels are RGBA with red in the low
 * byte. Sky pixels are finite and not negative, with the top row first. No struct here has padding, so their bytes can
 * be hashed. */
struct scene {
    struct settings settings;
    struct sky sky;
    SCENE_ARRAYS(ARRAY_FIELDS)
    struct forecast forecast; /* last, since a kernel leaves it out */
};

INLINE uint32_t surface_index_of(const struct scene *scene, triangle_id triangle)
{
    return is_instanced(triangle) ? scene->instances[instance_of(triangle)].surface
                                  : scene->triangles[triangle].surface;
}

INLINE const GLOBAL struct surface *surface_of(const struct scene *scene, triangle_id triangle)
{
    return scene->surfaces + surface_index_of(scene, triangle);
}

INLINE const GLOBAL struct material *material_of(const struct scene *scene, triangle_id triangle)
{
    return scene->materials + surface_of(scene, triangle)->material;
}

/* In words. A row of `link_sets` has a bit for each surface, and then one for the probes. */
INLINE uint32_t link_set_size(uint32_t surface_count)
{
    return surface_count / 32 + 1;
}

INLINE bool link_set_has(const struct scene *scene, uint32_t set, uint32_t surface)
{
    return scene->link_sets[set * link_set_size(scene->surface_count) + surface / 32] >> surface % 32 & 1;
}

INLINE struct light_links links_of_light(const struct scene *scene, uint32_t light)
{
    return scene->light_link_count ? scene->light_links[light] : (struct light_links){ALL_SURFACES, ALL_SURFACES};
}

INLINE struct light_links links_of_emitter(const struct scene *scene, uint32_t surface)
{
    return scene->emitter_link_count ? scene->emitter_links[surface] : (struct light_links){ALL_SURFACES, ALL_SURFACES};
}

INLINE bool is_linked(struct light_links links)
{
    return links.receivers != ALL_SURFACES || links.blockers != ALL_SURFACES;
}
