/* A body is inside out if its fronts look into a closed space and its backs into the open. A room is like that too, but
 * it holds something, gives light, has a way in, or is all that there is. */
#include "coordinator/survey/inverted.h"

#include "common/parallel.h"
#include "coordinator/survey/bodies.h"

#define FLAT 3e-4f /* a body of less fullness has no inside */

enum {
    TRIAL_RAYS = 64,
    MOST_LET_OUT = 1,             /* of the rays from a sealed body's fronts */
    MOST_THROUGH_CRACKS = 3,      /* of those of an exposed one */
    MOST_ASTRAY = TRIAL_RAYS / 4, /* of the rays of something in it */
    MOST_DARK = 3 * MOST_ASTRAY,  /* of those of a light in it, which may be flush with a wall */
    MOST_NAMED = 10,
};

enum suspicion {
    SUSPICION_NONE,
    SUSPICION_SEALED,  /* it is hollow, and closed */
    SUSPICION_EXPOSED, /* other things close it, and it shows its backs to a room */
};

struct inquiry {
    const struct ground *ground;
    struct bodies bodies;
    struct box_tree tree; /* of those */
    uint8_t *suspicions;  /* for each */
    bool *inverted;       /* for each */
};

struct suspect {
    const struct inquiry *inquiry;
    const struct body *body;
    struct box reach; /* its box, with a little to spare */
};

/* Rays that are evenly spread over a body's fronts or backs, or all round a lamp. */
struct volley {
    const struct inquiry *inquiry;
    const struct body *body;
    bool backs;
    int fired;
    uint32_t passed; /* triangles */
    double area;     /* of those */
    struct ray ray;  /* the latest */
    struct hit hit;
};

static struct ray aim(struct volley *volley)
{
    const struct ground *ground = volley->inquiry->ground;
    const struct body *body = volley->body;
    const uint32_t *triangles = volley->inquiry->bodies.triangles + body->first;
    int turn = volley->fired * 37 % TRIAL_RAYS;
    if (body->first == body->end)
        return (struct ray){body->box.low, FAR, spread_direction(turn, TRIAL_RAYS, (vec3){0, turn % 2 ? 1 : -1, 0}), 0,
                            0};
    while (volley->area * TRIAL_RAYS <= (volley->fired + 0.5) * body->area && volley->passed < body->end - body->first)
        volley->area += length3(face_vector(ground_corners(ground, triangles[volley->passed++]))) / 2;
    struct stand stand = {.location = {triangles[volley->passed - 1], {1.0f / 3, 1.0f / 3}}};
    vec3 side = scaled(ground_normal(ground, stand.location.triangle), volley->backs ? -1 : 1);
    stand.position =
        spawn_point_on(ground_corners(ground, stand.location.triangle), stand.location.barycentrics, side).position;
    return ground_ray(ground, &stand, spread_direction(turn, TRIAL_RAYS, side), FAR);
}

/* Traces the next ray, if there is one. */
static bool fire(struct volley *volley)
{
    if (volley->fired == TRIAL_RAYS)
        return false;
    volley->ray = aim(volley);
    volley->hit = tracer_closest(volley->inquiry->ground->tracer, volley->ray);
    volley->fired++;
    return true;
}

static bool ends_within(const struct volley *volley, struct box box)
{
    return volley->hit.triangle != NONE
           && box_holds(box, plus_scaled(volley->ray.origin, volley->ray.direction, volley->hit.distance));
}

/* How many of a body's rays end beyond the suspect's reach, or on the back of its object. Stops after `most`. */
static int count_astray(const struct suspect *suspect, const struct body *body, int most)
{
    const struct ground *ground = suspect->inquiry->ground;
    uint32_t object = ground_object(ground, suspect->inquiry->bodies.triangles[suspect->body->first]);
    struct volley volley = {suspect->inquiry, .body = body};
    int astray = 0;
    while (astray <= most && fire(&volley))
        astray += !ends_within(&volley, suspect->reach)
                  || (body != suspect->body && ground_object(ground, volley.hit.triangle) == object
                      && ground_hit_back(ground, volley.ray, volley.hit));
    return astray;
}

/* A moulding that is flipped is closed by the wall behind it, about as far off as it is thick. */
static struct suspect suspect_of(const struct inquiry *inquiry, size_t index)
{
    const struct body *body = &inquiry->bodies.items[index];
    vec3 size = minus(body->box.high, body->box.low);
    float length = largest(size), thickness = -largest(scaled(size, -1));
    return (struct suspect){
        inquiry, body,
        box_round(body->box.low, body->box.high, body->box.high, 0.01f * length + lesser(thickness, 0.03f * length))};
}

