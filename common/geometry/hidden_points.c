#include "common/geometry/hidden_points.h"

#include "common/geometry/hidden_space.h"
#include "common/geometry/triangle_grid.h"
#include "common/memory.h"
#include "common/parallel.h"

#define USUAL_MOST_POINTS 0x1p18f /* On a larger area they are farther apart, which bounds the time. */
#define BATCH_POINTS 512.0f       /* Pieces are tested in batches of about so many points, which share their answers. */

struct point_search {
    struct space_test test;
    const struct face_piece *pieces;
    float least_spacing;
    struct face_points *found; /* for each piece */
    size_t *batch_starts;      /* the first piece of each batch, and then the number of pieces */
};

struct grid_row {
    struct texel_point points[MOST_GRID_STEPS + 1];
    bool hidden[MOST_GRID_STEPS + 1]; /* whatever the lines from them show */
    uint32_t count;
    size_t first; /* in the piece's list */
};

float hidden_points_spacing(float texel)
{
    return greater(3 * texel, 0.5f);
}

static struct corners corners_of_piece(const struct occluders *occluders, const struct face_piece *piece)
{
    struct corners at = occluders_corners(occluders, piece->triangle);
    return (struct corners){interpolate3(at.a, at.b, at.c, piece->barycentrics[0]),
                            interpolate3(at.a, at.b, at.c, piece->barycentrics[1]),
                            interpolate3(at.a, at.b, at.c, piece->barycentrics[2])};
}

/* A point under a thin cover counts as open, since the lines would pass over the gaps between such covers. */
static void test_row(const struct point_search *search, size_t index, const struct triangle_grid *grid, uint32_t number,
                     struct known_spaces *known, struct grid_row *row)
{
    const struct occluders *occluders = search->test.occluders;
    const struct face_piece *piece = &search->pieces[index];
    struct face_points *found = &search->found[index];
    row->first = found->count, row->count = grid_last_column(grid, number) + 1;
    for (uint32_t i = 0; i < row->count; i++) {
        vec2 at = grid_barycentrics(grid, number, i);
        vec2 on_triangle = interpolate2(piece->barycentrics[0], piece->barycentrics[1], piece->barycentrics[2], at);
        row->points[i] = texel_point_at(occluders, (struct surface_point){piece->triangle, on_triangle}, piece->texel);
        row->hidden[i] =
            !point_is_covered(occluders, &row->points[i]) && point_is_hidden(&search->test, known, &row->points[i]);
        APPEND(found->items, found->count, (struct face_point){at, row->hidden[i]});
    }
}

/* A face that stands between two hidden points may have open ground at its foot. */
static void test_line(const struct occluders *occluders, const struct grid_row *from_row, uint32_t from,
                      const struct grid_row *to_row, uint32_t to, struct face_point *points)
{
    if (from_row->hidden[from] && to_row->hidden[to]
        && occluders_block(occluders, occluders_ray_between(occluders, &from_row->points[from], &to_row->points[to])))
        points[from_row->first + from].is_hidden = points[to_row->first + to].is_hidden = false;
}

static float distance_between(const struct texel_point *a, const struct texel_point *b)
{
    return length3(minus(a->position, b->position));
}

/* Joins each point to the one before it, and to the nearest of the row below, which runs the other way. */
static void test_lines(const struct occluders *occluders, const struct grid_row *row, const struct grid_row *below,
                       struct face_point *points)
{
    for (uint32_t i = 0, left = below->count; i < row->count; i++) {
        while (left > 1
               && distance_between(&row->points[i], &below->points[left - 2])
                      < distance_between(&row->points[i], &below->points[left - 1]))
            left--;
        if (i)
            test_line(occluders, row, i, row, i - 1, points);
        if (left)
            test_line(occluders, row, i, below, left - 1, points);
    }
}

static void test_pieces(const struct point_search *search, size_t first, size_t end)
{
    struct known_spaces known = {0};
    struct grid_row rows[2];
    for (size_t i = first; i < end; i++) {
        const struct face_piece *piece = &search->pieces[i];
        struct triangle_grid grid =
            triangle_grid_of(corners_of_piece(search->test.occluders, piece),
                             greater(hidden_points_spacing(piece->texel), search->least_spacing), piece->texel);
        search->found[i].spacing = greater(grid.spacing, grid.base / MOST_GRID_STEPS);
        rows[1].count = 0;
        for (uint32_t row = 0; grid.height > 0 && row <= grid_last_row(&grid); row++) {
            test_row(search, i, &grid, row, &known, &rows[row % 2]);
            test_lines(search->test.occluders, &rows[row % 2], &rows[!(row % 2)], search->found[i].items);
        }
    }
}

static void test_batches(void *context, size_t first, size_t end)
{
    const struct point_search *search = context;
    test_pieces(search, search->batch_starts[first], search->batch_starts[end]);
}

struct face_points *hidden_points_find(const struct occluders *occluders, const struct face_piece *pieces, size_t count)
{
    struct face_points *found = allocate(count, sizeof *found);
    if (!count)
        return found;
    float points = 0, area = 0, batch_end = 0;
    size_t *starts = NULL, start_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (points >= batch_end) {
            APPEND(starts, start_count, i);
            batch_end = points + BATCH_POINTS;
        }
        float own = length3(face_vector(corners_of_piece(occluders, &pieces[i]))) / 2;
        area += own,
            points += lesser(own / square(hidden_points_spacing(pieces[i].texel)), square(MOST_GRID_STEPS) / 2);
    }
    APPEND(starts, start_count, count);
    struct point_search search = {space_test_create(occluders), pieces,
                                  points > USUAL_MOST_POINTS ? sqrtf(area / USUAL_MOST_POINTS) : 0, found, starts};
    parallel_for(start_count - 1, 1, test_batches, &search);
    free(starts);
    space_test_free(&search.test);
    return found;
}

void hidden_points_free(struct face_points *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(points[i].items);
    free(points);
}
