#include "coordinator/update/differences.h"

#include <float.h>

#include "common/parallel.h"
#include "coordinator/update/matching.h"
#include "kernels/material.h"

static uint64_t hash_with_map(uint64_t hash, const struct scene *scene, struct map map)
{
    if (map.width)
        hash = hash_with(hash, scene->pixels + map.first_pixel, sizeof(uint32_t) * map.width * map.height);
    map.first_pixel = 0;
    return HASH_WITH(hash, map);
}

/* Hashes all but the emission. */
static uint64_t hash_material(const struct scene *scene, uint32_t index)
{
    const struct material *material = &scene->materials[index];
    const float values[] = {material->albedo.x,
                            material->albedo.y,
                            material->albedo.z,
                            material->alpha,
                            material->transmission,
                            material->alpha_cutoff,
                            scene->material_bounce_count ? scene->material_bounces[index] : 1};
    uint64_t hash = material->flags & (MATERIAL_MASK | MATERIAL_BLEND | MATERIAL_DIFFUSE_TRANSMISSION);
    HASH_WITH(hash, values);
    hash = hash_with_map(hash_with_map(hash, scene, material->maps[MAP_BASE]), scene, material->maps[MAP_TRANSMISSION]);
    if (!(material->flags & MATERIAL_DIFFUSE_TRANSMISSION))
        return hash;
    const struct btdf *btdf = &scene->btdfs[index];
    HASH_WITH(hash, btdf->colour);
    HASH_WITH(hash, btdf->factor);
    return hash_with_map(hash_with_map(hash, scene, btdf->maps[BTDF_COLOUR_MAP]), scene, btdf->maps[BTDF_FACTOR_MAP]);
}

static uint64_t hash_attributes(const struct scene *scene, const struct surface *surface,
                                const struct triangle *triangles, uint32_t count)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; scene->materials[surface->material].flags & MATERIAL_HAS_ATTRIBUTES && i < 3 * count; i++) {
        uint32_t vertex = triangles[i / 3].corners[i % 3] + surface->attribute_offset;
        HASH_WITH(hash, scene->vertex_attributes[vertex]);
        if (scene->btdf_uv_count)
            HASH_WITH(hash, scene->btdf_uvs[vertex]);
    }
    return hash;
}

/* The hashes of one state. */
struct surface_hashing {
    const struct imported_scene *imported;
    uint64_t *of_materials, *of_prototypes;
    uint64_t *blocking, *whole; /* for each surface: of what the survey depends on, and of that and its colours */
};

static void hash_materials(void *context, size_t first, size_t end)
{
    const struct surface_hashing *hashing = context;
    for (size_t i = first; i < end; i++)
        hashing->of_materials[i] = hash_material(hashing->imported->scene, i);
}

static void hash_surfaces(void *context, size_t first, size_t end)
{
    const struct surface_hashing *hashing = context;
    const struct scene *scene = hashing->imported->scene;
    for (size_t i = first; i < end; i++) {
        const struct instance *instance = model_instance_of_surface(hashing->imported->model, i);
        const struct surface *surface = &scene->surfaces[i];
        const uint32_t kind[] = {surface->flags, surface->group != 0, surface->passed_group != 0};
        const uint64_t looks[] = {hashing->of_materials[surface->material],
                                  instance->prototype != NONE
                                      ? hashing->of_prototypes[instance->prototype]
                                      : hash_attributes(scene, surface, scene->triangles + instance->first_triangle,
                                                        instance->triangle_count)};
        HASH_WITH(hashing->blocking[i], kind);
        hashing->whole[i] = hash_with(hashing->blocking[i], looks, sizeof looks);
        if (!material_is_opaque(&scene->materials[surface->material]))
            hashing->blocking[i] = hashing->whole[i];
    }
}

static struct surface_hashing hash_state(const struct imported_scene *imported)
{
    const struct scene *scene = imported->scene;
    struct surface_hashing hashing = {
        imported, allocate(scene->material_count, sizeof(uint64_t)), allocate(scene->prototype_count, sizeof(uint64_t)),
        instance_shape_hashes(imported->model), allocate(scene->surface_count, sizeof(uint64_t))};
    parallel_for(scene->material_count, 1, hash_materials, &hashing);
    for (uint32_t i = 0; i < scene->prototype_count; i++) {
        const struct triangle *triangles = scene->prototype_triangles + scene->prototypes[i].first_triangle;
        if (scene->prototypes[i].triangle_count)
            hashing.of_prototypes[i] = hash_attributes(scene, &scene->surfaces[triangles->surface], triangles,
                                                       scene->prototypes[i].triangle_count);
    }
    parallel_for(scene->surface_count, 16, hash_surfaces, &hashing);
    free(hashing.of_materials);
    free(hashing.of_prototypes);
    return hashing;
}

