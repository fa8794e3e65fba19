#include "worker/opencl/reference_scene.h"

#include <assert.h>

#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "common/scene.h"

/* Each has the material of the same index. A texel that faces down must not shade the floor, so it casts no shadow. */
enum reference_surface { WEST_FLOOR, EAST_FLOOR, BLOCKER, PANE, EMITTER, UP_TEXELS, DOWN_TEXELS, REFERENCE_SURFACES };

/* In metres. The floor is at y = 0, and its colours meet at x = 0. */
static const float FLOOR_LINES[] = {-256, -16, -2, 0, 2, 16, 256};
enum { LIGHT_HEIGHT = 4000 };
static const float EMITTER_SIDE = 4, TEXEL_SIDE = 0.01f, JUST_ABOVE = 0.02f;
static const vec3 BLOCKER_CENTRE = {6, 30, -12}, PANE_CENTRE = {6, 30, 12};
static const vec3 EMITTER_CORNER = {-30, LIGHT_HEIGHT, 0}; /* Its own shadow falls far from the texels. */

static const vec3 WEST_ALBEDO = {0.9f, 0.2f, 0.5f}, EAST_ALBEDO = {0.3f, 0.8f, 0.5f}, PANE_COLOUR = {0.7f, 0.3f, 0.5f};

/* What each light gives the floor. They are alike enough that the loss of any one is far beyond the tolerance. */
static const vec3 SUN_LUX = {3, 2, 1}, LAMP_LUX = {1, 3, 2}, EMITTER_LUX = {2, 1, 3}, SKY_LUX = {2, 1.5f, 1};

/* A level right triangle with its right angle at `corner`. It faces up if `along_x` and `along_z` have the same sign.
 */
static void add_triangle(struct scene *scene, enum reference_surface surface, vec3 corner, float along_x, float along_z)
{
    uint32_t first = scene->vertex_count;
    APPEND(scene->positions, scene->vertex_count, corner);
    APPEND(scene->positions, scene->vertex_count, plus(corner, (vec3){0, 0, along_z}));
    APPEND(scene->positions, scene->vertex_count, plus(corner, (vec3){along_x, 0, 0}));
    APPEND(scene->triangles, scene->triangle_count, (struct triangle){{first, first + 1, first + 2}, surface});
}

static void add_rectangle(struct scene *scene, enum reference_surface surface, vec3 corner, float width, float depth)
{
    add_triangle(scene, surface, corner, width, depth);
    add_triangle(scene, surface, plus(corner, (vec3){width, 0, depth}), -width, -depth);
}

/* The floor is in tiles, so that the BVH has several levels. */
static void add_geometry(struct scene *scene)
{
    const float *lines = FLOOR_LINES;
    for (size_t x = 0; x + 1 < COUNT_OF(FLOOR_LINES); x++)
        for (size_t z = 0; z + 1 < COUNT_OF(FLOOR_LINES); z++)
            add_rectangle(scene, lines[x] < 0 ? WEST_FLOOR : EAST_FLOOR, (vec3){lines[x], 0, lines[z]},
                          lines[x + 1] - lines[x], lines[z + 1] - lines[z]);
    add_rectangle(scene, BLOCKER, minus(BLOCKER_CENTRE, (vec3){1, 0, 1}), 2, 2);
    add_rectangle(scene, PANE, minus(PANE_CENTRE, (vec3){1, 0, 1}), 2, 2);
    add_triangle(scene, EMITTER, EMITTER_CORNER, EMITTER_SIDE, -EMITTER_SIDE);
}

/* Returns the pane's transmittance. It is coloured glass, or else cut out altogether, or else opaque. */
static vec3 add_materials(struct scene *scene, uint32_t features)
{
    scene->surfaces = allocate(scene->surface_count = REFERENCE_SURFACES, sizeof *scene->surfaces);
    scene->materials = allocate(scene->material_count = REFERENCE_SURFACES, sizeof *scene->materials);
    for (uint32_t i = 0; i < REFERENCE_SURFACES; i++)
        scene->surfaces[i] =
            (struct surface){.material = i, .flags = SURFACE_SHOWN | (i == DOWN_TEXELS ? 0 : SURFACE_CASTS)};
    scene->materials[WEST_FLOOR].albedo = WEST_ALBEDO;
    scene->materials[EAST_FLOOR].albedo = EAST_ALBEDO;
    if (!(features & FEATURE_PASSABLE))
        return splat(0);
    bool glass = features & FEATURE_TRANSLUCENT;
    scene->materials[PANE] = glass ? (struct material){.albedo = PANE_COLOUR, .alpha = 1, .transmission = 1}
                                   : (struct material){.flags = MATERIAL_MASK, .alpha_cutoff = 0.5f};
    return glass ? PANE_COLOUR : splat(1);
}

