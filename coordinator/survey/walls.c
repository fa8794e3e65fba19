/* Triangles are crossed with each other to find where one stands on another. Rays then tell a thin wall with open
 * ground on both sides from a corner, a post, a kerb, or the side of a solid. Lengths are in texels. */
#include "coordinator/survey/walls.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/survey/boxes.h"
#include "coordinator/survey/burial.h"
#include "coordinator/survey/finder.h"
#include "coordinator/survey/nook.h"

#define THIN 3.0f          /* a lookup's texels are up to twice root 2 apart */
#define LEAST_WIDTH 0.35f  /* of a triangle that may be part of a wall */
#define MOST_LEAN 0.95f    /* the cosine between a wall's normal and the ground's */
#define NICETY 0.02f       /* nearer than this is the same place */
#define STEP_ASIDE 0.5f    /* the survey copes with ground that ends sooner behind a wall */
#define NOOK_STEP 0.1f     /* aside from the wall of a nook, which may be very small */
#define STRIDE 1.5f        /* a wall is at least two of these long, and one high */
#define TRIAL_SPACING 3.0f /* along a wall, which something may stand against */
#define LEAST_HOLLOW 8.0f  /* across a solid that might be a room */

enum { TRIANGLE_RUN = 1 << 10, MOST_TRIALS = 32 };

struct search {
    struct ground ground;
    const float *sizes;
    uint32_t *panels; /* triangles that may be parts of walls */
    size_t panel_count;
    struct box_tree tree;
    struct walls *found; /* by each run of triangles */
};

/* A triangle, and the panel in hand that stands on it. */
struct crossing {
    const struct search *search;
    uint32_t triangle;
    struct corners corners;
    vec3 up;
    float size;

    bool has_twin; /* the panel is seen from behind too, and so has no thickness */
    vec3 normal;   /* the panel's */
    vec3 forward;  /* along the ground, out of the panel's front */
    vec3 rise;     /* up the panel, at right angles to its foot */
};

static struct ray ray_from(const struct crossing *crossing, vec3 origin, vec3 direction, float texels)
{
    struct stand from = {.location.triangle = crossing->triangle, .position = origin};
    return ground_ray(&crossing->search->ground, &from, direction, texels * crossing->size);
}

/* Where the panel is a hair above the triangle's plane. */
static bool find_foot(const struct crossing *crossing, struct corners panel, vec3 ends[2])
{
    vec3 points[3] = {panel.a, panel.b, panel.c};
    float heights[3];
    for (int i = 0; i < 3; i++)
        heights[i] = dot3(minus(points[i], crossing->corners.a), crossing->up) - HAIR * crossing->size;
    int count = 0;
    for (int i = 0, next = 1; i < 3; i++, next = (i + 1) % 3)
        if ((heights[i] > 0) != (heights[next] > 0))
            ends[count++] =
                plus_scaled(points[i], minus(points[next], points[i]), heights[i] / (heights[i] - heights[next]));
    return count == 2;
}

/* Keeps the part that is over the triangle or on its edge. */
static bool trim_foot(const struct crossing *crossing, vec3 ends[2])
{
    vec3 points[3] = {crossing->corners.a, crossing->corners.b, crossing->corners.c}, span = minus(ends[1], ends[0]);
    float first = 0, last = 1, nicety = NICETY * crossing->size;
    for (int i = 0; i < 3; i++) {
        vec3 inward = normalised(cross3(crossing->up, minus(points[(i + 1) % 3], points[i])));
        float depth = dot3(minus(ends[0], points[i]), inward) + nicety, gain = dot3(span, inward);
        if (depth < 0 && depth + gain < 0)
            return false;
        first = depth < 0 ? greater(first, -depth / gain) : first;
        last = depth + gain < 0 ? lesser(last, -depth / gain) : last;
    }
    ends[1] = plus_scaled(ends[0], span, last);
    ends[0] = plus_scaled(ends[0], span, first);
    return (last - first) * length3(span) > 4 * nicety;
}

