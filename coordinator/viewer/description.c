#include "coordinator/viewer/description.h"
#include "common/scene.h"

#include <inttypes.h>
#include <stb_image_resize.h>
#include <xxhash.h>

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/job/light_groups.h"
#include "coordinator/render/camera.h"

/* Images are reduced to about so many pixels in all, since they may go through a slow tunnel. */
enum { PIXEL_BUDGET = 8 << 20, LONGEST_SIDE = 2048, SHORTEST_LIMIT = 16, LONGEST_SKY_SIDE = 1024, MOST_CAMERAS = 64 };

static struct page reduced(uint32_t width, uint32_t height, uint32_t longest)
{
    while (width > longest || height > longest)
        width -= width / 2, height -= height / 2;
    return (struct page){width, height};
}

static struct page image_size(const struct scene *scene, const struct map *map)
{
    uint32_t longest = map->width > map->height ? map->width : map->height;
    for (uint32_t pixels = scene->pixel_count; pixels > PIXEL_BUDGET && longest > SHORTEST_LIMIT; pixels /= 4)
        longest -= longest / 2;
    return reduced(map->width, map->height, longest < LONGEST_SIDE ? longest : LONGEST_SIDE);
}

static json_t *key_json(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

static json_t *map_json(const struct scene *scene, const struct map *map)
{
    if (!map->width)
        return json_null();
    struct page size = image_size(scene, map);
    uint64_t key = XXH3_64bits_withSeed(scene->pixels + map->first_pixel, sizeof(uint32_t) * map->width * map->height,
                                        (uint64_t)size.width << 32 | size.height);
    return json_pack("{so sI si si s[ii] sb}", "key", key_json(key), "image", (json_int_t)map->first_pixel, "width",
                     size.width, "height", size.height, "wrap", map->wrap_u, map->wrap_v, "nearest", map->nearest);
}

static json_t *material_json(const struct scene *scene, const struct material *material, bool double_sided)
{
    uint32_t flags = material->flags;
    return json_pack("{so sf so sf sf sb sb so so}", "albedo", gltf_triple(material->albedo), "alpha",
                     flags & (MATERIAL_MASK | MATERIAL_BLEND) ? material->alpha : 1, "emission",
                     gltf_triple(material->emission), "transmission", material->transmission, "cutoff",
                     flags & MATERIAL_MASK ? material->alpha_cutoff : 0, "blend", flags & MATERIAL_BLEND, "doubleSided",
                     double_sided, "baseMap", map_json(scene, &material->maps[MAP_BASE]), "emissionMap",
                     map_json(scene, &material->maps[MAP_EMISSION]));
}

/* Each of the flat scene's materials twice: single-sided, and then double-sided. A mesh may use both. */
static json_t *materials_json(const struct scene *scene)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < 2 * scene->material_count; i++)
        json_array_append_new(list, material_json(scene, &scene->materials[i / 2], i % 2));
    return list;
}

static json_t *sky_json(const struct scene *scene)
{
    struct page size = reduced(scene->sky.width, scene->sky.height, LONGEST_SKY_SIDE);
    uint64_t key = XXH3_64bits(scene->sky_pixels, scene->sky_pixel_count * sizeof(vec3));
    return json_pack("{so sf so si si}", "radiance", gltf_triple(scene->sky.radiance), "rotation", scene->sky.rotation,
                     "key", key_json(key), "width", size.width, "height", size.height);
}

static json_t *camera_json(const struct baked_scene *baked, uint32_t view)
{
    struct camera camera;
    if (!camera_choose(baked, &(struct render_options){.view = view}, &camera, &(struct error){0}))
        return NULL;
    return json_pack("{so so sf}", "position", gltf_triple(camera.position), "forward",
                     gltf_triple(scaled(camera.frame.z, -1)), "fov", 2 * atanf(camera.half_height));
}

/* Lists the job's views and the scene's cameras as `render --view` numbers them, relative to the origin. */
static json_t *cameras_json(const struct baked_scene *baked)
{
    json_t *list = json_array();
    for (uint32_t view = 0; view < MOST_CAMERAS && view < baked->job->view_count + baked->model->camera_count; view++)
        json_array_append_new(list, camera_json(baked, view));
    return list;
}

/* Returns the camera that `render` would choose if there were none. */
static json_t *overview_json(struct baked_scene baked)
{
    struct job job = *baked.job;
    struct model model = *baked.model;
    job.view_count = model.camera_count = 0;
    baked.job = &job, baked.model = &model;
    return camera_json(&baked, 0);
}

/* A sun has no place, so it is left out. */
static json_t *lamps_json(const struct model *model)
{
    json_t *list = json_array();
    for (const struct lamp *lamp = model->lamps; lamp < model->lamps + model->lamp_count; lamp++)
        if (lamp->light.type != LIGHT_SUN)
            json_array_append_new(list, json_pack("{so so}", "name", json_text(lamp->name), "position",
                                                  gltf_triple(lamp->light.position)));
    return list;
}

static json_t *bounds_json(const struct scene *scene)
{
    struct box bounds = scene_bounds(scene);
    return json_pack("[oo]", gltf_triple(bounds.low), gltf_triple(bounds.high));
}

static uint64_t layout_key(const struct baked_scene *baked, const struct identity *identity)
{
    return XXH3_64bits_withSeed(baked->layout->uv_triangles,
                                baked->layout->uv_triangle_count * sizeof *baked->layout->uv_triangles,
                                identity->layout);
}

