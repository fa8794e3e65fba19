#include "common/finish/filter_features.h"

#include "common/parallel.h"

struct feature_build {
    struct filter_features *features;
    const struct gbuffer *gbuffer;
    const struct lightmap *map;
};

static bool may_share(const struct feature_build *build, size_t at, enum grid_step step)
{
    const struct lightmap *map = build->map;
    size_t next = at + step_stride(build->features, step);
    return build->gbuffer->adjacency[at][step] == ADJACENCY_OPEN && map->samples[at] && map->samples[next]
           && (map->states[at] == TEXEL_BURIED) == (map->states[next] == TEXEL_BURIED);
}

static void find_feature_rows(void *context, size_t first, size_t end)
{
    const struct feature_build *build = context;
    const struct scene *scene = build->gbuffer->occluders->scene;
    size_t width = build->features->width;
    for (size_t at = first * width; at < end * width; at++) {
        if (build->map->states[at] == TEXEL_EMPTY)
            continue;
        const struct texel_point *point = &build->gbuffer->texels[at].point;
        build->features->normals[at] = smooth_normal(scene, scene->triangles[point->location.triangle],
                                                     point->location.barycentrics, point->normal);
        uint8_t *lengths = build->features->run_lengths[at];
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

void filter_features_create(struct filter_features *features, const struct gbuffer *gbuffer, const struct lightmap *map)
{
    size_t area = (size_t)gbuffer->width * gbuffer->height;
    *features = (struct filter_features){gbuffer->width, gbuffer->height, allocate(area, sizeof *features->run_lengths),
                                         allocate(area, sizeof *features->normals)};
    parallel_for(features->height, 16, find_feature_rows, &(struct feature_build){features, gbuffer, map});
    /* So far each length is 0 or 1. Going backwards adds them up into runs, which saturate at 255. */
    for (size_t at = area; at--;)
        for (int step = 0; step < STEP_KINDS; step++)
            if (features->run_lengths[at][step]) {
                int onward = features->run_lengths[at + step_stride(features, step)][step];
                features->run_lengths[at][step] = onward + (onward < UINT8_MAX);
            }
}

void filter_features_free(struct filter_features *features)
{
    free(features->run_lengths);
    free(features->normals);
    *features = (struct filter_features){0};
}