/* From the panel to the last face behind it that looks the other way; 0 if there is none near. */
static float find_thickness(const struct crossing *crossing, vec3 point)
{
    const struct ground *ground = &crossing->search->ground;
    vec3 behind = plus_scaled(point, crossing->forward, -THIN * crossing->size);
    struct ray ray = ray_from(crossing, behind, crossing->forward, THIN - NICETY);
    struct hit hit = ground_closest(ground, ray);
    return hit.triangle == NONE || ground_hit_back(ground, ray, hit) ? 0 : THIN * crossing->size - hit.distance;
}

/* Likewise to the first such face, since a whole nook may lie within the thickness of a thin wall. */
static float find_least_thickness(const struct crossing *crossing, vec3 point)
{
    const struct ground *ground = &crossing->search->ground;
    vec3 backward = scaled(crossing->forward, -1);
    struct ray ray = ray_from(crossing, plus_scaled(point, backward, NICETY * crossing->size), backward, THIN);
    struct hit hit = ground_closest(ground, ray);
    return ground_hit_back(ground, ray, hit) ? NICETY * crossing->size + hit.distance : 0;
}

/* The stand on the crossed triangle under a point, for a triangle that rays may pass through. */
static bool stand_under(const struct crossing *crossing, vec3 point, struct stand *stand)
{
    float height = dot3(minus(point, crossing->corners.a), crossing->up);
    vec2 at = weights_under(crossing->corners,
                            plus_scaled(point, crossing->rise, -height / dot3(crossing->rise, crossing->up)));
    *stand = ground_stand(&crossing->search->ground, (struct surface_point){crossing->triangle, at}, crossing->size);
    return at.x >= 0 && at.y >= 0 && at.x + at.y <= 1;
}

/* The ground beside a face of the wall, so many texels away. */
static bool look_down(const struct crossing *crossing, vec3 point, vec3 away, float texels, struct stand *stand)
{
    const struct ground *ground = &crossing->search->ground;
    vec3 above = plus_scaled(point, plus(away, crossing->rise), texels * crossing->size);
    if (!ground_is_solid(ground, crossing->triangle) && stand_under(crossing, above, stand))
        return true;
    struct ray ray = ray_from(crossing, above, scaled(crossing->rise, -1), THIN * STEP_ASIDE);
    struct hit hit = ground_closest(ground, ray);
    if (hit.triangle == NONE)
        return false;
    *stand = ground_stand(ground, (struct surface_point){hit.triangle, hit.barycentrics}, crossing->size);
    return dot3(stand->normal, crossing->up) > 0.5f;
}

/* One side of the wall. The next tile or plank may be what is in the open, and then the strip up to it is seen too. */
struct side {
    struct stand open;
    uint32_t triangle; /* at the wall's very foot */
};

/* False if the ground ends there, something lies on it, or it is another object's. */
static bool find_side(const struct crossing *crossing, vec3 point, vec3 away, float step, struct side *side)
{
    const struct ground *ground = &crossing->search->ground;
    if (!look_down(crossing, point, away, step, &side->open) || ground_covers(ground, &side->open))
        return false;
    struct stand foot;
    side->triangle = (look_down(crossing, point, away, NICETY, &foot) ? foot : side->open).location.triangle;
    return ground_object(ground, side->triangle) == ground_object(ground, crossing->triangle);
}

static bool is_long_and_high(const struct crossing *crossing, vec3 point)
{
    vec3 along = cross3(crossing->up, crossing->forward);
    vec3 before = plus_scaled(plus_scaled(point, crossing->rise, STRIDE * crossing->size), crossing->normal,
                              STEP_ASIDE * crossing->size);
    int run = 0;
    for (int i = -2; i <= 2 && run < 3; i++) {
        vec3 origin = plus_scaled(before, along, (float)i * STRIDE * crossing->size);
        struct ray ray = ray_from(crossing, origin, scaled(crossing->normal, -1), 2 * STEP_ASIDE);
        run = ground_stops(&crossing->search->ground, ray) ? run + 1 : 0;
    }
    return run == 3;
}

