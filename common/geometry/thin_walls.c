/* Finds the triangles that may stand on each floor triangle, with a BVH, and gives each pair to the test in
 * panel_crossing.h. Runs of floor triangles are tasks for the ranks. The constants' lengths are in texels. */
#include "common/geometry/thin_walls.h"

#include <string.h>

#include "common/box_bvh.h"
#include "common/geometry/inside_cache.h"
#include "common/geometry/panel_crossing.h"
#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/tasks/tasks.h"

#define MIN_WIDTH 0.35f    /* a narrower triangle is not taken for part of a wall */
#define NEARBY_MARGIN 1.0f /* round a smaller triangle, within which the panels are listed */

enum { TRIANGLES_PER_TASK = 256, MOST_NEARBY = 128 };

struct thin_wall_search {
    struct occluders occluders;
    struct wall_floors floors;
    uint32_t *panels; /* triangles that may be parts of walls */
    size_t panel_count;
    struct box_bvh bvh;
    uint64_t *order; /* for each task, a sort key whose low half numbers its run of triangles */
};

/* The search on one floor triangle. */
struct floor_search {
    const struct thin_wall_search *search;
    struct thin_walls *found;
    struct panel_crossing crossing;
};

static bool cross_with_panel(void *context, uint32_t item)
{
    struct floor_search *on_floor = context;
    struct thin_wall wall;
    if (panel_crossing_find_wall(&on_floor->crossing, on_floor->search->panels[item], &wall))
        APPEND(on_floor->found->items, on_floor->found->count, wall);
    return false;
}

static struct box panel_box(const void *context, uint32_t item)
{
    const struct thin_wall_search *search = context;
    struct corners corners = occluders_corners(&search->occluders, search->panels[item]);
    return box_around(corners.a, corners.b, corners.c, 0);
}

/* The panels round a small triangle, which mostly serve the next few triangles too. */
struct nearby_panels {
    const struct thin_wall_search *search;
    struct box box;
    size_t count; /* If it is over MOST_NEARBY, the list is of no use. */
    uint32_t items[MOST_NEARBY];
    struct box boxes[MOST_NEARBY];
};

static bool list_panel(void *context, uint32_t item)
{
    struct nearby_panels *nearby = context;
    if (nearby->count < MOST_NEARBY)
        nearby->items[nearby->count] = item, nearby->boxes[nearby->count] = panel_box(nearby->search, item);
    return ++nearby->count > MOST_NEARBY;
}

static void cross_with_panels(struct floor_search *on_floor, struct nearby_panels *nearby)
{
    const struct panel_crossing *crossing = &on_floor->crossing;
    struct box box = panel_crossing_box(crossing);
    bool is_within = box_contains(nearby->box, box.low) && box_contains(nearby->box, box.high);
    if (!is_within && largest(minus(box.high, box.low)) < NEARBY_MARGIN * crossing->size) {
        nearby->box = box_widened(box, NEARBY_MARGIN * crossing->size), nearby->count = 0;
        box_bvh_search(&on_floor->search->bvh, nearby->box, list_panel, nearby);
        is_within = true;
    }
    if (!is_within || nearby->count > MOST_NEARBY) {
        box_bvh_search(&on_floor->search->bvh, box, cross_with_panel, on_floor);
        return;
    }
    for (size_t i = 0; i < nearby->count; i++)
        if (boxes_overlap(box, nearby->boxes[i]))
            cross_with_panel(on_floor, nearby->items[i]);
}

static bool cross_triangles(const void *state, size_t task, const struct task_data *input, struct task_data *result,
                            struct error *error)
{
    (void)input, (void)error;
    const struct thin_wall_search *search = state;
    struct thin_walls found = {0};
    struct wall_memory memory = {0};
    struct nearby_panels nearby = {search, .box = box_empty()};
    struct occluders occluders = search->occluders;
    occluders.inside_cache = &(struct inside_cache){0};
    uint32_t first = (uint32_t)search->order[task] * TRIANGLES_PER_TASK;
    for (uint32_t i = first; i < first + TRIANGLES_PER_TASK && i < search->occluders.scene->triangle_count; i++) {
        struct corners corners = occluders_corners(&search->occluders, i);
        struct panel_crossing crossing = {.occluders = &occluders,
                                          .charts = search->floors.charts,
                                          .memory = &memory,
                                          .triangle = i,
                                          .corners = corners,
                                          .up = normalised(face_vector(corners)),
                                          .size = search->floors.sizes[search->occluders.scene->triangles[i].surface]};
        if (search->floors.charts[i] == NONE || !(crossing.size > 0 && dot3(crossing.up, crossing.up) > 0))
            continue;
        cross_with_panels(&(struct floor_search){search, &found, crossing}, &nearby);
    }
    result->parts[0] = (struct bytes){(unsigned char *)found.items, found.count * sizeof *found.items};
    return true;
}

struct panel_marking {
    const struct occluders *occluders;
    float size;
    bool *marks; /* for each triangle */
};

