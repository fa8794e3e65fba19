/* Writes and reads the finished lightmaps of each light group. */
#include "common/finish/sparse_lightmaps.h"
#include "coordinator/archive/parts.h"

static const char *const plane_folders[LIGHT_PLANES] = {"groups", "groups_directional_x", "groups_directional_y",
                                                        "groups_directional_z"};

static struct h5_row row_of(const struct lightmap *map)
{
    return (struct h5_row){ELEMENT_F32, {map->width, 3}};
}

static void write_page(struct h5_file *h5, const char *group, const struct sparse_lightmaps *sparse, uint32_t page,
                       const struct lightmap *map)
{
    size_t first = sparse_lightmaps_find(sparse, (struct light_block){page, 0, 0});
    size_t count = sparse_lightmaps_find(sparse, (struct light_block){page + 1, 0, 0}) - first;
    uint32_t(*corners)[2] = allocate(count, sizeof *corners);
    for (size_t i = 0; i < count; i++)
        corners[i][0] = sparse->blocks[first + i].x, corners[i][1] = sparse->blocks[first + i].y;
    for (int plane = 0; plane < LIGHT_PLANES && lightmap_light_plane(map, plane); plane++) {
        h5_enter_group(h5, "/lightmaps/%04u/%s", page, plane_folders[plane]);
        h5_write_squares(h5, group, row_of(map), map->height,
                         &(struct h5_squares){count, TILE_SIDE, (const uint32_t(*)[2])corners,
                                              count ? sparse->planes[plane] + first * TILE_AREA : NULL});
    }
    free(corners);
}

void group_images_write(struct h5_file *h5, const struct job *job, const struct lightmaps *lightmaps)
{
    for (size_t group = 0; group < lightmaps->group_count; group++)
        for (uint32_t page = 0; page < lightmaps->page_count; page++)
            write_page(h5, job->groups[group], &lightmaps->groups[group], page, &lightmaps->pages[page]);
}

static void read_page(struct h5_file *h5, const char *group, struct sparse_lightmaps *sparse, uint32_t page,
                      const struct lightmap *mixed)
{
    vec3 *planes[LIGHT_PLANES] = {0};
    for (int plane = 0; plane < LIGHT_PLANES && lightmap_light_plane(mixed, plane); plane++) {
        h5_enter_group(h5, "/lightmaps/%04u/%s", page, plane_folders[plane]);
        planes[plane] = h5_read(h5, group, row_of(mixed), mixed->height);
        zero_non_finite(planes[plane], (size_t)3 * mixed->width * mixed->height);
    }
    if (h5_is_ok(h5))
        sparse_lightmaps_add_page(sparse, page,
                                  &(struct lightmap){mixed->width, mixed->height, planes[0],
                                                     .directional = {planes[1], planes[2], planes[3]}});
    for (int plane = 0; plane < LIGHT_PLANES; plane++)
        free(planes[plane]);
}

void archive_read_group_lightmaps(struct archive *archive, const struct job *job, struct lightmaps *lightmaps)
{
    lightmaps->groups = allocate(job->group_count, sizeof *lightmaps->groups);
    lightmaps->group_count = job->group_count;
    for (size_t group = 0; group < job->group_count; group++)
        for (uint32_t page = 0; page < lightmaps->page_count; page++)
            read_page(archive->h5, job->groups[group], &lightmaps->groups[group], page, &lightmaps->pages[page]);
}
