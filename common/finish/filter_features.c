#include "common/finish/filter_features.h"

#include <string.h>

#include "common/finish/chart_boxes.h"
#include "common/finish/filter_window.h"
#include "common/parallel.h"
#include "common/scratch.h"

struct feature_build {
    struct filter_features *features;
    const struct gbuffer *gbuffer;
    const struct lightmap *map;
    uint8_t (*steps)[STEP_KINDS]; /* whether each single step stays on the surface */
};

static bool may_share(const struct feature_build *build, size_t at, enum grid_step step)
{
    const struct lightmap *map = build->map;
    size_t next = at + step_stride(build->features, step);
    return build->gbuffer->adjacency[at][step] == ADJACENCY_OPEN && map->samples[at] && map->samples[next]
           && (map->states[at] == TEXEL_BURIED) == (map->states[next] == TEXEL_BURIED);
}

static void find_normals_and_charts(void *context, size_t first, size_t end)
{
    const struct feature_build *build = context;
    const struct scene *scene = build->gbuffer->occluders->scene;
    size_t width = build->features->width;
    for (size_t at = first * width; at < end * width; at++) {
        if (!(build->gbuffer->texels[at].coverage > 0))
            continue;
        const struct texel_point *point = &build->gbuffer->texels[at].point;
        build->features->normals[at] = smooth_normal(scene, scene->triangles[point->location.triangle],
                                                     point->location.barycentrics, point->normal);
        build->features->charts[at] = build->gbuffer->texels[at].chart + 1;
    }
}

static void find_steps(void *context, size_t first, size_t end)
{
    const struct feature_build *build = context;
    size_t width = build->features->width;
    for (size_t at = first * width; at < end * width; at++) {
        if (build->map->states[at] == TEXEL_EMPTY)
            continue;
        uint8_t *lengths = build->steps[at];
        bool right = may_share(build, at, STEP_RIGHT), down = may_share(build, at, STEP_DOWN);
        bool left = at && may_share(build, at - 1, STEP_RIGHT);
        lengths[STEP_RIGHT] = right;
        lengths[STEP_DOWN] = down;
        lengths[STEP_DOWN_RIGHT] =
            (right && may_share(build, at + 1, STEP_DOWN)) || (down && may_share(build, at + width, STEP_RIGHT));
        lengths[STEP_DOWN_LEFT] =
            (left && may_share(build, at - 1, STEP_DOWN)) || (down && may_share(build, at + width - 1, STEP_RIGHT));
    }
}

/* Going backwards adds the steps up into runs. No run needs to count beyond the filter's
 * longest step, so a band of rows looks only that far into the next, and the bands are independent. */
static void count_runs(void *context, size_t first, size_t end)
{
    const struct feature_build *build = context;
    const struct filter_features *features = build->features;
    size_t width = features->width, bottom = end + LONGEST_FILTER_STEP < (size_t)features->height
                                                 ? end + LONGEST_FILTER_STEP
                                                 : (size_t)features->height;
    uint8_t(*below)[STEP_KINDS] = allocate(width + 2, STEP_KINDS), (*row)[STEP_KINDS] = allocate(width + 2, STEP_KINDS);
    for (size_t y = bottom; y-- > first;) {
        for (size_t x = width; x > 0; x--) {
            const uint8_t *steps = build->steps[y * width + x - 1];
            const uint8_t onward[STEP_KINDS] = {row[x + 1][STEP_RIGHT], below[x][STEP_DOWN],
                                                below[x + 1][STEP_DOWN_RIGHT], below[x - 1][STEP_DOWN_LEFT]};
            for (int step = 0; step < STEP_KINDS; step++)
                row[x][step] = steps[step] * (onward[step] + (onward[step] < LONGEST_FILTER_STEP));
        }
        if (y < end)
            memcpy(features->run_lengths[y * width], row[1], width * STEP_KINDS);
        uint8_t(*done)[STEP_KINDS] = row;
        row = below, below = done;
    }
    free(below);
    free(row);
}

void filter_features_create(struct filter_features *features, const struct gbuffer *gbuffer)
{
    size_t area = (size_t)gbuffer->width * gbuffer->height;
    *features = (struct filter_features){gbuffer->width, gbuffer->height, scratch_allocate(area, STEP_KINDS),
                                         scratch_allocate(area, sizeof *features->normals),
                                         .charts = scratch_allocate(area, sizeof *features->charts)};
    parallel_for(features->height, 16, find_normals_and_charts, &(struct feature_build){features, .gbuffer = gbuffer});
    find_chart_boxes(features);
}

void filter_features_find_runs(struct filter_features *features, const struct gbuffer *gbuffer,
                               const struct lightmap *map)
{
    size_t area = (size_t)gbuffer->width * gbuffer->height;
    struct feature_build build = {features, gbuffer, map, scratch_allocate(area, STEP_KINDS)};
    parallel_for(features->height, 16, find_steps, &build);
    parallel_for(features->height, 4 * LONGEST_FILTER_STEP, count_runs, &build);
    scratch_free(build.steps);
}

void filter_features_free(struct filter_features *features)
{
    scratch_free(features->run_lengths);
    scratch_free(features->normals);
    scratch_free(features->charts);
    free(features->chart_boxes);
    free(features->batch_starts);
    *features = (struct filter_features){0};
}
