#include "common/tracer.h"

#include <string.h>

#include "common/embree.h"
#include "common/memory.h"
#include "common/quads.h"
#include "common/scene.h"
#include "kernels/passage.h"

enum part { PART_OPAQUE, PART_PASSABLE, PART_TRANSLUCENT };

struct tracer {
    const struct scene *scene;
    enum tracer_use use;
    RTCDevice device;
    uint8_t *pairings;    /* for each triangle of `surfaces`, which holds quads */
    RTCScene surfaces;    /* the opaque and the passable part */
    RTCScene translucent; /* without spatial splits, so that a ray meets each triangle once */
};

/* What the filters know of a ray, and what they tell. */
struct query {
    embree_context context; /* first: Embree hands the filters its address */
    const struct tracer *tracer;
    uint32_t key, passed_group;
    bool shadow, tinted;
    uint32_t triangle; /* the opaque one that stopped a shadow ray; the one that a tinted ray ends on */
    struct tint tint;
};

static inline struct spot spot_hit(const struct tracer *tracer, const struct RTCHit *hit)
{
    return quad_spot(tracer->scene, hit->primID, tracer->pairings[hit->primID], (vec2){hit->u, hit->v},
                     (vec3){hit->Ng_x, hit->Ng_y, hit->Ng_z});
}

static void filter_passable(const struct RTCFilterFunctionNArguments *arguments)
{
    struct query *query = (struct query *)arguments->context;
    struct spot spot = spot_hit(query->tracer, (const struct RTCHit *)arguments->hit);
    const struct scene *scene = query->tracer->scene;
    struct coat coat = coat_at(scene, scene->triangles[spot.triangle], spot.weights);
    enum passage passage = passage_through(scene, spot.triangle, coat, query->key, query->passed_group, query->shadow);
    query->tinted |= passage == PASSAGE_TINTED;
    if (passage != PASSAGE_STOPPED)
        arguments->valid[0] = 0;
}

static void filter_translucent(const struct RTCFilterFunctionNArguments *arguments)
{
    struct query *query = (struct query *)arguments->context;
    const struct RTCHit *hit = (const struct RTCHit *)arguments->hit;
    if (hit->primID != query->triangle)
        query->tint = tint_by(query->tint, query->tracer->scene, hit->primID, (vec2){hit->u, hit->v},
                              query->passed_group, query->shadow);
    arguments->valid[0] = 0;
}

/* Only a quad that is a pair has anything well beyond its diagonal. */
static void note_blocker(const struct RTCFilterFunctionNArguments *arguments)
{
    const struct RTCHit *hit = (const struct RTCHit *)arguments->hit;
    if (hit->geomID == PART_OPAQUE)
        ((struct query *)arguments->context)->triangle = hit->primID + (hit->u + hit->v > 1.001f);
}

static void keep_backs(const struct RTCFilterFunctionNArguments *arguments)
{
    const struct RTCHit *hit = (const struct RTCHit *)arguments->hit;
    const struct RTCRay *ray = (const struct RTCRay *)arguments->ray;
    if (hit->Ng_x * ray->dir_x + hit->Ng_y * ray->dir_y + hit->Ng_z * ray->dir_z <= 0)
        arguments->valid[0] = 0;
}

static bool is_in_part(const struct tracer *tracer, uint32_t triangle, enum part part)
{
    const struct scene *scene = tracer->scene;
    const struct surface *surface = &scene->surfaces[scene->triangles[triangle].surface];
    const struct material *material = &scene->materials[surface->material];
    if (!(surface->flags & (tracer->use == TRACER_PICTURE ? SURFACE_SHOWN : SURFACE_CASTS))
        || (tracer->use == TRACER_SOLIDS && !material_is_opaque(material)))
        return false;
    bool fits = part == PART_TRANSLUCENT ? material->transmission > 0
                                         : surface_may_pass(scene, surface) == (part == PART_PASSABLE);
    return fits && scene_triangle_has_area(scene, triangle);
}

/* Embree skips a shape whose corners are out of range. Listing the others so lets it number a shape by its first
 * triangle. */
