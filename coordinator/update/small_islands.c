/* A small island has too few paths of its own, so the islands' evidence is pooled in a hash grid over the scene. */
#include <string.h>

#include "common/memory.h"
#include "coordinator/update/islands.h"
#include "kernels/random.h"

enum { SMALL_ISLAND = 64 /* texels */ };
enum { POOL_SIDE = 8 /* texels */ };

struct grid_cell {
    bool is_used;
    int32_t place[3];
    struct change_tally tally;
};

struct grid {
    struct grid_cell *cells; /* owned; at most half of them are used */
    size_t size;
    float scale; /* cells to a unit */
};

static struct grid grid_create(const struct light_comparison *comparison, size_t most_cells)
{
    return (struct grid){allocate(2 * most_cells + 1, sizeof(struct grid_cell)), 2 * most_cells + 1,
                         comparison->texels_per_unit / POOL_SIDE};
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

void mark_small_islands(const struct light_comparison *comparison, const struct islands *islands)
{
    struct grid grid = grid_create(comparison, islands->count);
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++) {
        struct grid_cell *cell = cell_at(&grid, island->position);
        cell->tally = tallies_joined(cell->tally, island->tally);
    }
    for (struct island *island = islands->items; island < islands->items + islands->count; island++) {
        struct change_tally tally =
            island->size < SMALL_ISLAND ? cell_at(&grid, island->position)->tally : island->tally;
        island->is_dim =
            island->tally.lit ? tally.lit >= SMALL_ISLAND / 4.0f && tally_is_unknown(tally) : island->tally.open > 0;
        if (tally.change > 2 * tally.tolerance && !is_shown_unchanged(comparison->occluders->scene, island, tally))
            tile_mask_add(&islands->stale[island->tile], &island->texels);
    }
    free(grid.cells);
}
