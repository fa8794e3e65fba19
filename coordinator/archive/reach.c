/* Writes and reads which texels each light group has. Another processor might find other ones, which the sums would
 * not fit. */
#include "common/layout_subset.h"
#include "coordinator/archive/parts.h"

#define TILE(name, member, ...) FIELD(struct tile, name, member, __VA_ARGS__)
static const struct h5_field tile_fields[] = {TILE("page", page, ELEMENT_U32),
                                              TILE("x", x, ELEMENT_U32),
                                              TILE("y", y, ELEMENT_U32),
                                              TILE("rows", texels.rows, ELEMENT_U16, {TILE_SIDE}),
                                              {0}};
static const struct h5_table tile_table = {"/tiles", sizeof(struct tile), tile_fields};
static const struct h5_row halvings_row = {.element = ELEMENT_U8};

void enter_part(struct h5_file *h5, const struct job *job, size_t part)
{
    if (job->group_count == 1)
        h5_set_root(h5, "", "");
    else if (part < job->group_count)
        h5_set_root(h5, "/groups/", job->groups[part]);
    else
        h5_set_root(h5, "/masks", "");
}

void leave_part(struct h5_file *h5)
{
    h5_set_root(h5, "", "");
}

void reach_write(struct h5_file *h5, const struct bake_part *part)
{
    table_write(h5, &tile_table, part->layout->tiles, part->layout->tile_count);
    h5_enter_group(h5, "/texels");
    h5_write(h5, "halvings", halvings_row, part->layout->texel_count, part->halvings);
}

struct layout reach_read_tiles(struct h5_file *h5)
{
    struct layout stored = {0};
    stored.tiles = table_read(h5, &tile_table, &stored.tile_count);
    for (struct tile *tile = stored.tiles; tile < stored.tiles + stored.tile_count; tile++) {
        for (int y = 0; y < TILE_SIDE; y++)
            tile->texel_count += count_bits(tile->texels.rows[y]);
        tile->first_texel = stored.texel_count;
        stored.texel_count += tile->texel_count;
        if (stored.texel_count > MAX_PAGE_TEXELS)
            h5_fail_damaged(h5, "rows", "has too many texels");
    }
    return stored;
}

void archive_read_reach(struct archive *archive, const struct imported_scene *imported, const struct layout *whole,
                        const struct survey *survey, struct reach *reach)
{
    struct h5_file *h5 = archive->h5;
    *reach = (struct reach){allocate(imported->job->group_count, sizeof *reach->groups), imported->job->group_count};
    for (struct group_reach *group = reach->groups; group < reach->groups + reach->count; group++) {
        enter_part(h5, imported->job, group - reach->groups);
        struct layout stored = reach_read_tiles(h5);
        h5_enter_group(h5, "/texels");
        uint8_t *halvings = h5_read(h5, "halvings", halvings_row, stored.texel_count);
        if (h5_is_ok(h5)) {
            group->layout = layout_intersection(whole, &stored);
            group->halvings = layout_gather_rows(&group->layout, &stored, halvings, 1);
            group_reach_take_survey(group, whole, survey, imported->scene->probe_count);
        }
        free(halvings);
        layout_subset_free(&stored);
    }
    leave_part(h5);
}
