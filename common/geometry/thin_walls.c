/* Triangles are intersected with each other to find where one stands on another. Here the lower one is called the
 * floor, whichever way it faces, and the standing one a panel. Rays then tell a thin wall with open floor on both sides
 * from a corner, a post, a kerb, or the side of a solid. The constants' lengths are in texels. */
#include "common/geometry/thin_walls.h"

#include <assert.h>
#include <string.h>

#include "common/box_bvh.h"
#include "common/geometry/inside_cache.h"
#include "common/geometry/inside_test.h"
#include "common/geometry/sealed_space.h"
#include "common/geometry/uv_lookup.h"
#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/tasks/tasks.h"

#define MAX_THICKNESS 3.0f /* the texels that one lookup reads are up to 2 sqrt(2) apart */
#define MIN_WIDTH 0.35f    /* a narrower triangle is not taken for part of a wall */
#define MAX_LEAN 0.95f     /* the largest cosine between a wall's normal and the floor's */
#define ALIKE_COSINE 0.8f  /* between directions that count as the same */
#define TOLERANCE 0.02f    /* points that are nearer than this coincide */
#define STEP_ASIDE 0.5f    /* from the wall to where the floor is tested; the survey handles less */
#define NOOK_STEP 0.1f     /* the same for a sealed space, which may be very small */
#define STRIDE 1.5f        /* a wall is at least two strides long and one high */
#define TRIAL_SPACING 3.0f /* between tests along a wall, since objects may stand against it */
#define SAME_PLACE                                                                                     \
    0.4f /* A test that has failed is not repeated this near, as it would be on a finely divided wall. \
          */
#define MIN_ROOM_WIDTH 8.0f /* a solid that is wider than this might be a room */
#define NEARBY_MARGIN 1.0f  /* round a smaller triangle, within which the panels are listed */

enum { TRIANGLES_PER_TASK = 256, MAX_TRIALS = 32, REMEMBERED = 16, MOST_NEARBY = 128 };

struct thin_wall_search {
    struct occluders occluders;
    struct wall_floors floors;
    uint32_t *panels; /* triangles that may be parts of walls */
    size_t panel_count;
    struct box_bvh bvh;
    uint64_t *order; /* for each task, a sort key whose low half numbers its run of triangles */
};

/* What one task remembers, in rings of the latest entries. Each count is of all that there have been. */
struct wall_memory {
    struct searched_point {
        vec3 position;
        bool has_way_out;
    } searched[REMEMBERED];
    struct failed_trial {
        vec3 position, up, forward;
    } failed[REMEMBERED];
    size_t searched_count, failed_count;
};

/* A floor triangle, and the panel that is being tested against it. */
struct panel_crossing {
    const struct thin_wall_search *search;
    const struct occluders *occluders; /* the task's own copy */
    struct thin_walls *found;
    struct wall_memory *memory;
    uint32_t triangle;
    struct corners corners;
    vec3 up;
    float size;

    bool has_back_half; /* the panel is seen from behind too, and so has no thickness */
    vec3 normal;        /* the panel's */
    vec3 forward;       /* along the floor, out of the panel's front */
    vec3 rise;          /* up the panel, at right angles to its foot */
};

static struct ray ray_from(const struct panel_crossing *crossing, vec3 origin, vec3 direction, float texels)
{
    struct texel_point from = {.location.triangle = crossing->triangle, .position = origin};
    return occluders_ray_from(crossing->occluders, &from, direction, texels * crossing->size);
}

/* Finds the panel's foot: the segment where it crosses the plane TEXEL_EPSILON above the floor triangle. */
static bool find_foot(const struct panel_crossing *crossing, struct corners panel, vec3 ends[2])
{
    vec3 points[3] = {panel.a, panel.b, panel.c};
    float heights[3];
    for (int i = 0; i < 3; i++)
        heights[i] = dot3(minus(points[i], crossing->corners.a), crossing->up) - TEXEL_EPSILON * crossing->size;
    int count = 0;
    for (int i = 0, next = 1; i < 3; i++, next = (i + 1) % 3)
        if ((heights[i] > 0) != (heights[next] > 0))
            ends[count++] =
                plus_scaled(points[i], minus(points[next], points[i]), heights[i] / (heights[i] - heights[next]));
    assert(count == 0 || count == 2);
    return count == 2;
}

