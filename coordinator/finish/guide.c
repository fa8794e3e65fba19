#include "coordinator/finish/guide.h"

#include "common/parallel.h"

struct guiding {
    struct guide *guide;
    const struct plot *plot;
    const struct lightmap *map;
};

static bool may_share(const struct guiding *guiding, size_t at, enum heading heading)
{
    const struct lightmap *map = guiding->map;
    size_t next = at + guide_stride(guiding->guide, heading);
    return guiding->plot->bonds[at][heading] == BOND_OPEN && map->samples[at] && map->samples[next]
           && (map->states[at] == TEXEL_BURIED) == (map->states[next] == TEXEL_BURIED);
}

static void guide_rows(void *context, size_t first, size_t end)
{
    const struct guiding *guiding = context;
    const struct scene *scene = guiding->plot->ground->scene;
    size_t width = guiding->guide->width;
    for (size_t at = first * width; at < end * width; at++) {
        if (guiding->map->states[at] == TEXEL_EMPTY)
            continue;
        const struct stand *stand = &guiding->plot->anchors[at].stand;
        guiding->guide->normals[at] = smooth_normal(scene, scene->triangles[stand->location.triangle],
                                                    stand->location.barycentrics, stand->normal);
        uint8_t *reach = guiding->guide->reaches[at];
        bool right = may_share(guiding, at, HEADING_RIGHT), down = may_share(guiding, at, HEADING_DOWN);
        bool left = at && may_share(guiding, at - 1, HEADING_RIGHT);
        reach[HEADING_RIGHT] = right;
        reach[HEADING_DOWN] = down;
        reach[HEADING_DOWN_RIGHT] = (right && may_share(guiding, at + 1, HEADING_DOWN))
                                    || (down && may_share(guiding, at + width, HEADING_RIGHT));
        reach[HEADING_DOWN_LEFT] = (left && may_share(guiding, at - 1, HEADING_DOWN))
                                   || (down && may_share(guiding, at + width - 1, HEADING_RIGHT));
    }
}

void guide_create(struct guide *guide, const struct plot *plot, const struct lightmap *map)
{
    size_t area = (size_t)plot->width * plot->height;
    *guide = (struct guide){plot->width, plot->height, allocate(area, sizeof *guide->reaches),
                            allocate(area, sizeof *guide->normals)};
    parallel_for(guide->height, 16, guide_rows, &(struct guiding){guide, plot, map});
    for (size_t at = area; at--;)
        for (int heading = 0; heading < HEADINGS; heading++)
            if (guide->reaches[at][heading]) {
                int onward = guide->reaches[at + guide_stride(guide, heading)][heading];
                guide->reaches[at][heading] = onward + (onward < UINT8_MAX);
            }
}

void guide_free(struct guide *guide)
{
    free(guide->reaches);
    free(guide->normals);
    *guide = (struct guide){0};
}
