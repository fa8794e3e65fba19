/* The shade stage: what a path's ray has found, and the rays that leave from there. */
#pragma once

#include "kernels/btdf.h"
#include "kernels/diffusers.h"
#include "kernels/guide.h"
#include "kernels/lights.h"
#include "kernels/swatch.h"

/* Each point of a path has two pairs of dimensions; the first point has one more. */
enum { DIMENSION_PLACE, DIMENSION_FIRST_POINT };

/* The random numbers of one point. */
struct dice {
    vec2 light, onward;
    uint32_t bits;
};

INLINE struct dice roll_dice(struct sequence sequence, uint32_t bounce)
{
    uint32_t dimension = DIMENSION_FIRST_POINT + 2 * bounce;
    return (struct dice){draw(sequence, dimension), draw(sequence, dimension + 1), draw_bits(sequence, dimension)};
}

/* For one of the rays that leave a point: its own is number 0. Never KEY_OF_SIGHT. */
INLINE uint32_t ray_key(const struct world *world, struct dice dice, uint32_t ray)
{
    return world_has(world, FEATURE_PASSABLE) ? (dice.bits + ray * 0x632be5abu) >> 1 : 0;
}

/* A ray with a colour: for a path's ray the factor on the radiance that it finds, for a shadow ray the radiance that
 * it brings if it is clear. Both are as seen along the path's first ray, in the path's unit. A black one is not traced.
 */
struct branch {
    struct ray ray;
    vec3 colour;
};

INLINE bool is_lit(vec3 colour)
{
    return largest(colour) > 0;
}

struct shading {
    vec3 found;           /* the surface's own glow */
    struct branch light;  /* a shadow ray */
    struct branch onward; /* the path's next ray */
    vec3 normal;          /* of the side that the latter leaves */
};

/* After the last bounce a path's ray can only find the sky or an emitter. With no emitters it is a shadow ray,
 * unless it is the first too. */
INLINE bool onward_is_shadow(const struct world *world, uint32_t bounce)
{
    return bounce > 0 && bounce == world->scene.settings.bounces && !world_has(world, FEATURE_EMITTERS);
}

INLINE bool onward_can_find_light(const struct world *world, uint32_t bounce)
{
    return bounce < world->scene.settings.bounces || world_has(world, FEATURE_SKY | FEATURE_EMITTERS);
}

/* `chance` is of surviving Russian roulette, which is 1 with no cell. */
INLINE struct branch branch_to_light(const struct world *world, struct receiver receiver,
                                     const GLOBAL struct guide_cell *cell, vec3 throughput, float chance,
                                     struct dice dice)
{
    if (cell && !falls_in(chance, &dice.light.y))
        return (struct branch){.colour = {0, 0, 0}};
    struct aim aim = take_aim(world, receiver, cut_of(world, cell), dice.light, dice.bits);
    struct light_sample sample =
        aim.pick.chance > 0 ? light_arriving(world, receiver, true, aim.pick, aim.random) : no_light();
    struct ray ray = {receiver.position, sample.reach, sample.direction, ray_key(world, dice, 1), 0};
    return (struct branch){ray, scaled(product(throughput, sample.irradiance), 1 / (PI * chance))};
}

/* How a path goes on, in a scene with no diffusers. A CPU makes the directions of many at once. */
struct heading {
    vec2 random; /* for cosine_direction */
    float weight;
};

/* False if it ends. Russian roulette draws on the same number as the direction, so that the survivors are stratified
 * too. */
INLINE bool choose_heading(const struct world *world, const GLOBAL struct guide_cell *cell, vec3 throughput,
                           struct dice dice, uint32_t bounce, struct heading *heading)
{
    if (!onward_can_find_light(world, bounce))
        return false;
    heading->random = dice.onward;
    float chance = onward_survival(world, cell, throughput);
    if (!falls_in(chance, &heading->random.y))
        return false;
    heading->weight = steer(cell, &heading->random) / chance;
    return true;
}

INLINE struct branch branch_along(const struct world *world, struct receiver receiver, vec3 direction, vec3 colour,
                                  struct dice dice, uint32_t bounce)
{
    if (onward_is_shadow(world, bounce))
        colour = product(colour, sky_found(world, receiver, direction));
    return (struct branch){{receiver.position, FAR, direction, ray_key(world, dice, 0), 0}, colour};
}

/* `chance` is of surviving Russian roulette. */
INLINE struct branch branch_onward(const struct world *world, struct lobe lobe, const GLOBAL struct guide_cell *cell,
                                   float chance, struct dice dice, uint32_t bounce)
{
    vec2 random = dice.onward;
    if (!onward_can_find_light(world, bounce) || !falls_in(chance, &random.y))
        return (struct branch){{lobe.receiver.position, FAR, lobe.receiver.normal, 0, 0}, splat(0)};
    struct onward_sample sample = sample_onward(world, lobe.receiver, cell, random, bounce);
    return branch_along(world, lobe.receiver, sample.direction, scaled(lobe.weight, sample.weight / chance), dice,
                        bounce);
}

