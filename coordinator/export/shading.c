#include "coordinator/export/shading.h"

#include <float.h>

#include "common/instances.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "kernels/lamp.h"
#include "kernels/surface.h"

enum { AMBIENT_SAMPLES = 2048 }; /* the most triangles that an ambient cube is estimated from */
struct shading_point {
    vec3 position, normal;
    float area; /* of its triangle */
};

static struct shading_point point_at(const struct scene *scene, struct hit location)
{
    struct corners corners = corners_of(scene, location.triangle);
    vec3 face = face_vector(corners);
    vec3 normal =
        is_instanced(location.triangle)
            ? instance_normal(scene, location.triangle, location.barycentrics, normalised(face))
            : smooth_normal(scene, scene->triangles[location.triangle], location.barycentrics, normalised(face));
    return (struct shading_point){interpolate3(corners.a, corners.b, corners.c, location.barycentrics), normal,
                                  length3(face) / 2};
}

static size_t pixel_at(const struct lightmap *page, float x, float y)
{
    return (size_t)clamped(y, 0, page->height - 1) * page->width + (size_t)clamped(x, 0, page->width - 1);
}

struct lightmap_lookup shading_look_up(const struct lightmap_shading *shading, struct hit location)
{
    const struct uv_triangle *uv_triangle =
        uv_lookup_triangle(&shading->uv_lookup, location.triangle, location.barycentrics);
    if (!uv_triangle)
        return (struct lightmap_lookup){0};
    const struct lightmap *page = shading->baked->lightmaps->pages + uv_triangle->page;
    vec2 place = uv_triangle_page_coords(uv_triangle, location.barycentrics);
    return (struct lightmap_lookup){page, uv_triangle->chart, place, pixel_at(page, place.x, place.y)};
}

/* Returns a lamp's irradiance, which has shadows only if there are `occluders`. */
static vec3 lamp_irradiance(const struct scene *scene, const struct light *light, struct shading_point point,
                            const struct occluders *occluders)
{
    enum { SIDE = 3 };
    vec3 sum = {0};
    for (int i = 0; i < SIDE * SIDE; i++) {
        vec2 place = {(i + 0.5f) / (SIDE * SIDE), (i % SIDE + 0.5f) / SIDE};
        struct light_sample sample = light->type == LIGHT_SUN ? sample_sun(sun_cone_of(light), place)
                                                              : sample_lamp(scene, light, point.position, place);
        if (occluders && dot3(sample.direction, point.normal) > 0
            && occluders_block(occluders,
                               (struct ray){point.position, sample.t_max, sample.direction, ALPHA_SEED_OPAQUE_ONLY, 0}))
            continue;
        sum = plus_scaled(sum, sample.irradiance, greater(dot3(sample.direction, point.normal), 0) / (SIDE * SIDE));
    }
    return sum;
}

static struct box box_at(const void *boxes, uint32_t item)
{
    return ((const struct box *)boxes)[item];
}

/* Lights that share a channel never overlap, so few of these boxes hold any one point. */
static void index_mixed_lights(struct lightmap_shading *shading)
{
    const struct scene *scene = shading->baked->scene;
    shading->mixed_lights = allocate(scene->light_count, sizeof *shading->mixed_lights);
    shading->mixed_light_ranges = allocate(scene->light_count, sizeof *shading->mixed_light_ranges);
    size_t count = 0;
    for (uint32_t i = 0; i < scene->light_count; i++) {
        const struct light *light = scene->lights + i;
        if (light->mask_channel >= SHADOWMASK_CHANNELS)
            continue;
        shading->mixed_lights[count] = i;
        shading->mixed_light_ranges[count++] =
            box_widened((struct box){light->position, light->position}, light->range > 0 ? light->range : FLT_MAX);
    }
    shading->mixed_light_bvh = box_bvh_create(shading->mixed_light_ranges, count, box_at);
}

struct mixed_light_sum {
    const struct lightmap_shading *shading;
    struct shading_point point;
    float mask[SHADOWMASK_CHANNELS];
    const struct occluders *occluders; /* or NULL */
    vec3 irradiance;
};