static void list_shapes(const struct tracer *tracer, enum part part, struct quad *shapes, uint32_t count)
{
    const struct triangle *triangles = tracer->scene->triangles;
    memset(shapes, 0xff, count * sizeof *shapes);
    for (uint32_t i = 0; i < count; i++) {
        if (!is_in_part(tracer, i, part))
            continue;
        bool may_pair = part != PART_TRANSLUCENT && i + 1 < count && is_in_part(tracer, i + 1, part);
        uint8_t pairing = may_pair ? quad_pairing(triangles + i) : UNPAIRED;
        shapes[i] = quad_of(triangles + i, pairing);
        if (part != PART_TRANSLUCENT)
            tracer->pairings[i] = pairing;
        i += pairing != UNPAIRED;
    }
}

/* The translucent part is of triangles, so that its tree has no splits. */
static void attach_part(const struct tracer *tracer, RTCScene target, RTCBuffer positions, enum part part)
{
    const struct scene *scene = tracer->scene;
    uint32_t count = scene->triangle_count;
    while (count && !is_in_part(tracer, count - 1, part))
        count--;
    if (!count)
        return;
    RTCGeometry geometry =
        rtcNewGeometry(tracer->device, part == PART_TRANSLUCENT ? RTC_GEOMETRY_TYPE_TRIANGLE : RTC_GEOMETRY_TYPE_QUAD);
    rtcSetGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, positions, 0, sizeof(vec3),
                         scene->vertex_count);
    enum RTCFormat format = part == PART_TRANSLUCENT ? RTC_FORMAT_UINT3 : RTC_FORMAT_UINT4;
    struct quad *shapes = rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, format, sizeof *shapes, count);
    if (shapes)
        list_shapes(tracer, part, shapes, count);
    if (part != PART_OPAQUE) {
        rtcSetGeometryIntersectFilterFunction(geometry, filter_passable);
        rtcSetGeometryOccludedFilterFunction(geometry, part == PART_PASSABLE ? filter_passable : filter_translucent);
    }
    rtcCommitGeometry(geometry);
    rtcAttachGeometryByID(target, geometry, part);
    rtcReleaseGeometry(geometry);
}

static RTCScene new_scene(RTCDevice device)
{
    RTCScene scene = rtcNewScene(device);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST | EMBREE_FILTERS_BY_RAY);
    return scene;
}

static void build_scenes(struct tracer *tracer)
{
    size_t size = tracer->scene->vertex_count * sizeof(vec3);
    RTCBuffer positions = rtcNewBuffer(tracer->device, size + sizeof(vec4)); /* Embree reads four floats at a time */
    if (!positions)
        return;
    if (size)
        memcpy(rtcGetBufferData(positions), tracer->scene->positions, size);
    tracer->surfaces = new_scene(tracer->device);
    attach_part(tracer, tracer->surfaces, positions, PART_OPAQUE);
    attach_part(tracer, tracer->surfaces, positions, PART_PASSABLE);
    rtcCommitScene(tracer->surfaces);
    tracer->translucent = new_scene(tracer->device);
    attach_part(tracer, tracer->translucent, positions, PART_TRANSLUCENT);
    rtcCommitScene(tracer->translucent);
    rtcReleaseBuffer(positions);
}

struct tracer *tracer_create(const struct scene *scene, enum tracer_use use, struct error *error)
{
    struct tracer *tracer = allocate(1, sizeof *tracer);
    *tracer = (struct tracer){.scene = scene,
                              .use = use,
                              .device = embree_open(use == TRACER_LIGHT, error),
                              .pairings = allocate(scene->triangle_count, 1)};
    if (tracer->device)
        build_scenes(tracer);
    if (tracer->device && embree_check(tracer->device, error))
        return tracer;
    tracer_destroy(tracer);
    return NULL;
}

void tracer_destroy(struct tracer *tracer)
{
    if (!tracer)
        return;
    if (tracer->surfaces)
        rtcReleaseScene(tracer->surfaces);
    if (tracer->translucent)
        rtcReleaseScene(tracer->translucent);
    if (tracer->device)
        rtcReleaseDevice(tracer->device);
    free(tracer->pairings);
    free(tracer);
}