/* A bounce goes by the face's normal, which loses no energy. Stepping back along the ray keeps the point on this side
 * of any wall that stands on the triangle. */
INLINE struct receiver receiver_at_hit(struct plate plate, vec3 direction, struct hit hit)
{
    plate.normal = scaled(plate.normal, copysignf(1.0f, -dot3(plate.normal, direction)));
    float back = lesser(4 * plate.clearance, 0.5f * hit.distance);
    return (struct receiver){plus_scaled(over_plate(plate, hit.weights), direction, -back), plate.normal};
}

/* Likewise on the side of the triangle that the ray did not come from. */
INLINE struct receiver receiver_behind_hit(struct plate plate, vec3 direction, struct hit hit)
{
    return receiver_at_hit(plate, mirrored(direction, plate.normal), hit);
}

/* What a path's ray brings if it hits nothing. It left a surface with the normal `left_normal`. */
INLINE vec3 shade_miss(const struct world *world, struct branch path, vec3 left_normal)
{
    return product(path.colour, sky_found(world, (struct receiver){path.ray.origin, left_normal}, path.ray.direction));
}

/* A hit is shaded in steps, each of which finds an address that the next one reads. A CPU takes a whole wave through
 * one step before the next, so that it waits for many reads at once. */
struct meeting {
    vec3 found, throughput;       /* the latter lacks the pixel's colour */
    const GLOBAL uint32_t *pixel; /* or NULL */
};

INLINE struct meeting meet_surface(const struct world *world, struct branch path, vec3 left_normal, struct hit hit,
                                   struct dice dice, uint32_t bounce)
{
    struct receiver left = {path.ray.origin, left_normal};
    struct coat coat = coat_of_hit(world, hit.triangle, hit.weights);
    return (struct meeting){
        product(path.colour, emission_found(world, left, bounce > 1, path.ray.direction, hit, coat)),
        product(path.colour, coat_colour(coat)), coat_pixel(&world->scene, coat, hash(dice.bits))};
}

INLINE vec3 throughput_after(struct meeting meeting)
{
    return meeting.pixel ? product(meeting.throughput, xyz(decode_pixel(*meeting.pixel, true))) : meeting.throughput;
}

/* For a hit that transmits diffusely. `reflected` is the lobe that it would have if it were opaque. */
INLINE struct lobe_picks hit_lobes(const struct world *world, struct branch path, struct hit hit, struct plate plate,
                                   struct lobe reflected, struct dice *dice)
{
    struct btdf_value btdf = btdf_at(&world->scene, coat_of_hit(world, hit.triangle, hit.weights));
    struct lobe transmitted = {receiver_behind_hit(plate, path.ray.direction, hit),
                               scaled(product(path.colour, btdf.colour), btdf.factor), true};
    reflected.weight = scaled(reflected.weight, 1 - btdf.factor);
    return pick_lobes(world, reflected, transmitted, &dice->light.y, &dice->onward.y);
}

/* The steps after meet_surface. On a diffuser there is no Russian roulette: a ray that was aimed at it has a tiny
 * weight and is about to find very bright light. */
INLINE struct shading leave_hit(const struct world *world, struct branch path, struct hit hit, struct plate plate,
                                struct meeting meeting, struct dice dice, uint32_t bounce)
{
    struct lobe reflected = {receiver_at_hit(plate, path.ray.direction, hit), throughput_after(meeting), false};
    struct lobe_picks lobes = {reflected, reflected};
    bool on_diffuser = false;
    if (transmits_diffusely(world, hit.triangle)) {
        lobes = hit_lobes(world, path, hit, plate, reflected, &dice);
        on_diffuser = is_within_diffuser(world, reflected.receiver.position);
    }
    struct lobe light = lobes.light, onward = lobes.onward;
    const GLOBAL struct guide_cell *cell = find_cell(world, light.receiver);
    const GLOBAL struct guide_cell *onward_cell =
        onward.behind == light.behind ? cell : find_cell(world, onward.receiver);
    float light_chance = on_diffuser ? 1 : light_survival(cell, light.weight);
    float onward_chance = on_diffuser ? 1 : onward_survival(world, onward_cell, onward.weight);
    return (struct shading){
        meeting.found, branch_to_light(world, light.receiver, cell, light.weight, light_chance, dice),
        branch_onward(world, onward, onward_cell, onward_chance, dice, bounce), onward.receiver.normal};
}

/* All the steps, where a path's ray hits `plate`, at its point number `bounce`, from 1. */
INLINE struct shading shade_hit(const struct world *world, struct branch path, vec3 left_normal, struct hit hit,
                                struct plate plate, struct dice dice, uint32_t bounce)
{
    struct meeting meeting = meet_surface(world, path, left_normal, hit, dice, bounce);
    if (bounce > world->scene.settings.bounces)
        return (struct shading){.found = meeting.found};
    return leave_hit(world, path, hit, plate, meeting, dice, bounce);
}
