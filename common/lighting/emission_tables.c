/* Builds a table for each emissive triangle whose light comes from a small part of it. See kernels/emission_table.h. */
#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/cdf.h"
#include "kernels/material.h"
#include "kernels/warps.h"

enum { LARGEST_SIDE = 128, MOST_CELL_SIDE = 16 }; /* in cells, and in samples */
enum { MOST_SAMPLES = 1 << 25 };                  /* over all triangles; with more pixels, each gets fewer */

#define CELL_PIXELS 3.0f    /* along a cell's side, unless the table would be too large */
#define LEAST_CONTRAST 3.0  /* the mean square over the squared mean, from which a table repays its time */
#define UNIFORM_SHARE 0.03f /* of the rays, for the specks that the table's own samples missed */

struct table_draft {
    uint32_t index; /* of its triangle, among those in world space and then the prototypes' */
    float pixels;   /* that it covers */
    uint32_t side;  /* 0 if it needs no table */
    float mean;     /* of the emission's brightness */
    float *cdfs;    /* owned */
};

struct table_build {
    const struct scene *scene;
    struct table_draft *drafts;
    double samples_per_pixel;
};

static struct triangle triangle_at(const struct scene *scene, uint32_t index)
{
    return index < scene->triangle_count ? scene->triangles[index]
                                         : scene->prototype_triangles[index - scene->triangle_count];
}

float emission_map_pixels(struct surface_interaction interaction)
{
    if (!interaction.a)
        return 0;
    struct map map = interaction.material->maps[MAP_EMISSION];
    vec2 a = interaction.a->uvs[MAP_EMISSION], b = interaction.b->uvs[MAP_EMISSION],
         c = interaction.c->uvs[MAP_EMISSION];
    return fabsf((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)) / 2 * (float)map.width * (float)map.height;
}

/* The mean brightness on a jittered grid of `steps` x `steps` points. */
static float cell_mean(const struct scene *scene, struct surface_interaction interaction, uint32_t side, uint32_t cell,
                       uint32_t steps)
{
    float sum = 0;
    for (uint32_t i = 0; i < steps * steps; i++) {
        uint32_t bits = hash_pair(cell, i), row = cell / side * steps + i / steps,
                 column = cell % side * steps + i % steps;
        interaction.barycentrics =
            sample_uniform_triangle((vec2){((float)row + to_fraction(bits)) / (float)(side * steps),
                                           ((float)column + to_fraction(hash(bits))) / (float)(side * steps)});
        sum += brightness(interaction_emission(scene, interaction));
    }
    return sum / (float)(steps * steps);
}

/* A cell whose samples just missed a bright line must not be left to the uniform share, so each takes a part of its
 * brightest neighbour's weight. */
static float cell_weight(const float *means, int side, int row, int column)
{
    float brightest = 0;
    for (int y = row - 1; y <= row + 1; y++)
        for (int x = column - 1; x <= column + 1; x++)
            if (x >= 0 && x < side && y >= 0 && y < side)
                brightest = greater(means[y * side + x], brightest);
    return means[row * side + column] + brightest / 8;
}

static void write_cdfs(struct table_draft *draft, const float *means)
{
    int side = (int)draft->side;
    draft->cdfs = allocate((size_t)side + 1, side * sizeof(float));
    for (int row = 0; row < side; row++) {
        float *columns = draft->cdfs + (size_t)(row + 1) * side;
        for (int column = 0; column < side; column++)
            columns[column] = cell_weight(means, side, row, column) / draft->mean + UNIFORM_SHARE;
        draft->cdfs[row] = cdf_from_weights(columns, side);
    }
    cdf_from_weights(draft->cdfs, side);
}

static void fill_draft(const struct table_build *build, struct table_draft *draft)
{
    struct surface_interaction interaction =
        interaction_at(build->scene, triangle_at(build->scene, draft->index), (vec2){0, 0});
    float across = sqrtf(draft->pixels * (float)build->samples_per_pixel);
    uint32_t side = (uint32_t)clamped(across / CELL_PIXELS, 1, LARGEST_SIDE);
    uint32_t steps = (uint32_t)clamped(across / (float)side, 1, MOST_CELL_SIDE);
    float *means = allocate((size_t)side * side, sizeof *means);
    double sum = 0, squares = 0;
    for (uint32_t cell = 0; cell < side * side; cell++) {
        means[cell] = cell_mean(build->scene, interaction, side, cell, steps);
        sum += means[cell], squares += (double)means[cell] * means[cell];
    }
    draft->mean = (float)(sum / side / side);
    draft->side = isnormal(draft->mean) && squares * side * side > LEAST_CONTRAST * sum * sum ? side : 0;
    if (draft->side)
        write_cdfs(draft, means);
    free(means);
}

static void fill_drafts(void *context, size_t first, size_t end)
{
    const struct table_build *build = context;
    for (size_t i = first; i < end; i++)
        fill_draft(build, &build->drafts[i]);
}

/* Lists the emissive triangles that cover enough pixels for a table. */
static size_t list_drafts(struct table_build *build)
{
    const float least = square(3 * CELL_PIXELS), most = square(LARGEST_SIDE * MOST_CELL_SIDE);
    const struct scene *scene = build->scene;
    size_t count = 0;
    double total = 0;
    for (uint32_t i = 0; i < scene->triangle_count + scene->prototype_triangle_count; i++) {
        struct triangle triangle = triangle_at(scene, i);
        const struct material *material = &scene->materials[scene->surfaces[triangle.surface].material];
        float pixels = material->maps[MAP_EMISSION].width
                           ? lesser(emission_map_pixels(interaction_at(scene, triangle, (vec2){0, 0})), most)
                           : 0;
        if (pixels >= least)
            APPEND(build->drafts, count, (struct table_draft){.index = i, .pixels = pixels});
        total += pixels >= least ? pixels : 0;
    }
    build->samples_per_pixel = fmin(1, MOST_SAMPLES / total);
    return count;
}

static void keep_table(const struct scene *scene, const struct table_draft *draft, struct lighting *lighting)
{
    if (!lighting->emission_tables) {
        lighting->emission_table_count = scene->triangle_count + scene->prototype_triangle_count;
        lighting->emission_tables = allocate(lighting->emission_table_count, sizeof *lighting->emission_tables);
        lighting->summary.features |= FEATURE_EMISSION_TABLES;
    }
    lighting->emission_tables[draft->index] =
        (struct emission_table){lighting->emission_cdf_count, draft->side, draft->mean};
    for (uint32_t i = 0; i < (draft->side + 1) * draft->side; i++)
        APPEND(lighting->emission_cdfs, lighting->emission_cdf_count, draft->cdfs[i]);
}

void lighting_build_emission_tables(const struct scene *scene, struct lighting *lighting)
{
    bool any_map = false;
    for (uint32_t i = 0; i < scene->material_count; i++)
        any_map |= scene->materials[i].maps[MAP_EMISSION].width > 0;
    struct table_build build = {.scene = scene};
    size_t count = any_map ? list_drafts(&build) : 0;
    parallel_for(count, 8, fill_drafts, &build);
    for (size_t i = 0; i < count; i++) {
        if (build.drafts[i].side)
            keep_table(scene, &build.drafts[i], lighting);
        free(build.drafts[i].cdfs);
    }
    free(build.drafts);
}