static bool add_mixed_light(void *context, uint32_t item)
{
    struct mixed_light_sum *sum = context;
    const struct scene *scene = sum->shading->baked->scene;
    const struct light *light = &scene->lights[sum->shading->mixed_lights[item]];
    sum->irradiance = plus_scaled(sum->irradiance, lamp_irradiance(scene, light, sum->point, sum->occluders),
                                  sum->mask[light->mask_channel]);
    return false;
}

static vec3 mixed_irradiance(const struct lightmap_shading *shading, struct shading_point point, vec4 mask,
                             const struct occluders *occluders)
{
    struct mixed_light_sum sum = {shading, point, {mask.x, mask.y, mask.z, mask.w}, .occluders = occluders};
    box_bvh_search(&shading->mixed_light_bvh, (struct box){point.position, point.position}, add_mixed_light, &sum);
    return sum.irradiance;
}

/* Probes leave out the direct light of mixed lamps. An engine adds it with shadow maps, and this with shadow rays. */
static vec3 probe_and_mixed_irradiance(const struct lightmap_shading *shading, struct hit location)
{
    const struct scene *scene = shading->baked->scene;
    struct shading_point point = point_at(scene, location);
    vec3 baked = probe_light_irradiance(&shading->probes, point.position, point.normal);
    struct corners corners = corners_of(scene, location.triangle);
    point.position = spawn_point_on(corners, location.barycentrics, normalised(face_vector(corners))).position;
    return plus(baked, mixed_irradiance(shading, point, (vec4){1, 1, 1, 1}, &shading->probes.volume.occluders));
}

/* `distance` is in texels. */
static float filter_weight(float distance, bool is_cubic)
{
    float near = greater(1 - fabsf(distance), 0), far = 2 - fabsf(distance);
    return is_cubic ? (far * far * far - 4 * near * near * near) / 6 : near;
}

static vec3 filtered(const struct lightmap_shading *shading, struct hit location, struct lightmap_lookup lookup)
{
    bool is_cubic = filters_bicubically(shading->baked->job);
    int side = is_cubic ? 4 : 2;
    float x = lookup.place.x - 0.5f, y = lookup.place.y - 0.5f, left = floorf(x) - is_cubic, top = floorf(y) - is_cubic;
    vec3 sum = {0};
    vec4 mask = {0};
    for (int i = 0; i < side * side; i++) {
        float column = left + (i & (side - 1)), row = top + (i >> (is_cubic ? 2 : 1));
        float weight = filter_weight(x - column, is_cubic) * filter_weight(y - row, is_cubic);
        size_t pixel = pixel_at(lookup.page, column, row);
        sum = plus_scaled(sum, lookup.page->irradiance[pixel], weight);
        if (lookup.page->shadowmask)
            mask = plus4(mask, scaled4(lookup.page->shadowmask[pixel], weight));
    }
    return lookup.page->shadowmask
               ? plus(sum, mixed_irradiance(shading, point_at(shading->baked->scene, location), mask, NULL))
               : sum;
}

/* Returns the weight of one face of an ambient cube for a normal. The six weights add up to 1. */
static float share_facing(vec3 normal, uint32_t side)
{
    return square(greater(component(normal, side / 2) * (side & 1 ? -1 : 1), 0));
}

vec3 shading_irradiance(const struct lightmap_shading *shading, struct hit location)
{
    const struct scene *scene = shading->baked->scene;
    struct lightmap_lookup lookup = shading_look_up(shading, location);
    if (lookup.page)
        return filtered(shading, location, lookup);
    if (shading->probes.baked)
        return probe_and_mixed_irradiance(shading, location);
    struct shading_point point = point_at(scene, location);
    vec3 sum = {0};
    for (uint32_t side = 0; side < 6; side++)
        sum = plus_scaled(sum, shading->ambient_cubes[surface_index_of(scene, location.triangle)][side],
                          share_facing(point.normal, side));
    return sum;
}

/* The light at a point of a lightmapped surface. */
struct ambient_sample {
    struct shading_point point;
    vec3 light;
    float shares[6]; /* of each face of a cube */
};

struct ambient_estimation {
    const struct lightmap_shading *shading;
    struct ambient_sample *samples; /* owned */
    size_t count;
    float daylight;
    const vec3 *places; /* of each surface that has no lightmap; NaN for the others */
};