static void mark_panels(void *context, size_t first, size_t end)
{
    const struct panel_marking *marking = context;
    for (size_t i = first; i < end; i++) {
        struct corners corners = occluders_corners(marking->occluders, i);
        struct box box = box_around(corners.a, corners.b, corners.c, 0);
        marking->marks[i] =
            occluders_may_block(marking->occluders, i)
            && length3(face_vector(corners)) > MIN_WIDTH * marking->size * largest(minus(box.high, box.low));
    }
}

static void list_panels(struct thin_wall_search *search, float size)
{
    uint32_t count = search->occluders.scene->triangle_count;
    struct panel_marking marking = {&search->occluders, size, allocate(count, sizeof(bool))};
    parallel_for(count, 1 << 14, mark_panels, &marking);
    for (uint32_t i = 0; i < count; i++)
        if (marking.marks[i])
            APPEND(search->panels, search->panel_count, i);
    free(marking.marks);
}

static float finest_size(const struct scene *scene, const float *sizes)
{
    float finest = INFINITY;
    for (uint32_t i = 0; i < scene->surface_count; i++)
        finest = sizes[i] > 0 ? lesser(sizes[i], finest) : finest;
    return finest;
}

static size_t count_tasks(const struct scene *scene)
{
    return scene->triangle_count / TRIANGLES_PER_TASK + 1;
}

/* A run of large triangles may take as long as hundreds of others, so those go first. */
static void weigh_runs(void *context, size_t first, size_t end)
{
    const struct thin_wall_search *search = context;
    const struct scene *scene = search->occluders.scene;
    for (size_t run = first; run < end; run++) {
        float weight = 0;
        for (uint32_t i = run * TRIANGLES_PER_TASK; i < (run + 1) * TRIANGLES_PER_TASK && i < scene->triangle_count;
             i++)
            if (search->floors.charts[i] != NONE)
                weight += length3(face_vector(corners_of(scene, i)))
                          / square(search->floors.sizes[scene->triangles[i].surface]);
        search->order[run] = heaviest_first(weight, run);
    }
}

static size_t floors_size(const struct scene *scene)
{
    return scene->surface_count * sizeof(float) + scene->triangle_count * sizeof(uint32_t);
}

static struct wall_floors floors_in(const struct scene *scene, float *block)
{
    return (struct wall_floors){block, (uint32_t *)(block + scene->surface_count)};
}

struct wall_floors wall_floors_create(const struct scene *scene)
{
    struct wall_floors floors = floors_in(scene, allocate(floors_size(scene), 1));
    memset(floors.charts, 0xff, scene->triangle_count * sizeof *floors.charts);
    return floors;
}

static void *begin_search(const struct task_inputs *inputs, size_t *count)
{
    struct thin_wall_search *search = allocate(1, sizeof *search);
    *search = (struct thin_wall_search){.occluders = *inputs->occluders,
                                        .floors = floors_in(inputs->occluders->scene, (float *)inputs->parameters)};
    list_panels(search, finest_size(inputs->occluders->scene, search->floors.sizes));
    search->bvh = box_bvh_create(search, search->panel_count, panel_box);
    *count = count_tasks(inputs->occluders->scene);
    search->order = allocate(*count, sizeof *search->order);
    parallel_for(*count, 64, weigh_runs, search);
    qsort(search->order, *count, sizeof *search->order, compare_keys);
    return search;
}

/* The context has a list of walls for each run of triangles. */
static void store_walls(const void *state, size_t task, struct task_data *result, void *context)
{
    uint32_t run = (uint32_t)((const struct thin_wall_search *)state)->order[task];
    ((struct thin_walls *)context)[run] = (struct thin_walls){(struct thin_wall *)result->parts[0].data,
                                                              result->parts[0].size / sizeof(struct thin_wall)};
    result->parts[0] = (struct bytes){0};
}

static void end_search(void *state)
{
    struct thin_wall_search *search = state;
    box_bvh_free(&search->bvh);
    free(search->panels);
    free(search->order);
    free(search);
}

const struct task_code thin_wall_tasks = {
    .clock = TIMED_WALLS, .begin = begin_search, .run = cross_triangles, .store = store_walls, .end = end_search};

void thin_walls_find(const struct occluders *occluders, struct wall_floors floors, struct messages *helpers,
                     struct thin_walls *walls)
{
    const struct scene *scene = occluders->scene;
    *walls = (struct thin_walls){0};
    if (finest_size(scene, floors.sizes) == INFINITY)
        return;
    struct thin_walls *lists = allocate(count_tasks(scene), sizeof *lists);
    tasks_run(TASKS_THIN_WALLS, &(struct task_inputs){occluders, NULL, floors.sizes, floors_size(scene)}, helpers,
              lists, NULL);
    for (const struct thin_walls *list = lists; list < lists + count_tasks(scene); list++) {
        for (size_t i = 0; i < list->count; i++)
            APPEND(walls->items, walls->count, list->items[i]);
        free(list->items);
    }
    free(lists);
}
