/* A component is inside out if its front faces look into a closed space and its back faces into the open. That is
 * true of a room too, but a room contains something, emits light, has an opening, or is the whole scene. */
#include "coordinator/visibility/inside_out.h"

#include <assert.h>

#include "common/parallel.h"
#include "coordinator/visibility/components.h"

#define MIN_VOLUME_RATIO 3e-4f /* a flatter component has no inside */

enum {
    FAN_RAYS = 64,
    MAX_SEALED_ESCAPES = 1,                        /* of the rays from a sealed component's front faces */
    MAX_EXPOSED_ESCAPES = 3,                       /* of those from an exposed component's */
    MAX_CONTENT_ESCAPES = FAN_RAYS / 4,            /* of those from an object inside it */
    MAX_EMITTER_ESCAPES = 3 * MAX_CONTENT_ESCAPES, /* of those from a light inside it, which may be flush with a wall */
    MAX_NAMED = 10,
};

enum enclosure {
    ENCLOSURE_NONE,
    ENCLOSURE_SEALED,  /* it is hollow and closed */
    ENCLOSURE_EXPOSED, /* other objects close it, and its back faces are seen from a room */
};

struct inside_out_search {
    const struct occluders *occluders;
    struct component_list components;
    struct box_bvh bvh;  /* over the components */
    uint8_t *enclosures; /* an enum enclosure for each component */
    bool *inside_out;    /* the result for each component */
};

struct inside_out_candidate {
    const struct inside_out_search *search;
    const struct mesh_component *component;
    struct box bounds; /* its box with a margin */
};

/* A fan of rays that are stratified over a component's front or back faces, or over all directions from a lamp. */
struct ray_fan {
    const struct inside_out_search *search;
    const struct mesh_component *component;
    bool backs;
    int traced;
    uint32_t passed; /* how many triangles the sampling has passed */
    double area;     /* their total area */
    struct ray ray;  /* the latest ray */
    struct hit hit;
};

static struct ray next_ray(struct ray_fan *fan)
{
    const struct occluders *occluders = fan->search->occluders;
    const struct mesh_component *component = fan->component;
    const uint32_t *triangles = fan->search->components.triangles + component->first;
    int turn = fan->traced * 37 % FAN_RAYS;
    if (component->first == component->end)
        return (struct ray){component->box.low, FAR,
                            fibonacci_hemisphere(turn, FAN_RAYS, (vec3){0, turn % 2 ? 1 : -1, 0}), 0, 0};
    while (fan->area * FAN_RAYS <= (fan->traced + 0.5) * component->area
           && fan->passed < component->end - component->first)
        fan->area += length3(face_vector(occluders_corners(occluders, triangles[fan->passed++]))) / 2;
    assert(fan->passed > 0);
    struct texel_point point = {.location = {triangles[fan->passed - 1], {1.0f / 3, 1.0f / 3}}};
    vec3 side = scaled(occluders_normal(occluders, point.location.triangle), fan->backs ? -1 : 1);
    point.position =
        spawn_point_on(occluders_corners(occluders, point.location.triangle), point.location.barycentrics, side)
            .position;
    return occluders_ray_from(occluders, &point, fibonacci_hemisphere(turn, FAN_RAYS, side), FAR);
}

/* Traces the fan's next ray. Returns false if there is none left. */
static bool trace_next(struct ray_fan *fan)
{
    if (fan->traced == FAN_RAYS)
        return false;
    fan->ray = next_ray(fan);
    fan->hit = tracer_closest(fan->search->occluders->tracer, fan->ray);
    fan->traced++;
    return true;
}

static bool ends_within(const struct ray_fan *fan, struct box box)
{
    return fan->hit.triangle != NONE
           && box_contains(box, plus_scaled(fan->ray.origin, fan->ray.direction, fan->hit.distance));
}

/* Counts the rays from a component that end outside the candidate's bounds, or on a back face of its object. The
 * count stops once it is over `most`. */
static int count_escapes(const struct inside_out_candidate *candidate, const struct mesh_component *component, int most)
{
    const struct occluders *occluders = candidate->search->occluders;
    uint32_t object = occluders_object(occluders, candidate->search->components.triangles[candidate->component->first]);
    struct ray_fan fan = {candidate->search, .component = component};
    int escapes = 0;
    while (escapes <= most && trace_next(&fan))
        escapes += !ends_within(&fan, candidate->bounds)
                   || (component != candidate->component && occluders_object(occluders, fan.hit.triangle) == object
                       && occluders_hit_back(occluders, fan.ray, fan.hit));
    return escapes;
}

/* The bounds get a margin because a flipped moulding is closed by the wall behind it, which is about as far away as
 * the moulding is thick. */
static struct inside_out_candidate candidate_at(const struct inside_out_search *search, size_t index)
{
    const struct mesh_component *component = &search->components.items[index];
    vec3 size = minus(component->box.high, component->box.low);
    float length = largest(size), thickness = -largest(scaled(size, -1));
    return (struct inside_out_candidate){search, component,
                                         box_around(component->box.low, component->box.high, component->box.high,
                                                    0.01f * length + lesser(thickness, 0.03f * length))};
}

/* A part whose back faces are hidden is the cavity of a thick-walled object or a pocket in a level, and is not
 * reported. */