/* Clips the foot to the floor triangle, edges included. Returns false if too little is left. */
static bool trim_foot(const struct panel_crossing *crossing, vec3 ends[2])
{
    vec3 points[3] = {crossing->corners.a, crossing->corners.b, crossing->corners.c}, span = minus(ends[1], ends[0]);
    float first = 0, last = 1, tolerance = TOLERANCE * crossing->size;
    for (int i = 0; i < 3; i++) {
        vec3 inward = normalised(cross3(crossing->up, minus(points[(i + 1) % 3], points[i])));
        float depth = dot3(minus(ends[0], points[i]), inward) + tolerance, gain = dot3(span, inward);
        if (depth < 0 && depth + gain < 0)
            return false;
        first = depth < 0 ? greater(first, -depth / gain) : first;
        last = depth + gain < 0 ? lesser(last, -depth / gain) : last;
    }
    ends[1] = plus_scaled(ends[0], span, last);
    ends[0] = plus_scaled(ends[0], span, first);
    return (last - first) * length3(span) > 4 * tolerance;
}

/* Returns the distance from the panel to the last face behind it that faces the other way, or 0 if none is near. */
static float find_thickness(const struct panel_crossing *crossing, vec3 position)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 behind = plus_scaled(position, crossing->forward, -MAX_THICKNESS * crossing->size);
    struct ray ray = ray_from(crossing, behind, crossing->forward, MAX_THICKNESS - TOLERANCE);
    struct hit hit = occluders_closest(occluders, ray);
    return hit.triangle == NONE || occluders_hit_back(occluders, ray, hit)
               ? 0
               : MAX_THICKNESS * crossing->size - hit.distance;
}

/* Returns the distance to the first such face instead, since a whole sealed space may fit within MAX_THICKNESS. */
static float find_least_thickness(const struct panel_crossing *crossing, vec3 position)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 backward = scaled(crossing->forward, -1);
    struct ray ray =
        ray_from(crossing, plus_scaled(position, backward, TOLERANCE * crossing->size), backward, MAX_THICKNESS);
    struct hit hit = occluders_closest(occluders, ray);
    return occluders_hit_back(occluders, ray, hit) ? TOLERANCE * crossing->size + hit.distance : 0;
}

/* Projects a position onto the floor triangle without a ray, for a floor that rays may pass through. Returns false
 * if it lands outside the triangle. */
static bool point_under(const struct panel_crossing *crossing, vec3 position, struct texel_point *point)
{
    float height = dot3(minus(position, crossing->corners.a), crossing->up);
    vec2 at = barycentrics_under(crossing->corners,
                                 plus_scaled(position, crossing->rise, -height / dot3(crossing->rise, crossing->up)));
    *point = texel_point_at(crossing->occluders, (struct surface_point){crossing->triangle, at}, crossing->size);
    return at.x >= 0 && at.y >= 0 && at.x + at.y <= 1;
}

/* Finds the point on the floor that is `texels` away from a face of the wall. */
static bool find_floor_point(const struct panel_crossing *crossing, vec3 position, vec3 away, float texels,
                             struct texel_point *point)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 above = plus_scaled(position, plus(away, crossing->rise), texels * crossing->size);
    if (!occluders_is_solid(occluders, crossing->triangle) && point_under(crossing, above, point))
        return true;
    struct ray ray = ray_from(crossing, above, scaled(crossing->rise, -1), MAX_THICKNESS * STEP_ASIDE);
    struct hit hit = occluders_closest(occluders, ray);
    if (hit.triangle == NONE || is_instanced(hit.triangle))
        return false;
    *point =
        texel_point_at(occluders, (struct surface_point){(uint32_t)hit.triangle, hit.barycentrics}, crossing->size);
    return dot3(point->normal, crossing->up) > 0.5f;
}

