/* Pools the islands' evidence in a hash grid over the scene. */
#include <string.h>

#include "common/memory.h"
#include "coordinator/update/islands.h"
#include "kernels/random.h"

enum { SMALL_ISLAND = 64 /* texels */ };
enum { POOL_SIDE = 8, REGION_SIDE = 24 }; /* in texels, of the cells of two grids */

struct grid_cell {
    bool is_used, is_stale, is_unknown;
    int32_t place[3];
    struct change_tally tally;
};

struct grid {
    struct grid_cell *cells; /* owned; at most half of them are used */
    size_t size;
    float scale; /* cells to a unit */
};

static struct grid grid_create(const struct light_comparison *comparison, size_t most_cells, float side)
{
    return (struct grid){allocate(2 * most_cells + 1, sizeof(struct grid_cell)), 2 * most_cells + 1,
                         comparison->texels_per_unit / side};
}

/* Returns the cell with that place, or the unused one where it would go. */
static struct grid_cell *find_cell(const struct grid *grid, const int32_t place[3])
{
    size_t slot = hash_pair(hash_pair(hash(place[0]), place[1]), place[2]) % grid->size;
    while (grid->cells[slot].is_used && memcmp(grid->cells[slot].place, place, sizeof grid->cells->place) != 0)
        slot = (slot + 1) % grid->size;
    return &grid->cells[slot];
}

static struct grid_cell *cell_at(const struct grid *grid, vec3 position)
{
    int32_t place[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        place[axis] = (int32_t)floorf(clamped(component(position, axis) * grid->scale, -1e9f, 1e9f));
    struct grid_cell *cell = find_cell(grid, place);
    cell->is_used = true;
    memcpy(cell->place, place, sizeof place);
    return cell;
}

/* A cell can span a wall. So an island in which nothing differs is left alone if its paths would surely have met the
 * cell's change, or if it is only a tile's corner of a large triangle, whose other texels speak for it. */
static bool is_shown_unchanged(const struct scene *scene, const struct island *island, struct change_tally cell)
{
    float area = length3(face_vector(corners_of(scene, island->point.triangle))) / 2;
    return !island->tally.changed
           && (powf(1 - cell.changed / cell.count, island->tally.count) < 0.1f
               || area > SMALL_ISLAND * island->texel_area);
}

/* A small island goes by the change in its cell. Returns whether each island's light is unknown, for the caller to
 * free. */
static bool *pool_small_islands(const struct light_comparison *comparison, const struct islands *islands)
{
    struct grid grid = grid_create(comparison, islands->count, POOL_SIDE);
    bool *unknown = allocate(islands->count, sizeof *unknown);
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++) {
        struct grid_cell *cell = cell_at(&grid, island->position);
        cell->tally = tallies_joined(cell->tally, island->tally);
    }
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++) {
        struct change_tally tally =
            island->size < SMALL_ISLAND ? cell_at(&grid, island->position)->tally : island->tally;
        unknown[island - islands->items] =
            tally.lit >= SMALL_ISLAND / 4 && tally_is_unknown(tally) && island->tally.lit > 0;
        if (tally.change > 2 * tally.tolerance && !is_shown_unchanged(comparison->occluders->scene, island, tally))
            tile_mask_add(&islands->stale[island->tile], &island->texels);
    }
    free(grid.cells);
    return unknown;
}

static bool has_stale_texels(const struct islands *islands, const struct island *island)
{
    unsigned both = 0;
    for (int y = 0; y < TILE_SIDE; y++)
        both |= island->texels.rows[y] & islands->stale[island->tile].rows[y];
    return both;
}

/* Makes stale each unknown cell that a chain of such cells joins to a stale one. */
static void flood_unknown_cells(const struct grid *grid)
{
    size_t *open = reallocate(NULL, grid->size, sizeof *open), count = 0;
    for (size_t slot = 0; slot < grid->size; slot++)
        if (grid->cells[slot].is_stale)
            open[count++] = slot;
    while (count) {
        const int32_t *place = grid->cells[open[--count]].place;
        for (int i = 0; i < 27; i++) {
            struct grid_cell *near =
                find_cell(grid, (int32_t[]){place[0] + i % 3 - 1, place[1] + i / 3 % 3 - 1, place[2] + i / 9 - 1});
            if (near->is_unknown && !near->is_stale) {
                near->is_stale = true;
                open[count++] = near - grid->cells;
            }
        }
    }
    free(open);
}

/* Light that the trial paths do not find comes through a small opening or from a hot spot, and lights the region beside
 * that. An edit that changes it also changes something at the edge of the region, unless the opening has no texels
 * round it and the sky or a sun has changed. */
void mark_by_surroundings(const struct light_comparison *comparison, const struct islands *islands)
{
    const struct surface_differences *differences = comparison->differences;
    bool *unknown = pool_small_islands(comparison, islands);
    struct grid grid = grid_create(comparison, islands->count + differences->box_count, REGION_SIDE);
    for (size_t i = 0; i < islands->count; i++) {
        struct grid_cell *cell = cell_at(&grid, islands->items[i].position);
        cell->is_unknown |= unknown[i];
        cell->is_stale |= has_stale_texels(islands, &islands->items[i]);
    }
    for (const struct box *box = differences->boxes; box < differences->boxes + differences->box_count; box++)
        cell_at(&grid, scaled(plus(box->low, box->high), 0.5f))->is_stale = true;
    flood_unknown_cells(&grid);
    for (size_t i = 0; i < islands->count; i++)
        if (unknown[i] && (comparison->has_other_daylight || cell_at(&grid, islands->items[i].position)->is_stale))
            tile_mask_add(&islands->stale[islands->items[i].tile], &islands->items[i].texels);
    free(grid.cells);
    free(unknown);
}