/* Whether anybody could see the place. A house of single walls passes for a solid but for its doors and windows. */
static bool is_in_the_open(const struct crossing *crossing, const struct stand *stand, vec3 away)
{
    const struct ground *ground = &crossing->search->ground;
    struct ray ray = ground_ray(ground, stand, normalised(plus_scaled(away, stand->normal, 0.5f)), FAR);
    float room = ground_closest(ground, ray).distance;
    if (room < STRIDE * crossing->size || ground_is_underground(ground, stand))
        return false;
    return !ground_buries(ground, stand)
           || (room > LEAST_HOLLOW * crossing->size
               && ground_has_way_out(ground,
                                     plus_scaled(ray.origin, ray.direction, lesser(room, 1e3f * stand->size) / 2),
                                     stand->normal, ray.passed_group));
}

/* A wall at one point of its foot. */
struct section {
    float thickness;
    struct side before, behind;
};

static bool find_sides(const struct crossing *crossing, vec3 point, float step, struct section *section)
{
    vec3 backward = scaled(crossing->forward, -1);
    return find_side(crossing, plus_scaled(point, backward, section->thickness), backward, step, &section->behind)
           && find_side(crossing, point, crossing->forward, step, &section->before);
}

static bool is_a_thin_wall(const struct crossing *crossing, vec3 point, struct section *section)
{
    section->thickness = crossing->has_twin ? 0 : find_thickness(crossing, point);
    return find_sides(crossing, point, STEP_ASIDE, section) && is_long_and_high(crossing, point)
           && is_in_the_open(crossing, &section->behind.open, scaled(crossing->forward, -1))
           && is_in_the_open(crossing, &section->before.open, crossing->forward);
}

/* Whether walls face a stand on both its sides along the panel, or one does across from it or over it. They must be so
 * near that is_a_thin_wall would not have counted the place. */
static bool is_cramped(const struct crossing *crossing, const struct stand *stand, vec3 away)
{
    const struct ground *ground = &crossing->search->ground;
    vec3 along = cross3(crossing->up, away), ways[4] = {away, crossing->up, along, scaled(along, -1)};
    vec3 origin = plus_scaled(stand->position, stand->normal, HAIR * stand->size);
    int near = 0;
    for (int i = 0; i < 4 && near < 2; i++) {
        struct ray ray = ray_from(crossing, origin, ways[i], i < 2 ? STRIDE + STEP_ASIDE : 4 * STRIDE);
        struct hit hit = ground_closest(ground, ray);
        if (ground_hit_bare_back(ground, ray, hit))
            return false;
        near += hit.triangle == NONE ? 0 : i < 2 ? 2 : 1;
    }
    return near >= 2;
}

/* `away` leads from the wall into the nook. What is outside must be worth keeping apart from it. */
static bool is_a_nook(const struct crossing *crossing, const struct stand *inside, const struct stand *outside,
                      vec3 away)
{
    const struct ground *ground = &crossing->search->ground;
    return is_cramped(crossing, inside, away)
           && ground_is_sealed(ground, inside, ground_lookout(ground, outside), 2 * NOOK_STEP)
           && !ground_buries(ground, inside) && !ground_buries(ground, outside);
}

/* The wall of a sealed space needs a cut however small the two are. */
static bool is_a_nooks_wall(const struct crossing *crossing, vec3 point, struct section *section)
{
    const struct stand *before = &section->before.open, *behind = &section->behind.open;
    section->thickness = crossing->has_twin ? 0 : find_least_thickness(crossing, point);
    return find_sides(crossing, point, NOOK_STEP, section)
           && (is_a_nook(crossing, before, behind, crossing->forward)
               || (crossing->has_twin && is_a_nook(crossing, behind, before, scaled(crossing->forward, -1))));
}

/* Looks at one point of the wall's foot. If it needs a cut, completes the wall. */
static bool try_wall(const struct crossing *crossing, vec3 point, struct wall *wall)
{
    struct section section;
    if (!is_a_thin_wall(crossing, point, &section) && !is_a_nooks_wall(crossing, point, &section))
        return false;
    vec3 to_middle = scaled(crossing->forward, -section.thickness / 2);
    float slack = 0.4f * section.thickness * dot3(crossing->normal, crossing->forward);
    *wall = (struct wall){crossing->triangle,
                          {section.before.triangle, section.behind.triangle},
                          plus(wall->from, to_middle),
                          plus(wall->to, to_middle),
                          crossing->normal,
                          greater(slack, NICETY * crossing->size)};
    return true;
}