/* The floor on one side of the wall. The open point may be on the next tile or plank, in which case the strip up to
 * it is visible too. */
struct wall_side {
    struct texel_point open;
    uint32_t triangle; /* directly at the wall's foot */
};

/* Returns false if the floor ends there, is covered, or is skipped or belongs to another object. */
static bool find_side(const struct panel_crossing *crossing, vec3 position, vec3 away, float step,
                      struct wall_side *side)
{
    const struct occluders *occluders = crossing->occluders;
    if (!find_floor_point(crossing, position, away, step, &side->open) || point_is_covered(occluders, &side->open))
        return false;
    struct texel_point foot;
    side->triangle =
        (find_floor_point(crossing, position, away, TOLERANCE, &foot) ? foot : side->open).location.triangle;
    return crossing->search->floors.charts[side->triangle] != NONE
           && occluders_object(occluders, side->triangle) == occluders_object(occluders, crossing->triangle);
}

static bool is_long_and_high(const struct panel_crossing *crossing, vec3 position)
{
    vec3 along = cross3(crossing->up, crossing->forward);
    vec3 before = plus_scaled(plus_scaled(position, crossing->rise, STRIDE * crossing->size), crossing->normal,
                              STEP_ASIDE * crossing->size);
    int run = 0;
    for (int i = -2; i <= 2 && run < 3; i++) {
        vec3 origin = plus_scaled(before, along, (float)i * STRIDE * crossing->size);
        struct ray ray = ray_from(crossing, origin, scaled(crossing->normal, -1), 2 * STEP_ASIDE);
        run = occluders_block(crossing->occluders, ray) ? run + 1 : 0;
    }
    return run == 3;
}

/* The search takes hundreds of rays, and most of its points are in the same few solids. One that is in view of a
 * searched point is in the same space. */
static bool has_way_out(const struct panel_crossing *crossing, vec3 position, vec3 up, uint32_t passed_group)
{
    struct wall_memory *memory = crossing->memory;
    for (size_t age = 1; age <= memory->searched_count && age <= REMEMBERED; age++) {
        struct searched_point known = memory->searched[(memory->searched_count - age) % REMEMBERED];
        struct ray ray = {position, 1, minus(known.position, position), 0, passed_group};
        if (!occluders_block(crossing->occluders, ray))
            return known.has_way_out;
    }
    bool found = point_has_way_out(crossing->occluders, position, up, passed_group);
    memory->searched[memory->searched_count++ % REMEMBERED] = (struct searched_point){position, found};
    return found;
}

/* Whether a viewer could see the point. A house with single-sided walls looks like a solid, except for its doors and
 * windows. */
static bool is_in_the_open(const struct panel_crossing *crossing, const struct texel_point *point, vec3 away)
{
    const struct occluders *occluders = crossing->occluders;
    struct ray ray = occluders_ray_from(occluders, point, normalised(plus_scaled(away, point->normal, 0.5f)), FAR);
    float room = occluders_closest(occluders, ray).distance;
    if (room < STRIDE * crossing->size || point_is_underground(occluders, point))
        return false;
    return !point_is_buried(occluders, point)
           || (room > MIN_ROOM_WIDTH * crossing->size
               && has_way_out(crossing, plus_scaled(ray.origin, ray.direction, lesser(room, 1e3f * point->size) / 2),
                              point->normal, ray.passed_group));
}

/* The cross-section of a wall at one point of its foot. */
struct wall_section {
    float thickness;
    struct wall_side before, behind;
};

