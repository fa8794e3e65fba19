/* Builds the light tree, top down. */
#include <assert.h>
#include <string.h>

#include "common/instances.h"
#include "common/lighting/light_bounds.h"
#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "common/scene.h"
#include "kernels/cdf.h"
#include "kernels/ray.h"

enum { BIN_COUNT = 16 };

struct light_bin {
    vec3 low, high;
    float candela;
};

static const struct light_bin EMPTY_BIN = {{FAR, FAR, FAR}, {-FAR, -FAR, -FAR}, 0};

struct light_split {
    uint32_t axis;
    float start, bins_per_unit;
    uint32_t first_right_bin;
    float cost;
};

static struct light_bin join_bins(struct light_bin a, struct light_bin b)
{
    return (struct light_bin){min3(a.low, b.low), max3(a.high, b.high), a.candela + b.candela};
}

/* A node's importance is the less accurate, the stronger and the further apart its lights are. */
static float bin_cost(struct light_bin bin)
{
    vec3 size = minus(bin.high, bin.low);
    return bin.candela * dot3(size, size);
}

static vec3 centre_of(const struct light_bounds *bounds)
{
    return scaled(plus(bounds->low, bounds->high), 0.5f);
}

static uint32_t bin_of(struct light_split split, const struct light_bounds *bounds)
{
    return (uint32_t)clamped((component(centre_of(bounds), split.axis) - split.start) * split.bins_per_unit, 0,
                             BIN_COUNT - 1);
}

static struct light_split best_split_along(struct light_split split, const struct light_bounds *lights, uint32_t count)
{
    struct light_bin bins[BIN_COUNT], rights[BIN_COUNT], right = EMPTY_BIN, left = EMPTY_BIN;
    for (uint32_t i = 0; i < BIN_COUNT; i++)
        bins[i] = EMPTY_BIN;
    for (const struct light_bounds *bounds = lights; bounds < lights + count; bounds++) {
        struct light_bin *bin = &bins[bin_of(split, bounds)];
        *bin = join_bins(*bin, (struct light_bin){bounds->low, bounds->high, bounds->candela});
    }
    for (uint32_t i = BIN_COUNT; i--;)
        rights[i] = right = join_bins(right, bins[i]);
    for (uint32_t i = 1; i < BIN_COUNT; i++) {
        left = join_bins(left, bins[i - 1]);
        float cost = bin_cost(left) + bin_cost(rights[i]);
        if (left.candela > 0 && rights[i].candela > 0 && cost < split.cost)
            split.first_right_bin = i, split.cost = cost;
    }
    return split;
}

static struct light_split best_split(const struct light_bounds *lights, uint32_t count)
{
    struct light_bin centres = EMPTY_BIN;
    for (uint32_t i = 0; i < count; i++)
        centres = join_bins(centres, (struct light_bin){centre_of(&lights[i]), centre_of(&lights[i]), 0});
    struct light_split best = {.cost = INFINITY};
    for (uint32_t axis = 0; axis < 3; axis++) {
        float start = component(centres.low, axis), length = component(centres.high, axis) - start;
        if (length == 0)
            continue;
        struct light_split split =
            best_split_along((struct light_split){axis, start, BIN_COUNT / length, 0, INFINITY}, lights, count);
        best = split.cost < best.cost ? split : best;
    }
    return best;
}

/* Partitions the lights, and returns the size of the first side. */
static uint32_t divide(struct light_bounds *lights, uint32_t count)
{
    struct light_split split = count > 2 ? best_split(lights, count) : (struct light_split){0};
    if (!split.first_right_bin)
        return count / 2;
    uint32_t left = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct light_bounds bounds = lights[i];
        if (bin_of(split, &bounds) < split.first_right_bin) {
            lights[i] = lights[left];
            lights[left++] = bounds;
        }
    }
    return left;
}

/* Emitters are numbered as in struct lighting. */
static const struct surface *surface_of_emitter(const struct scene *scene, uint32_t emitter)
{
    return surface_of(scene,
                      emitter < scene->triangle_count ? emitter : triangle_id_of(emitter - scene->triangle_count, 0));
}

/* Whether continuation rays always hit the emitter, as MIS needs. They pass through surfaces that do not cast, and
 * sometimes through glass, and they ignore its links. */
static bool rays_can_find(const struct scene *scene, uint32_t emitter)
{
    const struct surface *surface = surface_of_emitter(scene, emitter);
    return surface->flags & SURFACE_CASTS && !surface->group && scene->materials[surface->material].transmission == 0
           && !is_linked(links_of_emitter(scene, surface - scene->surfaces));
}

