/* Points are tested all over a group of triangles, until one is in the open. */
#include "common/geometry/hidden_faces.h"

#include <string.h>

#include "common/geometry/hidden_space.h"
#include "common/geometry/triangle_grid.h"
#include "common/memory.h"

enum { GROUPS_PER_TASK = 512 };
enum { FIRST_LOOKS = 6 }; /* at triangles that are far apart, since most groups have some part in the open */

#define SPACING 3.0f        /* texels between the points */
#define SMALL_TRIANGLE 2.0f /* texels; one with no longer edge is tested at its centroid alone */

/* The tasks' parameters are this, then the groups, and then the triangles. */
struct group_counts {
    uint32_t groups, triangles;
};

struct hidden_face_search {
    struct space_test test;
    const struct face_group *groups;
    const uint32_t *triangles;
    struct box_bvh
        nearby; /* Tasks take the groups in its order, so that their points are often in view of each other. */
};

struct group_test {
    const struct space_test *space;
    struct known_spaces *known;
    float texel;
    vec3 latest; /* the latest point that was tested */
};

/* A point that is very near the latest one is not tested again, which spares most on a dense mesh. */
static bool is_hidden_at(struct group_test *test, uint32_t triangle, vec2 barycentrics)
{
    struct texel_point point =
        texel_point_at(test->space->occluders, (struct surface_point){triangle, barycentrics}, test->texel);
    vec3 step = minus(point.position, test->latest);
    if (dot3(step, step) < square(SPACING / 4 * test->texel) || !(dot3(point.normal, point.normal) > 0))
        return true;
    test->latest = point.position;
    return point_is_hidden(test->space, test->known, &point);
}

static bool triangle_is_hidden(struct group_test *test, uint32_t triangle)
{
    struct triangle_grid grid =
        triangle_grid_of(occluders_corners(test->space->occluders, triangle), SPACING * test->texel, test->texel);
    if (!(grid.base > SMALL_TRIANGLE * test->texel && grid.height > 0))
        return is_hidden_at(test, triangle, (vec2){1.0f / 3, 1.0f / 3});
    for (uint32_t row = 0; row <= grid_last_row(&grid); row++)
        for (uint32_t column = 0; column <= grid_last_column(&grid, row); column++)
            if (!is_hidden_at(test, triangle, grid_barycentrics(&grid, row, column)))
                return false;
    return true;
}

bool triangle_is_lit_from_behind(const struct scene *scene, uint32_t triangle)
{
    return triangle_is_card(scene, scene->triangles[triangle])
           || material_of(scene, triangle)->flags & MATERIAL_DIFFUSE_TRANSMISSION;
}

static bool group_is_hidden(const struct hidden_face_search *search, struct known_spaces *known,
                            struct face_group group)
{
    const uint32_t *triangles = search->triangles + group.first;
    struct group_test test = {&search->test, known, group.texel, splat(FAR)};
    for (uint32_t i = 0; i < group.count; i += (group.count - 1) / FIRST_LOOKS + 1)
        if (!is_hidden_at(&test, triangles[i], (vec2){1.0f / 3, 1.0f / 3}))
            return false;
    for (uint32_t i = 0; i < group.count; i++)
        if (triangle_is_lit_from_behind(search->test.occluders->scene, triangles[i])
            || !triangle_is_hidden(&test, triangles[i]))
            return false;
    return true;
}

static bool test_groups(const void *state, size_t task, const struct task_data *input, struct task_data *result,
                        struct error *error)
{
    (void)input, (void)error;
    const struct hidden_face_search *search = state;
    size_t first = task * GROUPS_PER_TASK, left = search->nearby.count - first;
    size_t count = left < GROUPS_PER_TASK ? left : GROUPS_PER_TASK;
    bool *hidden = allocate(count, sizeof *hidden);
    struct known_spaces known = {0};
    for (size_t i = 0; i < count; i++)
        hidden[i] = group_is_hidden(search, &known, search->groups[search->nearby.order[first + i]]);
    result->parts[0] = (struct bytes){(unsigned char *)hidden, count * sizeof *hidden};
    return true;
}

static struct box first_corner(const void *context, uint32_t item)
{
    const struct hidden_face_search *search = context;
    vec3 corner = occluders_corners(search->test.occluders, search->triangles[search->groups[item].first]).a;
    return (struct box){corner, corner};
}

static void *begin_search(const struct task_inputs *inputs, size_t *count)
{
    const struct group_counts *counts = inputs->parameters;
    const struct face_group *groups = (const struct face_group *)(counts + 1);
    struct hidden_face_search *search = allocate(1, sizeof *search);
    *search = (struct hidden_face_search){space_test_create(inputs->occluders), groups,
                                          .triangles = (const uint32_t *)(groups + counts->groups)};
    search->nearby = box_bvh_create(search, counts->groups, first_corner);
    *count = (counts->groups + GROUPS_PER_TASK - 1) / GROUPS_PER_TASK;
    return search;
}

static void store_results(const void *state, size_t task, struct task_data *result, void *hidden)
{
    const uint32_t *order = ((const struct hidden_face_search *)state)->nearby.order + task * GROUPS_PER_TASK;
    for (size_t i = 0; i < result->parts[0].size; i++)
        ((bool *)hidden)[order[i]] = result->parts[0].data[i];
}

static void end_search(void *state)
{
    struct hidden_face_search *search = state;
    box_bvh_free(&search->nearby);
    space_test_free(&search->test);
    free(state);
}

const struct task_code hidden_face_tasks = {
    .clock = TIMED_HIDDEN, .begin = begin_search, .run = test_groups, .store = store_results, .end = end_search};

bool *hidden_faces_find(const struct occluders *occluders, const struct face_groups *groups, struct messages *helpers)
{
    bool *hidden = allocate(groups->count, sizeof *hidden);
    if (!groups->count)
        return hidden;
    size_t group_size = groups->count * sizeof *groups->items,
           triangle_size = groups->triangle_count * sizeof(uint32_t);
    size_t size = sizeof(struct group_counts) + group_size + triangle_size;
    struct group_counts *counts = allocate(size, 1);
    *counts = (struct group_counts){groups->count, groups->triangle_count};
    memcpy(counts + 1, groups->items, group_size);
    memcpy((char *)(counts + 1) + group_size, groups->triangles, triangle_size);
    tasks_run(TASKS_HIDDEN_FACES, &(struct task_inputs){occluders, NULL, counts, size}, helpers, hidden, NULL);
    free(counts);
    return hidden;
}