static bool find_sides(const struct panel_crossing *crossing, vec3 position, float step, struct wall_section *section)
{
    const uint32_t *charts = crossing->search->floors.charts;
    vec3 backward = scaled(crossing->forward, -1);
    return find_side(crossing, plus_scaled(position, backward, section->thickness), backward, step, &section->behind)
           && find_side(crossing, position, crossing->forward, step, &section->before)
           && charts[section->before.triangle] == charts[section->behind.triangle];
}

static bool is_a_thin_wall(const struct panel_crossing *crossing, vec3 position, struct wall_section *section)
{
    section->thickness = crossing->has_back_half ? 0 : find_thickness(crossing, position);
    return find_sides(crossing, position, STEP_ASIDE, section) && is_long_and_high(crossing, position)
           && is_in_the_open(crossing, &section->behind.open, scaled(crossing->forward, -1))
           && is_in_the_open(crossing, &section->before.open, crossing->forward);
}

/* Whether the point has walls on both sides along the panel, or one opposite or above it. They must be so near that
 * is_a_thin_wall would have rejected the point. */
static bool is_cramped(const struct panel_crossing *crossing, const struct texel_point *point, vec3 away)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 along = cross3(crossing->up, away), ways[4] = {away, crossing->up, along, scaled(along, -1)};
    vec3 origin = plus_scaled(point->position, point->normal, TEXEL_EPSILON * point->size);
    int near = 0;
    for (int i = 0; i < 4 && near < 2; i++) {
        struct ray ray = ray_from(crossing, origin, ways[i], i < 2 ? STRIDE + STEP_ASIDE : 4 * STRIDE);
        struct hit hit = occluders_closest(occluders, ray);
        if (occluders_hit_unpaired_back(occluders, ray, hit))
            return false;
        near += hit.triangle == NONE ? 0 : i < 2 ? 2 : 1;
    }
    return near >= 2;
}

/* Whether `inside` is in a nook, which is a small sealed space. `away` points from the wall into it. Neither side
 * may be buried, or there would be nothing to keep apart. */
static bool is_a_nook(const struct panel_crossing *crossing, const struct texel_point *inside,
                      const struct texel_point *outside, vec3 away)
{
    const struct occluders *occluders = crossing->occluders;
    if (!is_cramped(crossing, inside, away))
        return false;
    vec3 viewpoint = viewpoint_above(occluders, outside);
    return point_may_be_sealed_in(occluders, inside, viewpoint, 2 * NOOK_STEP) && !point_is_buried(occluders, outside)
           && point_is_sealed_in(occluders, inside, viewpoint, 2 * NOOK_STEP) && !point_is_buried(occluders, inside);
}

/* The wall of a sealed space needs a cut, however small the wall and the space are. */
static bool is_a_nooks_wall(const struct panel_crossing *crossing, vec3 position, struct wall_section *section)
{
    const struct texel_point *before = &section->before.open, *behind = &section->behind.open;
    section->thickness = crossing->has_back_half ? 0 : find_least_thickness(crossing, position);
    return find_sides(crossing, position, NOOK_STEP, section)
           && (is_a_nook(crossing, before, behind, crossing->forward)
               || (crossing->has_back_half && is_a_nook(crossing, behind, before, scaled(crossing->forward, -1))));
}

static bool has_failed_nearby(const struct panel_crossing *crossing, vec3 position)
{
    const struct wall_memory *memory = crossing->memory;
    for (size_t i = 0; i < memory->failed_count && i < REMEMBERED; i++) {
        const struct failed_trial *failed = &memory->failed[i];
        vec3 way = minus(failed->position, position);
        if (dot3(way, way) < square(SAME_PLACE * crossing->size) && dot3(failed->up, crossing->up) > ALIKE_COSINE
            && dot3(failed->forward, crossing->forward) > ALIKE_COSINE)
            return true;
    }
    return false;
}

/* Tests one point of the wall's foot. If the wall needs a cut there, fills in the rest of `wall` and returns
 * true. */
