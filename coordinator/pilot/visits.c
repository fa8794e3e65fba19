#include "coordinator/pilot/visits.h"

#include "common/lighting/lighting.h"
#include "common/parallel.h"
#include "common/tracer.h"
#include "kernels/shade.h"

struct flight {
    struct world world;
    struct tracer *tracer;
    uint32_t *starts; /* a triangle for each path */
    struct visits *visits;
};

static double lightmapped_area_of(const struct model *model, const struct scene *scene, uint32_t index)
{
    struct triangle triangle = scene->triangles[index];
    return model->instances[triangle.surface].lightmapped ? length3(face_vector(triangle_corners(scene, triangle))) / 2
                                                          : 0;
}

double lightmapped_area(const struct model *model, const struct scene *scene)
{
    double area = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        area += lightmapped_area_of(model, scene, i);
    return area;
}

static uint32_t *spread_starts(const struct model *model, const struct scene *scene, size_t count)
{
    uint32_t *starts = allocate(count, sizeof *starts);
    double each = lightmapped_area(model, scene) / (double)count, area = 0;
    size_t path = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        for (area += lightmapped_area_of(model, scene, i); path < count && ((double)path + 0.5) * each < area; path++)
            starts[path] = i;
    return starts;
}

static void look_at_lights(const struct flight *flight, struct receiver receiver, struct dice dice, struct visit *visit)
{
    struct branch light = branch_to_light(&flight->world, receiver, NULL, splat(1), dice);
    visit->key = guide_key(flight->world.scene.settings.guide_scale, receiver);
    visit->cell = 0;
    if (is_lit(light.colour))
        visit->light = brightness(product(light.colour, tracer_transmittance(flight->tracer, light.ray, NULL)));
}

/* Moves the receiver to the next point, if there is one. */
static bool look_onward(const struct flight *flight, struct receiver *receiver, struct dice dice, struct visit *visit)
{
    const struct world *world = &flight->world;
    struct ray ray = {receiver->position, FAR, cosine_direction(receiver->normal, dice.onward), ray_key(world, dice, 0),
                      0};
    struct hit hit = tracer_closest(flight->tracer, ray);
    visit->bin = (uint32_t)(dice.onward.x * GUIDE_SIDE) * GUIDE_SIDE + (uint32_t)(dice.onward.y * GUIDE_SIDE);
    visit->tint = brightness(tracer_tint(flight->tracer, ray, hit));
    if (hit.triangle == NONE) {
        visit->found = brightness(sky_found(world, *receiver, ray.direction));
        return false;
    }
    struct triangle triangle = world->scene.triangles[hit.triangle];
    struct coat coat = coat_at(&world->scene, triangle, hit.weights);
    visit->found = brightness(emission_found(world, *receiver, ray.direction, hit, coat));
    visit[1].albedo = brightness(coat_albedo(&world->scene, coat));
    *receiver = receiver_at_hit(plate_of(triangle_corners(&world->scene, triangle)), ray.direction, hit);
    return true;
}

static void fly(void *context, size_t first, size_t end)
{
    const struct flight *flight = context;
    const struct scene *scene = &flight->world.scene;
    for (size_t path = first; path < end; path++) {
        struct visit *visits = flight->visits->paths[path];
        struct sequence sequence = sequence_at(hash(~scene->settings.seed), path);
        struct plate plate = plate_of(triangle_corners(scene, scene->triangles[flight->starts[path]]));
        struct receiver receiver = {over_plate(plate, in_triangle(draw(sequence, DIMENSION_PLACE))), plate.normal};
        for (uint32_t point = 0; point <= VISITS_A_PATH; point++)
            visits[point].cell = NONE;
        for (uint32_t point = 0; point <= VISITS_A_PATH; point++) {
            struct dice dice = roll_dice(sequence, point);
            look_at_lights(flight, receiver, dice, &visits[point]);
            if (point == VISITS_A_PATH || !look_onward(flight, &receiver, dice, &visits[point]))
                break;
        }
    }
}

bool visits_trace(const struct model *model, const struct scene *scene, struct visits *visits, struct error *error)
{
    struct flight flight = {
        .world.scene = *scene, .tracer = tracer_create(scene, TRACER_PILOT, error), .visits = visits};
    if (!flight.tracer)
        return false;
    lighting_build(scene, false, &flight.world.lighting);
    flight.starts = spread_starts(model, scene, visits->path_count);
    visits->paths = allocate(visits->path_count, sizeof *visits->paths);
    parallel_for(visits->path_count, 1024, fly, &flight);
    free(flight.starts);
    lighting_free(&flight.world.lighting);
    tracer_destroy(flight.tracer);
    return true;
}