/* A part whose backs are hidden is the cavity of a thick-walled thing, or a pocket in a level. */
static enum suspicion find_suspicion(const struct suspect *suspect)
{
    const struct ground *ground = suspect->inquiry->ground;
    const struct body *body = suspect->body;
    if (!(body->area > 0) || body->emits || body->end - body->first == ground->scene->triangle_count
        || !ground_is_solid(ground, suspect->inquiry->bodies.triangles[body->first]))
        return SUSPICION_NONE;
    int let_out = count_astray(suspect, body, MOST_THROUGH_CRACKS), sky = 0, room = 0;
    if (let_out > MOST_THROUGH_CRACKS)
        return SUSPICION_NONE;
    for (struct volley volley = {suspect->inquiry, body, .backs = true}; fire(&volley);)
        if (volley.hit.triangle == NONE)
            sky++;
        else
            room += !ground_hit_back(ground, volley.ray, volley.hit) && !ends_within(&volley, suspect->reach);
    if (room > TRIAL_RAYS / 2)
        return SUSPICION_EXPOSED;
    bool in_sight = !body->is_part || sky + room > TRIAL_RAYS / 2;
    return body->fullness < -FLAT && let_out <= MOST_LET_OUT && in_sight ? SUSPICION_SEALED : SUSPICION_NONE;
}

static void find_suspects(void *context, size_t first, size_t end)
{
    const struct inquiry *inquiry = context;
    for (size_t i = first; i < end; i++) {
        struct suspect suspect = suspect_of(inquiry, i);
        inquiry->suspicions[i] = find_suspicion(&suspect);
    }
}

/* The same triangles, a piece of the same walls, or the next piece of a flipped thing. */
static bool is_of_its_shell(const struct suspect *suspect, uint32_t item)
{
    const struct inquiry *inquiry = suspect->inquiry;
    const struct body *body = suspect->body, *other = &inquiry->bodies.items[item];
    if (other->first < body->end && other->end > body->first)
        return other == body || !other->is_part || other->fullness <= FLAT;
    return inquiry->suspicions[item] && inquiry->suspicions[body - inquiry->bodies.items] == SUSPICION_EXPOSED;
}

/* A frame goes round its picture, and does not hold it: the picture looks out. */
static bool is_held(void *context, uint32_t item)
{
    const struct suspect *suspect = context;
    const struct body *other = &suspect->inquiry->bodies.items[item];
    int most = other->emits ? MOST_DARK : MOST_ASTRAY;
    return (other->first == other->end ? other->emits : other->area > 0) && box_holds(suspect->reach, other->box.low)
           && box_holds(suspect->reach, other->box.high) && !is_of_its_shell(suspect, item)
           && count_astray(suspect, other, most) <= most;
}

static void judge_suspects(void *context, size_t first, size_t end)
{
    const struct inquiry *inquiry = context;
    for (size_t i = first; i < end; i++) {
        struct suspect suspect = suspect_of(inquiry, i);
        inquiry->inverted[i] =
            inquiry->suspicions[i] && !box_tree_search(&inquiry->tree, suspect.reach, is_held, &suspect);
    }
}

static struct box body_box(const void *bodies, uint32_t item)
{
    return ((const struct body *)bodies)[item].box;
}

/* Names each object once. */
static void name_objects(const struct inquiry *inquiry, struct warnings *warnings)
{
    size_t found = 0;
    bool named = false;
    for (size_t i = 0; i < inquiry->bodies.count; i++) {
        const struct body *body = &inquiry->bodies.items[i];
        named &= body->is_part;
        if (!inquiry->inverted[i] || named)
            continue;
        named = true;
        if (++found <= MOST_NAMED)
            warn(warnings,
                 "%s'%s' is probably inside out: its faces look into a closed, empty space, and will bake black; "
                 "flip or recalculate its normals",
                 body->is_part ? "a part of " : "", body->name);
    }
    if (found > MOST_NAMED)
        warn(warnings, "%zu more objects are probably inside out", found - MOST_NAMED);
}

void warn_of_inverted_objects(const struct model *model, const struct ground *ground, struct warnings *warnings)
{
    struct inquiry inquiry = {.ground = ground, .bodies = bodies_find(model, ground->scene)};
    size_t count = inquiry.bodies.count;
    inquiry.tree = box_tree_create(inquiry.bodies.items, count, body_box);
    inquiry.suspicions = allocate(count, sizeof *inquiry.suspicions);
    inquiry.inverted = allocate(count, sizeof *inquiry.inverted);
    parallel_for(count, 16, find_suspects, &inquiry);
    parallel_for(count, 16, judge_suspects, &inquiry);
    name_objects(&inquiry, warnings);
    free(inquiry.suspicions);
    free(inquiry.inverted);
    box_tree_free(&inquiry.tree);
    bodies_free(&inquiry.bodies);
}