/* Returns the lux that they give the floor together. */
static vec3 add_lights(struct scene *scene, uint32_t features)
{
    struct light light = {.direction = {0, -1, 0}, .across = {1, 0, 0}, .mask_channel = NONE};
    vec3 lux = splat(0);
    if (features & FEATURE_SUNS) {
        light.type = LIGHT_SUN, light.intensity = SUN_LUX;
        APPEND(scene->lights, scene->light_count, light);
        lux = plus(lux, SUN_LUX);
    }
    if (features & FEATURE_LAMPS) {
        light.type = LIGHT_POINT, light.intensity = scaled(LAMP_LUX, square(LIGHT_HEIGHT));
        light.position = (vec3){0, LIGHT_HEIGHT, 0};
        APPEND(scene->lights, scene->light_count, light);
        lux = plus(lux, LAMP_LUX);
    }
    if (features & FEATURE_EMITTERS) {
        scene->materials[EMITTER].emission = scaled(EMITTER_LUX, square(LIGHT_HEIGHT) / (square(EMITTER_SIDE) / 2));
        lux = plus(lux, EMITTER_LUX);
    }
    return lux;
}

/* Returns the lux that it gives the floor. An image is even above the horizon, and black below it. */
static vec3 add_sky(struct scene *scene, uint32_t features)
{
    vec3 lux = features & FEATURE_SKY ? SKY_LUX : splat(0);
    scene->sky.radiance = scaled(lux, 1 / PI);
    if (features & FEATURE_SKY_IMAGE) {
        scene->sky.width = 1, scene->sky.height = 2;
        APPEND(scene->sky_pixels, scene->sky_pixel_count, splat(1));
        APPEND(scene->sky_pixels, scene->sky_pixel_count, splat(0));
    }
    return lux;
}

static void add_texel(struct reference_scene *reference, uint32_t index, bool faces_up, vec3 position, vec3 irradiance)
{
    struct scene *scene = &reference->world.scene;
    assert(index < REFERENCE_TEXELS);
    reference->items[index] = (struct batch_item){.seed = hash(index), .first = index, .fragment_count = 1};
    reference->fragments[index] = (struct fragment){{{0, 0}, {1, 0}, {0, 1}}, scene->triangle_count, 1};
    reference->irradiance[index] = irradiance;
    add_triangle(scene, faces_up ? UP_TEXELS : DOWN_TEXELS, position, TEXEL_SIDE, faces_up ? TEXEL_SIDE : -TEXEL_SIDE);
}

/* A pair of texels lies just above the floor in the open, in the blocker's shadow and in the pane's. The one that faces
 * down in the open is higher, and sees both colours, so that it also tests the distribution of directions. */
static void add_texels(struct reference_scene *reference, vec3 lights_lux, vec3 sky_lux, vec3 pane_transmittance)
{
    vec3 open = reference->open_irradiance = plus(sky_lux, lights_lux);
    float east_share =
        (1 + sqrtf(0.5f)) / 2; /* the form factor of a half plane whose edge is 45 degrees off the normal */
    vec3 mean_albedo = plus_scaled(scaled(WEST_ALBEDO, 1 - east_share), EAST_ALBEDO, east_share);
    add_texel(reference, 0, true, (vec3){-6, JUST_ABOVE, 0}, open);
    add_texel(reference, 1, false, (vec3){1, 1, 0}, product(mean_albedo, open));

    const vec3 centres[] = {BLOCKER_CENTRE, PANE_CENTRE};
    const vec3 shadowed[] = {sky_lux, plus(sky_lux, product(pane_transmittance, lights_lux))};
    for (uint32_t i = 0; i < COUNT_OF(centres); i++) {
        add_texel(reference, 2 + 2 * i, true, (vec3){centres[i].x + 0.5f, JUST_ABOVE, centres[i].z}, shadowed[i]);
        add_texel(reference, 3 + 2 * i, false, (vec3){centres[i].x, JUST_ABOVE, centres[i].z},
                  product(EAST_ALBEDO, shadowed[i]));
    }
}

/* Adds what some features read, though this scene has no use for it. The guide has only the cell that stands for the
 * whole scene, so it steers nothing. */
static void add_idle_tables(struct world *world)
{
    const struct scene *scene = &world->scene;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        APPEND(world->lighting.shading_records, world->lighting.shading_record_count,
               (struct shading_record){.material = scene->triangles[i].surface});
    APPEND(world->guide.slots, world->guide.slot_count, 0);
    APPEND(world->guide.cells, world->guide.cell_count, (struct guide_cell){.path_rms = 2});
}

struct reference_scene *reference_scene_create(uint32_t features)
{
    struct reference_scene *reference = allocate(1, sizeof *reference);
    struct world *world = &reference->world;
    struct scene *scene = &world->scene;
    scene->settings = (struct settings){.bounces = 1, .shadow_samples = features & FEATURE_SOFT_SHADOWS ? 2 : 1};
    add_geometry(scene);
    vec3 pane_transmittance = add_materials(scene, features);
    vec3 lights_lux = add_lights(scene, features);
    add_texels(reference, lights_lux, add_sky(scene, features), pane_transmittance);
    scene->normals = allocate(scene->normal_count = scene->vertex_count, sizeof *scene->normals);
    lighting_build(scene, false, &world->lighting);
    assert(((world->lighting.summary.features ^ features) & FEATURE_LIGHTS) == 0);
    world->lighting.summary.features = features;
    add_idle_tables(world);
    return reference;
}

void reference_scene_destroy(struct reference_scene *reference)
{
    free(reference->world.guide.slots);
    free(reference->world.guide.cells);
    lighting_free(&reference->world.lighting);
    scene_free(&reference->world.scene);
    free(reference);
}