static struct light_bounds build_node(const struct scene *scene, struct lighting *lighting, uint32_t node,
                                      struct light_bounds *lights, uint32_t count)
{
    if (count > 1) {
        uint32_t left = divide(lights, count), child = lighting->node_count;
        assert(left > 0 && left < count && child % 2 == 0); /* Siblings differ in their lowest bit. */
        lighting->node_count += 2;
        struct light_bounds first = build_node(scene, lighting, child, lights, left);
        struct light_bounds second = build_node(scene, lighting, child + 1, lights + left, count - left);
        lighting->nodes[child].parent = lighting->nodes[child + 1].parent = node;
        lighting->nodes[node] = light_bounds_interior_node(first, second, child);
        return light_bounds_join(first, second);
    }
    if (lights->link & LINK_EMITTER && rays_can_find(scene, lights->link & LINK_INDEX))
        lighting->emitter_nodes[lights->link & LINK_INDEX] = node;
    lighting->nodes[node] = light_bounds_node(*lights);
    return *lights;
}

/* A coarser level of detail only stands in for the finest, which gives the light. */
static bool emits(const struct scene *scene, uint32_t emitter)
{
    const struct surface *surface = surface_of_emitter(scene, emitter);
    return (surface->flags & (SURFACE_SHOWN | SURFACE_BACK_HALF)) == SURFACE_SHOWN
           && largest(scene->materials[surface->material].emission) > 0;
}

struct light_list {
    struct light_bounds *lights;
    uint32_t count;
};

static void add_source(struct light_list *sources, struct lighting *lighting, struct light_bounds bounds)
{
    if (bounds.candela > 0) {
        APPEND(sources->lights, sources->count, bounds);
        lighting->summary.features |= bounds.link & LINK_EMITTER ? FEATURE_EMITTERS : FEATURE_LAMPS;
    }
}

/* Fills the prototype's CDF, and returns the candela of all its triangles. */
static float weigh_prototype(const struct scene *scene, uint32_t prototype, struct lighting *lighting)
{
    if (!lighting->emitter_cdfs)
        lighting->emitter_cdfs = allocate(lighting->emitter_cdf_count = scene->prototype_triangle_count, sizeof(float));
    struct scene view = prototype_view(scene, prototype);
    uint32_t first = scene->prototypes[prototype].first_triangle;
    const struct emission_table *tables =
        lighting->emission_tables ? lighting->emission_tables + scene->triangle_count + first : NULL;
    float *cdf = lighting->emitter_cdfs + first;
    for (uint32_t i = 0; i < view.triangle_count; i++)
        cdf[i] = scene_triangle_has_area(&view, i) ? light_bounds_of_emitter(&view, i, tables).candela : 0;
    return cdf_from_weights(cdf, view.triangle_count);
}

static void add_instances(const struct scene *scene, struct light_list *sources, struct lighting *lighting)
{
    float *candelas = allocate(scene->prototype_count, sizeof *candelas);
    bool *weighed = allocate(scene->prototype_count, sizeof *weighed);
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        uint32_t prototype = scene->instances[i].prototype;
        if (!emits(scene, scene->triangle_count + i) || !instance_has_area(&scene->instances[i]))
            continue;
        if (!weighed[prototype])
            candelas[prototype] = weigh_prototype(scene, prototype, lighting);
        weighed[prototype] = true;
        add_source(sources, lighting, light_bounds_of_instance(scene, i, candelas[prototype]));
    }
    free(weighed);
    free(candelas);
}

static void forget_emitter_nodes(struct lighting *lighting)
{
    memset(lighting->emitter_nodes, 0xff, lighting->emitter_node_count * sizeof(uint32_t));
}

void lighting_build_tree(const struct scene *scene, struct lighting *lighting)
{
    struct light_list sources = {0};
    for (uint32_t i = 0; i < scene->light_count; i++)
        if (scene->lights[i].type != LIGHT_SUN)
            add_source(&sources, lighting, light_bounds_of_lamp(scene, i));
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        if (emits(scene, i) && scene_triangle_has_area(scene, i))
            add_source(&sources, lighting, light_bounds_of_emitter(scene, i, lighting->emission_tables));
    add_instances(scene, &sources, lighting);
    if (!sources.count)
        return;

    if (lighting->summary.features & FEATURE_EMITTERS) {
        lighting->emitter_node_count = scene->triangle_count + scene->instance_count;
        lighting->emitter_nodes = allocate(lighting->emitter_node_count, sizeof(uint32_t));
        forget_emitter_nodes(lighting);
    }
    lighting->nodes = allocate(2 * sources.count, sizeof *lighting->nodes);
    lighting->node_count = LIGHT_ROOT + 1;
    build_node(scene, lighting, LIGHT_ROOT, sources.lights, sources.count);
    if (lighting->emitter_nodes && scene_has_shadowless(scene)) /* Such a surface stops continuation rays alone. */
        forget_emitter_nodes(lighting);
    assert(lighting->node_count == 2 * sources.count);
    free(sources.lights);
}