static bool cross_with_panel(void *context, uint32_t item)
{
    struct crossing *crossing = context;
    struct corners panel = ground_corners(&crossing->search->ground, crossing->search->panels[item]);
    vec3 ends[2];
    if (!find_foot(crossing, panel, ends) || !trim_foot(crossing, ends))
        return false;
    crossing->normal = normalised(face_vector(panel));
    float lean = dot3(crossing->normal, crossing->up);
    if (fabsf(lean) > MOST_LEAN)
        return false;
    crossing->has_twin = ground_has_twin(&crossing->search->ground, crossing->search->panels[item]);
    crossing->forward = normalised(plus_scaled(crossing->normal, crossing->up, -lean));
    crossing->rise = normalised(plus_scaled(crossing->up, crossing->normal, -lean));

    struct walls *found = &crossing->search->found[crossing->triangle / TRIANGLE_RUN];
    struct wall wall = {.from = ends[0], .to = ends[1]};
    vec3 span = minus(ends[1], ends[0]);
    int trials = (int)lesser(1 + length3(span) / (TRIAL_SPACING * crossing->size), MOST_TRIALS);
    for (int i = 0; i < trials; i++)
        if (try_wall(crossing, plus_scaled(ends[0], span, ((float)i + 0.5f) / (float)trials), &wall)) {
            APPEND(found->items, found->count, wall);
            break;
        }
    return false;
}

static void cross_triangles(void *context, size_t first, size_t end)
{
    const struct search *search = context;
    for (uint32_t i = first; i < end; i++) {
        struct corners corners = ground_corners(&search->ground, i);
        struct crossing crossing = {.search = search,
                                    .triangle = i,
                                    .corners = corners,
                                    .up = normalised(face_vector(corners)),
                                    .size = search->sizes[search->ground.scene->triangles[i].surface]};
        if (!(crossing.size > 0 && dot3(crossing.up, crossing.up) > 0))
            continue;
        vec3 hair = scaled(crossing.up, HAIR * crossing.size);
        struct box box =
            box_round(plus(corners.a, hair), plus(corners.b, hair), plus(corners.c, hair), NICETY * crossing.size);
        box_tree_search(&search->tree, box, cross_with_panel, &crossing);
    }
}

static struct box panel_box(const void *context, uint32_t item)
{
    const struct search *search = context;
    struct corners corners = ground_corners(&search->ground, search->panels[item]);
    return box_round(corners.a, corners.b, corners.c, 0);
}

static void list_panels(struct search *search, float size)
{
    const struct scene *scene = search->ground.scene;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        if (!ground_may_block(&search->ground, i))
            continue;
        struct corners corners = ground_corners(&search->ground, i);
        struct box box = box_round(corners.a, corners.b, corners.c, 0);
        if (length3(face_vector(corners)) > LEAST_WIDTH * size * largest(minus(box.high, box.low)))
            APPEND(search->panels, search->panel_count, i);
    }
}

void walls_find(const struct ground *ground, const float *sizes, struct walls *walls)
{
    const struct scene *scene = ground->scene;
    *walls = (struct walls){0};
    float finest = INFINITY;
    for (uint32_t i = 0; i < scene->surface_count; i++)
        finest = sizes[i] > 0 ? lesser(sizes[i], finest) : finest;
    if (finest == INFINITY)
        return;
    struct search search = {.ground = *ground, .sizes = sizes};
    list_panels(&search, finest);
    search.tree = box_tree_create(&search, search.panel_count, panel_box);
    size_t runs = scene->triangle_count / TRIANGLE_RUN + 1;
    search.found = allocate(runs, sizeof *search.found);
    parallel_for(scene->triangle_count, TRIANGLE_RUN, cross_triangles, &search);
    for (const struct walls *run = search.found; run < search.found + runs; run++) {
        for (size_t i = 0; i < run->count; i++)
            APPEND(walls->items, walls->count, run->items[i]);
        free(run->items);
    }
    free(search.found);
    box_tree_free(&search.tree);
    free(search.panels);
}
