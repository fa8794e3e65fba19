/* Lists the sheets with diffuse transmission that lamps and emitters light most strongly. See kernels/diffusers.h. */
#include "common/box.h"
#include "common/grouping.h"
#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/sheets.h"
#include "kernels/btdf.h"

enum { MOST_DIFFUSERS = 64 }; /* Each costs time at every point of every path. */
enum { LEAST_SAMPLES = 512 }; /* on a surface; each triangle has one at least */

/* Steradians that a sheet must fill as the lamps see it. A shade does, and a leaf near a street lamp does not. */
#define LEAST_SOLID_ANGLE 0.1f

struct sheet_light {
    struct box box;
    float radius; /* about the box's middle */
    float lumens; /* that it transmits, shadows aside */
    float solid_angle;
};

/* A surface with diffuse transmission. */
struct surface_run {
    uint32_t first, count;      /* of its triangles */
    struct diffuser *diffusers; /* owned */
    size_t diffuser_count;
};

struct diffuser_search {
    struct world world;
    struct surface_run *runs;
};

static void add_light(const struct world *world, uint32_t index, uint32_t samples, struct sheet_light *sheet)
{
    struct triangle triangle = world->scene.triangles[index];
    struct corners corners = triangle_corners(&world->scene, triangle);
    vec3 face = normalised(face_vector(corners));
    float area = length3(face_vector(corners)) / 2 / (float)samples;
    for (uint32_t i = 0; i < 2 * samples && area > 0; i++) {
        struct sequence sequence = sequence_at(index, i / 2);
        vec2 barycentrics = sample_uniform_triangle(sobol_2d(sequence, 0)), random = sobol_2d(sequence, 1);
        struct receiver receiver = {interpolate3(corners.a, corners.b, corners.c, barycentrics),
                                    scaled(face, i % 2 ? -1 : 1)};
        struct sampled_light sampled = choose_emitting_triangle(
            world, sample_light_tree(world, receiver, NULL, &random.x), random_bits(sequence, 2));
        struct light_sample sample =
            sampled.pmf > 0 ? sample_light(world, sampled, receiver.position, random) : no_light();
        if (!(largest(sample.irradiance) > 0 && sample.t_max > 0))
            continue;
        struct btdf_value btdf = btdf_at(&world->scene, interaction_at(&world->scene, triangle, barycentrics));
        float projected = area * greater(dot3(receiver.normal, sample.direction), 0) / sampled.pmf;
        sheet->lumens += projected * btdf.factor * brightness(product(sample.irradiance, btdf.colour));
        sheet->solid_angle += projected / square(sample.t_max);
    }
}

static vec3 middle_of(struct box box)
{
    return scaled(plus(box.low, box.high), 0.5f);
}

static void search_run(const struct world *world, struct surface_run *run)
{
    const struct triangle *triangles = world->scene.triangles + run->first;
    struct sheets found = sheets_find(&world->scene, triangles, run->count);
    struct sheet_light *sheets = allocate(found.count, sizeof *sheets);
    for (uint32_t i = 0; i < found.count; i++)
        sheets[i].box = box_empty();
    for (uint32_t i = 0; i < run->count; i++) {
        struct sheet_light *sheet = &sheets[found.of_triangle[i]];
        struct corners corners = triangle_corners(&world->scene, triangles[i]);
        sheet->box = box_joined(sheet->box, box_around(corners.a, corners.b, corners.c, 0));
        add_light(world, run->first + i, (LEAST_SAMPLES + run->count - 1) / run->count, sheet);
    }
    for (uint32_t i = 0; i < 3 * run->count; i++) {
        struct sheet_light *sheet = &sheets[found.of_triangle[i / 3]];
        vec3 corner = world->scene.positions[triangles[i / 3].corners[i % 3]];
        sheet->radius = greater(length3(minus(corner, middle_of(sheet->box))), sheet->radius);
    }
    for (const struct sheet_light *sheet = sheets; sheet < sheets + found.count; sheet++)
        if (sheet->solid_angle >= LEAST_SOLID_ANGLE && isnormal(sheet->lumens))
            APPEND(run->diffusers, run->diffuser_count,
                   (struct diffuser){middle_of(sheet->box), 1.01f * sheet->radius, sheet->lumens / (4 * PI)});
    free(sheets);
    sheets_free(&found);
}

static void search_runs(void *context, size_t first, size_t end)
{
    const struct diffuser_search *search = context;
    for (size_t i = first; i < end; i++)
        search_run(&search->world, &search->runs[i]);
}

static void keep_brightest(const struct diffuser *diffusers, size_t count, struct lighting *lighting)
{
    uint64_t *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = heaviest_first(diffusers[i].candela, i);
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count && i < MOST_DIFFUSERS; i++)
        APPEND(lighting->diffusers, lighting->diffuser_count, diffusers[(uint32_t)keys[i]]);
    lighting->summary.features |= count ? FEATURE_DIFFUSERS : 0;
    free(keys);
}

void lighting_build_diffusers(const struct scene *scene, struct lighting *lighting)
{
    if (!scene->btdf_count || !lighting->node_count)
        return;
    struct diffuser_search search = {.world = {.scene = *scene, .lighting = *lighting}};
    size_t run_count = 0, count = 0;
    for (uint32_t first = 0, end = 0; first < scene->triangle_count; first = end) {
        uint32_t surface = scene->triangles[first].surface;
        while (end < scene->triangle_count && scene->triangles[end].surface == surface)
            end++;
        if (scene->surfaces[surface].flags & SURFACE_CASTS && transmits_diffusely(&search.world, first))
            APPEND(search.runs, run_count, (struct surface_run){.first = first, .count = end - first});
    }
    parallel_for(run_count, 1, search_runs, &search);
    struct diffuser *all = NULL;
    for (size_t run = 0; run < run_count; run++) {
        for (size_t i = 0; i < search.runs[run].diffuser_count; i++)
            APPEND(all, count, search.runs[run].diffusers[i]);
        free(search.runs[run].diffusers);
    }
    keep_brightest(all, count, lighting);
    free(all);
    free(search.runs);
}