/* `matches` is NONE for a surface that has changed. Those are left out, so that moving one changes no linked light. */
static uint64_t *hash_link_sets(const struct surface_hashing *state, const uint32_t *matches)
{
    const struct scene *scene = state->imported->scene;
    uint64_t *hashes = allocate(NO_SURFACES + 1, sizeof *hashes);
    hashes[NO_SURFACES] = UINT64_MAX;
    for (uint32_t set = 1; set < scene->link_word_count / link_set_size(scene->surface_count); set++) {
        hashes[set] = !link_set_has(scene, set, scene->surface_count);
        for (uint32_t i = 0; i < scene->surface_count; i++)
            hashes[set] += matches[i] != NONE && !link_set_has(scene, set, i) ? state->whole[i] : 0;
    }
    return hashes;
}

static uint64_t hash_with_links(uint64_t hash, const uint64_t *link_set_hashes, struct light_links links)
{
    const uint64_t sets[] = {link_set_hashes[links.receivers], link_set_hashes[links.blockers]};
    return HASH_WITH(hash, sets);
}

/* Adds what `own` has and `other` lacks, and returns the hashes of its link sets. */
static uint64_t *add_unmatched(const struct surface_hashing *own, const struct surface_hashing *other,
                               const struct model *later, struct surface_differences *differences)
{
    size_t count = own->imported->scene->surface_count, other_count = other->imported->scene->surface_count;
    uint32_t *blocking = match_hashes(other->blocking, other_count, own->blocking, count);
    uint32_t *whole = match_hashes(other->whole, other_count, own->whole, count);
    for (size_t i = 0; i < count; i++) {
        const struct triangle_bounds *extent = &model_instance_of_surface(own->imported->model, i)->extent;
        differences->any |= whole[i] == NONE;
        if (!(extent->low[0] <= extent->high[0]))
            continue;
        struct box box = {model_point(later, extent->low), model_point(later, extent->high)};
        if (blocking[i] == NONE)
            APPEND(differences->boxes, differences->box_count, box);
        if (whole[i] == NONE)
            APPEND(differences->changed_boxes, differences->changed_box_count, box);
    }
    uint64_t *link_set_hashes = hash_link_sets(own, whole);
    free(blocking);
    free(whole);
    return link_set_hashes;
}

struct surface_differences surface_differences_find(const struct imported_scene *earlier,
                                                    const struct imported_scene *later)
{
    struct surface_hashing states[] = {hash_state(earlier), hash_state(later)};
    struct surface_differences differences = {.surface_hashes = {states[0].whole, states[1].whole}};
    for (int i = 0; i < 2; i++)
        differences.link_set_hashes[i] = add_unmatched(&states[i], &states[!i], later->model, &differences);
    for (int axis = 0; axis < 3; axis++)
        differences.shift[axis] = earlier->model->origin[axis] - later->model->origin[axis];
    free(states[0].blocking);
    free(states[1].blocking);
    return differences;
}

void surface_differences_free(struct surface_differences *differences)
{
    free(differences->boxes);
    free(differences->changed_boxes);
    free(differences->surface_hashes[0]);
    free(differences->surface_hashes[1]);
    free(differences->link_set_hashes[0]);
    free(differences->link_set_hashes[1]);
    *differences = (struct surface_differences){0};
}

/* Hashes all but the position, whose rounding depends on the flat scene's origin. */
static uint64_t hash_light(const struct scene *scene, uint32_t index)
{
    struct light light = scene->lights[index];
    float bounce_scale = scene->light_bounce_count ? scene->light_bounces[index] : 1;
    uint64_t hash = hash_with_map(0, scene, light.cookie);
    if (light.profile.rows)
        hash = hash_with(hash, scene->profile_values + light.profile.first_value,
                         sizeof(float) * light.profile.rows * light.profile.columns);
    light.position = splat(0), light.cookie.first_pixel = light.profile.first_value = 0;
    HASH_WITH(hash, light);
    return HASH_WITH(hash, bounce_scale);
}

/* Positions are compared on a grid that is some hundred roundings wide. A lamp that the origin's move takes over a line
 * of it only seems to have changed. */
