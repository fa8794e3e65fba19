/* A training ray that reaches the sky from a cell which seldom does has passed through an opening. Rays are tilted away
 * from it on every side until they are blocked, and their hits are the opening's rim. */
#include "common/box.h"
#include "common/parallel.h"
#include "common/tracer/tracer.h"
#include "coordinator/pilot/spot_search.h"
#include "kernels/bright_spots.h"
#include "kernels/sky.h"

enum { MOST_PROBED_RAYS = 512, RIM_SIDES = 8, BISECTIONS = 6 };

#define RARE_SKY 0.05       /* the largest share of a cell's rays that may reach the sky */
#define WIDEST_TILT 0.4f    /* the tangent at which an opening is wide enough for the guide's directions */
#define LARGEST_RADIUS 1.0f /* in cells of the guide */

/* Returns false if the opening goes on beyond WIDEST_TILT on that side. */
static bool find_rim(const struct tracer *tracer, struct ray ray, vec3 aside, vec3 *rim)
{
    vec3 axis = ray.direction;
    float open = 0, blocked = WIDEST_TILT;
    for (int step = 0; step <= BISECTIONS; step++) {
        float tilt = step ? (open + blocked) / 2 : WIDEST_TILT;
        ray.direction = normalised(plus_scaled(axis, aside, tilt));
        struct hit hit = tracer_closest(tracer, ray);
        if (hit.triangle == NONE && !step)
            return false;
        if (hit.triangle == NONE)
            open = tilt;
        else
            blocked = tilt, *rim = plus_scaled(ray.origin, ray.direction, hit.distance);
    }
    return true;
}

/* The sphere is a little wider than the rim's points, for the corners between them. Its radius is 0 if there is no
 * rim. */
static struct bright_spot opening_around(const struct tracer *tracer, struct ray ray)
{
    struct frame frame = frame_about(ray.direction);
    struct box box = box_empty();
    vec3 rim[RIM_SIDES];
    for (int side = 0; side < RIM_SIDES; side++) {
        vec2 turn = on_circle((float)side / RIM_SIDES - 0.5f);
        if (!find_rim(tracer, ray, from_frame(frame, (vec3){turn.x, turn.y, 0}), &rim[side]))
            return (struct bright_spot){0};
        box = box_joined(box, (struct box){rim[side], rim[side]});
    }
    struct bright_spot spot = {scaled(plus(box.low, box.high), 0.5f), 0, 1};
    for (int side = 0; side < RIM_SIDES; side++)
        spot.radius = greater(1.25f * length3(minus(rim[side], spot.centre)), spot.radius);
    return spot;
}

/* A ray that escaped, and the opening round it. */
struct probed_ray {
    struct ray ray;
    struct bright_spot spot;
};

struct opening_search {
    const struct training_paths *training;
    const struct training_ray *escapes;
    size_t stride; /* between those that are probed */
    struct probed_ray probed[MOST_PROBED_RAYS];
};

static void probe_rays(void *context, size_t first, size_t end)
{
    struct opening_search *search = context;
    for (size_t i = first; i < end; i++) {
        struct ray ray = training_paths_replay(search->training, search->escapes[i * search->stride]).ray;
        search->probed[i] = (struct probed_ray){ray, opening_around(search->training->tracer, ray)};
    }
}

/* The openings that are known begin at `first`. */
static void add_if_new(const struct world *world, struct probed_ray probed, struct found_spots *spots, size_t first)
{
    struct ray ray = probed.ray;
    struct bright_spot spot = probed.spot;
    for (size_t i = first; i < spots->count; i++)
        if (bright_spot_pdf(spots->at[i].spot, ray.origin, ray.direction) > 1)
            return;
    vec3 radiance = world_has(world, FEATURE_SKY_IMAGE)
                        ? sky_pixel_radiance(&world->scene, sky_pixel_of(world, ray.direction))
                        : world->scene.sky.radiance;
    if (isnormal(spot.radius) && spot.radius * world->guide.scale < LARGEST_RADIUS)
        APPEND(spots->at, spots->count, (struct found_spot){spot, brightness(radiance) * square(spot.radius), 0});
}

static bool reaches_sky(const struct training_vertex *vertex)
{
    return vertex->cell != NONE && vertex->hit.triangle == NONE;
}

/* Returns the rays that reach the sky from cells where few do. */
static struct training_ray *list_rare_escapes(const struct pilot *pilot, size_t *count)
{
    const struct training_paths *training = &pilot->training;
    uint32_t *escapes = allocate(pilot->cell_count, sizeof *escapes);
    struct training_ray *rare = NULL;
    for (uint32_t path = 0; path < training->path_count; path++)
        for (uint32_t bounce = 0; bounce < RAYS_A_PATH; bounce++)
            if (reaches_sky(&training->paths[path][bounce]))
                escapes[training->paths[path][bounce].cell]++;
    for (uint32_t path = 0; path < training->path_count; path++)
        for (uint32_t bounce = 0; bounce < RAYS_A_PATH; bounce++) {
            const struct training_vertex *vertex = &training->paths[path][bounce];
            if (reaches_sky(vertex) && vertex->cell
                && escapes[vertex->cell]
                       < 1 + RARE_SKY * (double)(pilot->firsts[vertex->cell + 1] - pilot->firsts[vertex->cell]))
                APPEND(rare, *count, (struct training_ray){path, bounce});
        }
    free(escapes);
    return rare;
}

void find_sky_openings(const struct pilot *pilot, struct found_spots *spots)
{
    if (!world_has(&pilot->training.world, FEATURE_SKY))
        return;
    size_t count = 0, first = spots->count;
    struct training_ray *rare = list_rare_escapes(pilot, &count);
    struct opening_search search = {&pilot->training, rare, .stride = count / MOST_PROBED_RAYS + 1};
    size_t probed = (count + search.stride - 1) / search.stride;
    parallel_for(probed, 16, probe_rays, &search);
    for (size_t i = 0; i < probed; i++)
        add_if_new(&pilot->training.world, search.probed[i], spots, first);
    free(rare);
}
