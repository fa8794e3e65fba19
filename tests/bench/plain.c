#include "tests/bench/plain.h"

#include <stdatomic.h>
#include <string.h>

#include "common/clock.h"
#include "common/embree.h"
#include "common/parallel.h"
#include "kernels/random.h"
#include "tests/bench/rig.h"

static const float ALBEDO = 0.5f, SUN_LUX = 10;

struct loop {
    RTCScene bvh;
    vec3 sunwards;
    float gap; /* between a surface and the rays that leave it */
    uint32_t bounces, samples;
    struct receiver *starts;
    float *lux; /* of each start */
    size_t start_count;
    _Atomic uint64_t rays;
};

static struct RTCRay ray_from(const struct loop *loop, struct receiver point, vec3 direction)
{
    vec3 origin = plus_scaled(point.position, point.normal, loop->gap);
    return (struct RTCRay){origin.x, origin.y, origin.z, 0, direction.x, direction.y, direction.z, 0, FAR, NONE, 0, 0};
}

static bool is_clear(const struct loop *loop, struct receiver point, vec3 direction)
{
    struct RTCRay ray = ray_from(loop, point, direction);
    embree_occluded(loop->bvh, &(embree_context){0}, &ray);
    return ray.tfar > 0;
}

/* Moves the point to where the ray hits, if it hits anything. */
static bool advance(const struct loop *loop, struct receiver *point, vec3 direction)
{
    struct RTCRayHit query = {.ray = ray_from(loop, *point, direction), .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    embree_intersect(loop->bvh, &(embree_context){0}, &query);
    if (query.hit.geomID == RTC_INVALID_GEOMETRY_ID)
        return false;
    vec3 origin = {query.ray.org_x, query.ray.org_y, query.ray.org_z};
    vec3 face = normalised((vec3){query.hit.Ng_x, query.hit.Ng_y, query.hit.Ng_z});
    *point = (struct receiver){plus_scaled(origin, direction, query.ray.tfar),
                               scaled(face, dot3(face, direction) < 0 ? 1 : -1)};
    return true;
}

static float next_fraction(uint32_t *state)
{
    return to_fraction(hash(++*state));
}

/* The last ray only asks whether it reaches the sky. */
static float follow_path(const struct loop *loop, struct receiver point, uint32_t *state, uint64_t *rays)
{
    float lux = 0, share = 1;
    for (uint32_t bounce = 0;; bounce++, share *= ALBEDO) {
        float cosine = dot3(point.normal, loop->sunwards);
        *rays += 1 + (cosine > 0);
        if (cosine > 0 && is_clear(loop, point, loop->sunwards))
            lux += share * SUN_LUX * cosine;
        float first = next_fraction(state);
        vec3 direction = sample_cosine_hemisphere(point.normal, (vec2){first, next_fraction(state)});
        if (bounce == loop->bounces)
            return is_clear(loop, point, direction) ? lux + share * PI : lux;
        if (!advance(loop, &point, direction))
            return lux + share * PI;
    }
}

static void trace_starts(void *context, size_t first, size_t end)
{
    struct loop *loop = context;
    uint32_t state = hash((uint32_t)first);
    uint64_t rays = 0;
    embree_prepare_thread();
    for (size_t i = first; i < end; i++) {
        float sum = 0;
        for (uint32_t sample = 0; sample < loop->samples; sample++)
            sum += follow_path(loop, loop->starts[i], &state, &rays);
        loop->lux[i] = sum / loop->samples;
    }
    loop->rays += rays;
}

/* The middles of the texels of every `stride`-th tile. */
static void find_starts(struct loop *loop, const struct rig *rig, size_t stride)
{
    struct raster raster = {0};
    for (size_t tile = 0; tile < rig->layout.tile_count; tile += stride) {
        raster_tile(&raster, &rig->layout, tile);
        for (const struct texel *texel = raster.texels; texel < raster.texels + raster.texel_count; texel++) {
            struct receiver start = texel_middle(&rig->scene, &raster, texel);
            if (length3(start.normal) > 0)
                APPEND(loop->starts, loop->start_count, start);
            loop->gap = greater(loop->gap, 1e-5f * largest(abs3(start.position)));
        }
    }
    raster_free(&raster);
    loop->lux = allocate(loop->start_count, sizeof *loop->lux);
}

static RTCScene build_bvh(RTCDevice device, const struct scene *scene)
{
    uint32_t(*corners)[3] = allocate(scene->triangle_count + 1, sizeof *corners), count = 0;
    for (const struct triangle *triangle = scene->triangles; triangle < scene->triangles + scene->triangle_count;
         triangle++)
        if (scene->surfaces[triangle->surface].flags & SURFACE_CASTS)
            memcpy(corners[count++], triangle->corners, sizeof *corners);
    RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    memcpy(
        rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, sizeof(vec3), scene->vertex_count),
        scene->positions, scene->vertex_count * sizeof(vec3));
    memcpy(rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, sizeof *corners, count), corners,
           count * sizeof *corners);
    free(corners);
    rtcCommitGeometry(mesh);
    RTCScene bvh = rtcNewScene(device);
    rtcSetSceneBuildQuality(bvh, RTC_BUILD_QUALITY_HIGH);
    rtcAttachGeometry(bvh, mesh);
    rtcReleaseGeometry(mesh);
    rtcCommitScene(bvh);
    return bvh;
}

/* Returns the scene's first sun, or else one that is high in the sky. */
static vec3 find_sun(const struct scene *scene)
{
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->type == LIGHT_SUN)
            return scaled(light->direction, -1);
    return normalised((vec3){1, 3, 1});
}

bool plain_trace(const struct rig *rig, double paths, uint32_t samples, struct pace *pace, struct error *error)
{
    enum { GRAIN = 16 };
    RTCDevice device = embree_open(error);
    if (!device)
        return false;
    struct loop loop = {.bvh = build_bvh(device, &rig->scene),
                        .sunwards = find_sun(&rig->scene),
                        .bounces = rig->scene.settings.bounces,
                        .samples = samples};
    bool built = embree_check(device, error);
    find_starts(&loop, rig, (size_t)ceil((double)rig->layout.texel_count * samples / paths));
    double start = clock_seconds();
    parallel_for(built ? loop.start_count : 0, GRAIN, trace_starts, &loop);
    *pace = (struct pace){(double)loop.start_count * samples, (double)loop.rays, clock_seconds() - start};
    free(loop.starts);
    free(loop.lux);
    rtcReleaseScene(loop.bvh);
    rtcReleaseDevice(device);
    return built;
}