static bool try_wall(const struct panel_crossing *crossing, vec3 position, struct thin_wall *wall)
{
    struct wall_section section;
    if (has_failed_nearby(crossing, position))
        return false;
    if (!is_a_thin_wall(crossing, position, &section) && !is_a_nooks_wall(crossing, position, &section)) {
        crossing->memory->failed[crossing->memory->failed_count++ % REMEMBERED] =
            (struct failed_trial){position, crossing->up, crossing->forward};
        return false;
    }
    vec3 to_middle = scaled(crossing->forward, -section.thickness / 2);
    float slack = 0.4f * section.thickness * dot3(crossing->normal, crossing->forward);
    *wall = (struct thin_wall){crossing->triangle,
                               {section.before.triangle, section.behind.triangle},
                               plus(wall->from, to_middle),
                               plus(wall->to, to_middle),
                               crossing->normal,
                               greater(slack, TOLERANCE * crossing->size)};
    return true;
}

static bool cross_with_panel(void *context, uint32_t item)
{
    struct panel_crossing *crossing = context;
    struct corners panel = occluders_corners(crossing->occluders, crossing->search->panels[item]);
    vec3 ends[2];
    if (!find_foot(crossing, panel, ends) || !trim_foot(crossing, ends))
        return false;
    crossing->normal = normalised(face_vector(panel));
    float lean = dot3(crossing->normal, crossing->up);
    if (fabsf(lean) > MAX_LEAN)
        return false;
    crossing->has_back_half = occluders_has_back_half(crossing->occluders, crossing->search->panels[item]);
    crossing->forward = normalised(plus_scaled(crossing->normal, crossing->up, -lean));
    crossing->rise = normalised(plus_scaled(crossing->up, crossing->normal, -lean));

    struct thin_wall wall = {.from = ends[0], .to = ends[1]};
    vec3 span = minus(ends[1], ends[0]);
    int trials = (int)lesser(1 + length3(span) / (TRIAL_SPACING * crossing->size), MAX_TRIALS);
    for (int i = 0; i < trials; i++)
        if (try_wall(crossing, plus_scaled(ends[0], span, ((float)i + 0.5f) / (float)trials), &wall)) {
            APPEND(crossing->found->items, crossing->found->count, wall);
            break;
        }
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

static void cross_with_panels_in(struct panel_crossing *crossing, struct box box, struct nearby_panels *nearby)
{
    bool is_within = box_contains(nearby->box, box.low) && box_contains(nearby->box, box.high);
    if (!is_within && largest(minus(box.high, box.low)) < NEARBY_MARGIN * crossing->size) {
        nearby->box = box_widened(box, NEARBY_MARGIN * crossing->size), nearby->count = 0;
        box_bvh_search(&crossing->search->bvh, nearby->box, list_panel, nearby);
        is_within = true;
    }
    if (!is_within || nearby->count > MOST_NEARBY) {
        box_bvh_search(&crossing->search->bvh, box, cross_with_panel, crossing);
        return;
    }
    for (size_t i = 0; i < nearby->count; i++)
        if (boxes_overlap(box, nearby->boxes[i]))
            cross_with_panel(crossing, nearby->items[i]);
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
        struct panel_crossing crossing = {.search = search,
                                          .occluders = &occluders,
                                          .found = &found,
                                          .memory = &memory,
                                          .triangle = i,
                                          .corners = corners,
                                          .up = normalised(face_vector(corners)),
                                          .size = search->floors.sizes[search->occluders.scene->triangles[i].surface]};
        if (search->floors.charts[i] == NONE || !(crossing.size > 0 && dot3(crossing.up, crossing.up) > 0))
            continue;
        vec3 offset = scaled(crossing.up, TEXEL_EPSILON * crossing.size);
        struct box box = box_around(plus(corners.a, offset), plus(corners.b, offset), plus(corners.c, offset),
                                    TOLERANCE * crossing.size);
        cross_with_panels_in(&crossing, box, &nearby);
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
