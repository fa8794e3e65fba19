#include "common/finish/planes.h"

#include <assert.h>

#include "common/parallel.h"

enum { OUT_OF_REACH = INT8_MAX };

struct planes lightmap_planes(const struct lightmap *map)
{
    struct plane all[MAX_PLANES] = {{(float *)map->irradiance, 3},     {(float *)map->directional[0], 3},
                                    {(float *)map->directional[1], 3}, {(float *)map->directional[2], 3},
                                    {(float *)map->shadowmask, 4},     {map->occlusion, 1}};
    struct planes planes = {.width = map->width, .height = map->height};
    for (int i = 0; i < MAX_PLANES; i++)
        if (all[i].values)
            planes.each[planes.count++] = all[i];
    return planes;
}

void planes_copy(const struct planes *planes, size_t to, size_t from)
{
    for (const struct plane *plane = planes->each; plane < planes->each + planes->count; plane++)
        for (int i = 0; i < plane->channels; i++)
            plane->values[to * plane->channels + i] = plane->values[from * plane->channels + i];
}

void planes_clear(const struct planes *planes, size_t pixel)
{
    for (const struct plane *plane = planes->each; plane < planes->each + planes->count; plane++)
        for (int i = 0; i < plane->channels; i++)
            plane->values[pixel * plane->channels + i] = 0;
}

struct dilation {
    const struct planes *planes;
    const uint32_t *marks;
    int reach;
    int8_t *steps; /* the offset along its row from each texel to the nearest marked one */
};

static void search_rows(void *context, size_t first, size_t end)
{
    const struct dilation *dilation = context;
    int width = dilation->planes->width, reach = dilation->reach;
    for (size_t y = first; y < end; y++) {
        const uint32_t *marks = dilation->marks + y * width;
        int8_t *steps = dilation->steps + y * width;
        for (int x = 0, left = -OUT_OF_REACH; x < width; x++) {
            left = marks[x] ? x : left;
            steps[x] = x - left <= reach ? left - x : OUT_OF_REACH;
        }
        for (int x = width - 1, right = width + OUT_OF_REACH; x >= 0; x--) {
            right = marks[x] ? x : right;
            if (right - x <= reach && right - x < abs(steps[x]))
                steps[x] = right - x;
        }
    }
}

static void take_nearest(const struct dilation *dilation, int x, int y)
{
    const struct planes *planes = dilation->planes;
    int least = dilation->reach * dilation->reach + 1;
    size_t at = (size_t)y * planes->width + x, source = at;
    for (int down = 0; down * down < least; down = (down <= 0) - down) { /* 0, 1, -1, 2, ... */
        if (y + down < 0 || y + down >= planes->height)
            continue;
        size_t other = (size_t)(y + down) * planes->width + x;
        int across = (int)dilation->steps[other];
        if (across * across + down * down < least) {
            least = across * across + down * down;
            source = other + across;
        }
    }
    if (source != at)
        planes_copy(planes, at, source);
}

static void search_columns(void *context, size_t first, size_t end)
{
    const struct dilation *dilation = context;
    for (size_t y = first; y < end; y++)
        for (int x = 0; x < dilation->planes->width; x++)
            take_nearest(dilation, x, (int)y);
}

void planes_dilate(const struct planes *planes, const uint32_t *marks, int reach)
{
    assert(reach >= 0 && reach < OUT_OF_REACH);
    struct dilation dilation = {planes, marks, reach, allocate((size_t)planes->width * planes->height, 1)};
    parallel_for(planes->height, 64, search_rows, &dilation);
    parallel_for(planes->height, 16, search_columns, &dilation);
    free(dilation.steps);
}