static enum enclosure classify_enclosure(const struct inside_out_candidate *candidate)
{
    const struct occluders *occluders = candidate->search->occluders;
    const struct mesh_component *component = candidate->component;
    if (!(component->area > 0) || component->emits
        || component->end - component->first == occluders->scene->triangle_count
        || !occluders_is_solid(occluders, candidate->search->components.triangles[component->first]))
        return ENCLOSURE_NONE;
    int escapes = count_escapes(candidate, component, MAX_EXPOSED_ESCAPES), sky = 0, room = 0;
    if (escapes > MAX_EXPOSED_ESCAPES)
        return ENCLOSURE_NONE;
    for (struct ray_fan fan = {candidate->search, component, .backs = true}; trace_next(&fan);)
        if (fan.hit.triangle == NONE)
            sky++;
        else
            room += !occluders_hit_back(occluders, fan.ray, fan.hit) && !ends_within(&fan, candidate->bounds);
    if (room > FAN_RAYS / 2)
        return ENCLOSURE_EXPOSED;
    bool in_sight = !component->is_part || sky + room > FAN_RAYS / 2;
    return component->volume_ratio < -MIN_VOLUME_RATIO && escapes <= MAX_SEALED_ESCAPES && in_sight ? ENCLOSURE_SEALED
                                                                                                    : ENCLOSURE_NONE;
}

static void classify_components(void *context, size_t first, size_t end)
{
    const struct inside_out_search *search = context;
    for (size_t i = first; i < end; i++) {
        struct inside_out_candidate candidate = candidate_at(search, i);
        search->enclosures[i] = classify_enclosure(&candidate);
    }
}

/* Whether another component belongs to the candidate's own shell, and so is not its contents. It may be the same
 * triangles, a part of the same walls, or the next piece of a flipped object. */
static bool is_of_its_shell(const struct inside_out_candidate *candidate, uint32_t item)
{
    const struct inside_out_search *search = candidate->search;
    const struct mesh_component *component = candidate->component, *other = &search->components.items[item];
    if (other->first < component->end && other->end > component->first)
        return other == component || !other->is_part || other->volume_ratio <= MIN_VOLUME_RATIO;
    return search->enclosures[item] && search->enclosures[component - search->components.items] == ENCLOSURE_EXPOSED;
}

/* Whether another component is inside the candidate, which makes that a room. A picture in a frame faces outwards,
 * so it does not count as an object inside the frame. */
static bool is_contained(void *context, uint32_t item)
{
    const struct inside_out_candidate *candidate = context;
    const struct mesh_component *other = &candidate->search->components.items[item];
    int most = other->emits ? MAX_EMITTER_ESCAPES : MAX_CONTENT_ESCAPES;
    return (other->first == other->end ? other->emits : other->area > 0)
           && box_contains(candidate->bounds, other->box.low) && box_contains(candidate->bounds, other->box.high)
           && !is_of_its_shell(candidate, item) && count_escapes(candidate, other, most) <= most;
}

static void confirm_candidates(void *context, size_t first, size_t end)
{
    const struct inside_out_search *search = context;
    for (size_t i = first; i < end; i++) {
        struct inside_out_candidate candidate = candidate_at(search, i);
        search->inside_out[i] =
            search->enclosures[i] && !box_bvh_search(&search->bvh, candidate.bounds, is_contained, &candidate);
    }
}

static struct box component_box(const void *components, uint32_t item)
{
    return ((const struct mesh_component *)components)[item].box;
}

static void warn_of_component(const struct document *document, const struct model *model,
                              const struct inside_out_search *search, const struct mesh_component *component,
                              struct warnings *warnings)
{
    uint32_t surface = surface_index_of(search->occluders->scene, search->components.triangles[component->first]);
    char *place =
        model_describe_place(document, model, surface, scaled(plus(component->box.low, component->box.high), 0.5f));
    warn(warnings,
         "%s'%s' is probably inside out (%s): its faces look into a closed, empty space, and will bake black; "
         "flip or recalculate its normals",
         component->is_part ? "a part of " : "", component->name, place);
    free(place);
}

/* Warns once for each object, however many of its parts are inside out. */
static void name_objects(const struct document *document, const struct model *model,
                         const struct inside_out_search *search, struct warnings *warnings)
{
    size_t found = 0;
    bool named = false;
    for (size_t i = 0; i < search->components.count; i++) {
        const struct mesh_component *component = &search->components.items[i];
        named &= component->is_part;
        if (!search->inside_out[i] || named)
            continue;
        named = true;
        if (++found <= MAX_NAMED)
            warn_of_component(document, model, search, component, warnings);
    }
    if (found > MAX_NAMED)
        warn(warnings, "%zu more objects are probably inside out", found - MAX_NAMED);
}

void warn_of_inside_out_objects(const struct document *document, const struct model *model,
                                const struct occluders *occluders, struct warnings *warnings)
{
    struct inside_out_search search = {.occluders = occluders, .components = components_find(model, occluders->scene)};
    size_t count = search.components.count;
    search.bvh = box_bvh_create(search.components.items, count, component_box);
    search.enclosures = allocate(count, sizeof *search.enclosures);
    search.inside_out = allocate(count, sizeof *search.inside_out);
    parallel_for(count, 16, classify_components, &search);
    parallel_for(count, 16, confirm_candidates, &search);
    name_objects(document, model, &search, warnings);
    free(search.enclosures);
    free(search.inside_out);
    box_bvh_free(&search.bvh);
    components_free(&search.components);
}