/* These two write field by field: a struct built aside is copied with wider reads than its writes, which stalls. */
static inline void begin_query(struct query *query, const struct tracer *tracer, const struct ray *ray, bool shadow)
{
    query->tracer = tracer;
    query->key = ray->key, query->passed_group = ray->passed_group;
    query->shadow = shadow, query->tinted = false;
    query->triangle = NONE;
}

static inline void copy_ray(struct RTCRay *copy, const struct ray *ray)
{
    copy->org_x = ray->origin.x, copy->org_y = ray->origin.y, copy->org_z = ray->origin.z, copy->tnear = 0;
    copy->dir_x = ray->direction.x, copy->dir_y = ray->direction.y, copy->dir_z = ray->direction.z, copy->time = 0;
    copy->tfar = ray->reach, copy->mask = NONE, copy->id = copy->flags = 0;
}

static inline bool is_blocked(RTCScene scene, struct query *query, RTCFilterFunctionN filter, const struct ray *ray)
{
    struct RTCRay traced;
    copy_ray(&traced, ray);
    embree_occluded(scene, &query->context, filter, &traced);
    return traced.tfar < ray->reach;
}

/* Embree gets the rays back to back: it would stall on what has just been written, and we on what it has just found. */
void tracer_closest_of_run(const struct tracer *tracer, const struct ray *rays, uint32_t count, struct hit *hits)
{
    struct RTCRayHit traced[TRACER_RUN];
    struct query queries[TRACER_RUN];
    count = count < TRACER_RUN ? count : TRACER_RUN;
    for (size_t i = 0; i < count; i++) {
        copy_ray(&traced[i].ray, &rays[i]);
        traced[i].hit.primID = traced[i].hit.geomID = RTC_INVALID_GEOMETRY_ID;
        begin_query(&queries[i], tracer, &rays[i], false);
    }
    for (size_t i = 0; i < count; i++) {
        embree_intersect(tracer->surfaces, &queries[i].context, &traced[i]);
        __builtin_prefetch(tracer->pairings + (traced[i].hit.primID == NONE ? 0 : traced[i].hit.primID));
    }
    for (size_t i = 0; i < count; i++) {
        const struct RTCHit *hit = &traced[i].hit;
        struct spot spot = hit->primID == NONE ? (struct spot){.triangle = NONE} : spot_hit(tracer, hit);
        hits[i] = (struct hit){spot.triangle, spot.weights, traced[i].ray.tfar, queries[i].tinted};
    }
}

struct hit tracer_closest(const struct tracer *tracer, struct ray ray)
{
    struct hit hit;
    tracer_closest_of_run(tracer, &ray, 1, &hit);
    return hit;
}

struct hit tracer_any(const struct tracer *tracer, struct ray ray)
{
    struct query query;
    begin_query(&query, tracer, &ray, true);
    bool blocked = is_blocked(tracer->surfaces, &query, NULL, &ray);
    return (struct hit){.triangle = blocked ? 0 : NONE, .tinted = query.tinted};
}

bool tracer_meets_back(const struct tracer *tracer, struct ray ray)
{
    struct query query;
    begin_query(&query, tracer, &ray, true);
    return is_blocked(tracer->surfaces, &query, keep_backs, &ray);
}

static vec3 gather_tint(const struct tracer *tracer, struct query *query, struct ray ray)
{
    query->tint = (struct tint){0};
    is_blocked(tracer->translucent, query, NULL, &ray);
    return tint_colour(query->tint);
}

vec3 tracer_transmittance(const struct tracer *tracer, struct ray ray, uint32_t *blocker)
{
    struct query query;
    begin_query(&query, tracer, &ray, true);
    bool blocked = is_blocked(tracer->surfaces, &query, blocker ? note_blocker : NULL, &ray);
    if (blocker)
        *blocker = query.triangle;
    return blocked ? splat(0) : query.tinted ? gather_tint(tracer, &query, ray) : splat(1);
}

vec3 tracer_tint(const struct tracer *tracer, struct ray ray, struct hit hit)
{
    if (!hit.tinted)
        return splat(1);
    struct query query;
    begin_query(&query, tracer, &ray, false);
    query.triangle = hit.triangle;
    ray.reach = hit.distance;
    return gather_tint(tracer, &query, ray);
}