static void take_ambient_samples(struct ambient_estimation *estimation)
{
    const struct baked_scene *baked = estimation->shading->baked;
    for (size_t i = 0; i < baked->layout->uv_triangle_count;
         i += baked->layout->uv_triangle_count / AMBIENT_SAMPLES + 1) {
        struct hit location = {baked->layout->uv_triangles[i].triangle, .barycentrics = {1.0f / 3, 1.0f / 3}};
        struct ambient_sample sample = {.point = point_at(baked->scene, location)};
        if (!(sample.point.area > 0))
            continue;
        sample.light = shading_irradiance(estimation->shading, location);
        for (uint32_t side = 0; side < 6; side++)
            sample.shares[side] = share_facing(sample.point.normal, side) + 0.02f;
        APPEND(estimation->samples, estimation->count, sample);
    }
}

/* Estimates each face as the mean light of nearby lightmapped surfaces that face the same way. */
static void estimate_ambient_cube(const struct ambient_estimation *estimation, vec3 position, vec3 sides[6])
{
    vec4 sums[6] = {0};
    for (size_t i = 0; i < estimation->count; i++) {
        const struct ambient_sample *sample = &estimation->samples[i];
        vec3 way = minus(sample->point.position, position);
        float nearness = sample->point.area / (sample->point.area + dot3(way, way));
        for (uint32_t side = 0; side < 6; side++)
            sums[side] = plus4(sums[side], scaled4(with_w(sample->light, 1), nearness * sample->shares[side]));
    }
    for (uint32_t side = 0; side < 6; side++)
        sides[side] = sums[side].w > 0 ? scaled(xyz(sums[side]), 1 / sums[side].w) : splat(estimation->daylight);
}

static void estimate_ambient_cubes(void *context, size_t first, size_t end)
{
    const struct ambient_estimation *estimation = context;
    for (size_t i = first; i < end; i++)
        if (!isnan(estimation->places[i].x))
            estimate_ambient_cube(estimation, estimation->places[i], estimation->shading->ambient_cubes[i]);
}

/* Returns the `places` of an ambient_estimation, for the caller to free. */
static vec3 *find_unmapped_places(const struct lightmap_shading *shading)
{
    const struct scene *scene = shading->baked->scene;
    const uint32_t *starts = shading->uv_lookup.uv_triangles.starts;
    vec3 *places = allocate(scene->surface_count, sizeof *places);
    for (uint32_t i = 0; i < scene->surface_count; i++)
        places[i].x = NAN;
    for (uint32_t i = scene->triangle_count; i-- > 0;)
        if (starts[i] == starts[i + 1] && scene_triangle_has_area(scene, i))
            places[scene->triangles[i].surface] = corners_of(scene, i).a;
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        const struct scene_instance *instance = &scene->instances[i];
        places[instance->surface] =
            corners_of(scene, triangle_id_of(i, scene->prototypes[instance->prototype].first_triangle)).a;
    }
    return places;
}

struct lightmap_shading shading_create(const struct baked_scene *baked)
{
    struct lightmap_shading shading = {baked,
                                       .uv_lookup = uv_lookup_create(baked->layout, baked->scene->triangle_count)};
    index_mixed_lights(&shading);
    return shading;
}

bool shading_add_unmapped(struct lightmap_shading *shading, struct error *error)
{
    const struct scene *scene = shading->baked->scene;
    if (shading->baked->job->probes.automatic)
        return probe_light_create(shading->baked, &shading->probes, error);
    shading->ambient_cubes = allocate(scene->surface_count, sizeof *shading->ambient_cubes);
    vec3 *places = find_unmapped_places(shading);
    struct ambient_estimation estimation = {shading, .daylight = scene_daylight(scene), .places = places};
    take_ambient_samples(&estimation);
    parallel_for(scene->surface_count, 64, estimate_ambient_cubes, &estimation);
    free(estimation.samples);
    free(places);
    return true;
}

void shading_free(struct lightmap_shading *shading)
{
    uv_lookup_free(&shading->uv_lookup);
    probe_light_free(&shading->probes);
    free(shading->ambient_cubes);
    free(shading->mixed_lights);
    free(shading->mixed_light_ranges);
    box_bvh_free(&shading->mixed_light_bvh);
}