static uint64_t mesh_key(const struct baked_scene *baked, const struct identity *identity, uint64_t layout)
{
    const struct scene *scene = baked->scene;
    return XXH3_64bits_withSeed(scene->vertex_attributes,
                                scene->vertex_attribute_count * sizeof *scene->vertex_attributes,
                                identity->geometry ^ identity->sides ^ layout);
}

static json_t *scenario_json(const struct baked_scene *baked, size_t scenario)
{
    vec3 factors[MAX_GROUPS];
    bool is_shown = true;
    job_scenario_factors(baked->job, scenario, factors);
    for (size_t i = 0; i < baked->job->group_count; i++)
        is_shown &= length3(minus(factors[i], baked->factors[i])) == 0;
    return json_pack("{so sb}", "name", json_text(baked->job->scenarios[scenario].name), "shown", is_shown);
}

/* A group without light is not offered. */
static void add_mix(json_t *description, const struct baked_scene *baked)
{
    json_t *groups = json_array(), *scenarios = json_array();
    for (uint32_t i = 0; job_has_mix(baked->job) && i < baked->job->group_count; i++) {
        struct relit_scene own = relit_scene_of_group(baked->unmixed, baked->sources, i);
        if (scene_gives_light(&own.scene))
            json_array_append_new(groups, json_pack("{si so so}", "number", i, "name", json_text(baked->job->groups[i]),
                                                    "factor", gltf_triple(baked->factors[i])));
        relit_scene_free(&own);
    }
    for (size_t i = 0; i < baked->job->scenario_count; i++)
        json_array_append_new(scenarios, scenario_json(baked, i));
    json_object_set_new(description, "groups", groups);
    json_object_set_new(description, "scenarios", scenarios);
}

json_t *describe_scene(const struct baked_scene *baked, const struct identity *identity)
{
    json_t *pages = json_array(), *names = json_array();
    for (size_t i = 0; i < baked->layout->page_count; i++)
        json_array_append_new(pages, json_pack("[ii]", baked->layout->pages[i].width, baked->layout->pages[i].height));
    for (size_t i = 0; i < baked->scene->surface_count; i++)
        json_array_append_new(names, json_text(model_instance_of_surface(baked->model, i)->name));
    uint64_t layout = layout_key(baked, identity);
    const double *origin = baked->model->origin;
    json_t *description = json_pack(
        "{so so so so so so so so s[fff] sI sI sf si}", "meshKey", key_json(mesh_key(baked, identity, layout)),
        "layoutKey", key_json(layout), "pages", pages, "names", names, "materials", materials_json(baked->scene), "sky",
        sky_json(baked->scene), "cameras", cameras_json(baked), "bounds", bounds_json(baked->scene), "origin",
        origin[0], origin[1], origin[2], "triangles", (json_int_t)baked->scene->triangle_count, "texels",
        (json_int_t)baked->layout->texel_count, "density", baked->atlas->texels_per_unit, "samples",
        baked->job->samples);
    json_object_update_new(description,
                           json_pack("{so so sf sb si sb}", "overview", overview_json(*baked), "lamps",
                                     lamps_json(baked->model), "targetError", (double)baked->job->target_error,
                                     "updated", identity->updates > 0, "probes", (int)baked->scene->probe_count,
                                     "hasProbeVolume", baked->job->probes.automatic));
    add_mix(description, baked);
    return description;
}

static const struct map *find_map(const struct scene *scene, uint64_t first_pixel)
{
    for (uint32_t i = 0; i < scene->material_count; i++)
        for (const struct map *map = scene->materials[i].maps; map < scene->materials[i].maps + MAP_KINDS; map++)
            if (map->width && map->first_pixel == first_pixel)
                return map;
    return NULL;
}

struct bytes scene_texture_pixels(const struct baked_scene *baked, uint64_t first_pixel)
{
    const struct map *map = find_map(baked->scene, first_pixel);
    if (!map)
        return (struct bytes){0};
    struct page size = image_size(baked->scene, map);
    struct bytes image = {.size = sizeof(uint32_t) * size.width * size.height};
    image.data = allocate(image.size, 1);
    stbir_resize_uint8_generic((const unsigned char *)(baked->scene->pixels + first_pixel), map->width, map->height, 0,
                               image.data, size.width, size.height, 0, 4, 3, STBIR_FLAG_ALPHA_PREMULTIPLIED,
                               STBIR_EDGE_CLAMP, STBIR_FILTER_BOX, STBIR_COLORSPACE_SRGB, NULL);
    return image;
}

struct bytes scene_sky_pixels(const struct baked_scene *baked)
{
    const struct sky *sky = &baked->scene->sky;
    if (!sky->width)
        return (struct bytes){0};
    struct page size = reduced(sky->width, sky->height, LONGEST_SKY_SIDE);
    float *pixels = allocate((size_t)size.width * size.height, sizeof(vec3));
    stbir_resize_float_generic((const float *)baked->scene->sky_pixels, sky->width, sky->height, 0, pixels, size.width,
                               size.height, 0, 3, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_BOX,
                               STBIR_COLORSPACE_LINEAR, NULL);
    return (struct bytes){(unsigned char *)pixels, sizeof(vec3) * size.width * size.height};
}