static uint64_t *hash_lights(const struct scene *scene, const uint64_t *link_set_hashes, const double shift[3],
                             bool has_moved)
{
    uint64_t *hashes = allocate(scene->light_count, sizeof *hashes);
    for (uint32_t i = 0; i < scene->light_count; i++) {
        vec3 at = scene->lights[i].position;
        if (scene->lights[i].type != LIGHT_SUN)
            at = (vec3){at.x + shift[0], at.y + shift[1], at.z + shift[2]};
        float step = has_moved ? exp2f(floorf(log2f(length3(at) + FLT_MIN)) - 15) : 0;
        if (step > 0)
            at = (vec3){roundf(at.x / step) * step + 0.0f, roundf(at.y / step) * step + 0.0f,
                        roundf(at.z / step) * step + 0.0f};
        hashes[i] =
            hash_with_links(hash_with(hash_light(scene, i), &at, sizeof at), link_set_hashes, links_of_light(scene, i));
    }
    return hashes;
}

static void split_lamps(const struct surface_differences *differences, const struct scene *const scenes[2],
                        struct split_light split[2])
{
    const double *shift = differences->shift;
    bool has_moved = shift[0] || shift[1] || shift[2];
    uint64_t *hashes[] = {hash_lights(scenes[0], differences->link_set_hashes[0], shift, has_moved),
                          hash_lights(scenes[1], differences->link_set_hashes[1], (double[3]){0}, has_moved)};
    for (int state = 0; state < 2; state++) {
        uint32_t count = scenes[state]->light_count;
        uint32_t *matches = match_hashes(hashes[!state], scenes[!state]->light_count, hashes[state], count);
        for (uint32_t i = 0; i < count; i++)
            (matches[i] == NONE ? &split[state].shared : &split[state].own)->scene.lights[i].intensity = splat(0);
        relit_scene_drop_dark_lights(&split[state].shared);
        relit_scene_drop_dark_lights(&split[state].own);
        free(matches);
    }
    free(hashes[0]);
    free(hashes[1]);
}

/* Returns a hash for each material, of its emission and of all the surfaces that have it. */
static uint64_t *hash_emitters(const struct scene *scene, const uint64_t *surface_hashes,
                               const uint64_t *link_set_hashes)
{
    uint64_t *hashes = allocate(scene->material_count, sizeof *hashes);
    for (uint32_t i = 0; i < scene->surface_count; i++)
        hashes[scene->surfaces[i].material] +=
            hash_with_links(surface_hashes[i], link_set_hashes, links_of_emitter(scene, i));
    for (uint32_t i = 0; i < scene->material_count; i++) {
        const struct material *material = &scene->materials[i];
        hashes[i] += material->flags & MATERIAL_DOUBLE_SIDED;
        HASH_WITH(hashes[i], material->emission);
        if (largest(material->emission) > 0)
            hashes[i] = hash_with_map(hashes[i], scene, material->maps[MAP_EMISSION]);
    }
    return hashes;
}

static void split_emitters(const struct surface_differences *differences, const struct scene *const scenes[2],
                           struct split_light split[2])
{
    uint64_t *hashes[] = {hash_emitters(scenes[0], differences->surface_hashes[0], differences->link_set_hashes[0]),
                          hash_emitters(scenes[1], differences->surface_hashes[1], differences->link_set_hashes[1])};
    for (int state = 0; state < 2; state++) {
        uint32_t count = scenes[state]->material_count;
        uint32_t *matches = match_hashes(hashes[!state], scenes[!state]->material_count, hashes[state], count);
        for (uint32_t i = 0; i < count; i++)
            relit_scene_scale_emission(matches[i] == NONE ? &split[state].shared : &split[state].own, i, splat(0));
        free(matches);
    }
    free(hashes[0]);
    free(hashes[1]);
}

static uint64_t hash_sky(const struct scene *scene)
{
    return hash_with(hash_with(0, &scene->sky, sizeof scene->sky), scene->sky_pixels,
                     scene->sky_pixel_count * sizeof(vec3));
}

void split_light_create(const struct surface_differences *differences, const struct scene *const scenes[2],
                        struct split_light split[2])
{
    bool has_same_sky = hash_sky(scenes[0]) == hash_sky(scenes[1]);
    for (int state = 0; state < 2; state++) {
        split[state] = (struct split_light){relit_scene_copy(scenes[state]), relit_scene_copy(scenes[state])};
        scene_set_sky(has_same_sky ? &split[state].own.scene : &split[state].shared.scene, &(struct sky_image){0});
    }
    split_lamps(differences, scenes, split);
    split_emitters(differences, scenes, split);
}

void split_light_free(struct split_light *split)
{
    relit_scene_free(&split->shared);
    relit_scene_free(&split->own);
}
