/* Probe rays go from a viewpoint a little above the texel down to its surroundings, so they only find neighbours on
 * its own side of every wall. The neighbours with similar normals give a prior. The texel moves towards the prior's
 * mean as far as its own variance outweighs the prior's (empirical Bayes), and is dimmed as far as it is still
 * uncertain. With enough samples, nothing moves. */
#include "common/finish/shrinkage.h"

#include <assert.h>

#include "common/finish/energy_compensation.h"
#include "common/memory.h"
#include "common/parallel.h"

enum { PROBE_RAYS = 8 };

#define VIEWPOINT_HEIGHT 2.0f /* in texels, as is the radius */
#define VIEWPOINT_RADIUS 3.0f
#define MIN_ERROR 0.16f         /* a texel with a lower relative error would hardly move, and is left alone */
#define MIN_VARIANCE_LEFT 0.06f /* so is one that the filter left less than this share of its variance */
#define PRIOR_DEVIATION 0.4f    /* how much true light differs from that of its surroundings, relatively */

struct shrinkage {
    const struct gbuffer *gbuffer;
    const struct uv_lookup *uv_lookup;
    const struct filter_features *features;
    const uint8_t *states;
    const struct signal *signal;
    struct shrunk_strip *strips;
    vec2 targets[PROBE_RAYS]; /* of the probe rays on a texel's plane, in texels */
};

/* Returns the texel of this page whose front a ray hits, or NULL if there is none or it is cut or buried. */
static const struct gbuffer_texel *texel_seen(const struct shrinkage *shrinkage, struct ray ray)
{
    const struct gbuffer *gbuffer = shrinkage->gbuffer;
    struct hit hit = occluders_closest(gbuffer->occluders, ray);
    if (hit.triangle == NONE || occluders_hit_back(gbuffer->occluders, ray, hit))
        return NULL;
    const struct uv_triangle *uv_triangle = uv_lookup_triangle(shrinkage->uv_lookup, hit.triangle, hit.barycentrics);
    if (!uv_triangle || uv_triangle->page != gbuffer->page)
        return NULL;
    vec2 place = uv_triangle_page_coords(uv_triangle, hit.barycentrics);
    const struct gbuffer_texel *texel = gbuffer_at(gbuffer, (int)place.x, (int)place.y);
    bool open =
        texel && texel->chart == uv_triangle->chart && shrinkage->states[texel - gbuffer->texels] == TEXEL_BAKED;
    return open ? texel : NULL;
}

/* Weighted sums over a texel and its neighbours. */
struct prior_sums {
    vec4 light;    /* w holds their raw variance */
    float squares; /* their squared brightness, less its variance */
    float weight;
};

static void add_to_prior(struct prior_sums *prior, const struct signal *signal, size_t at, float weight)
{
    prior->light = plus4(prior->light, scaled4(signal->terms[at], weight));
    prior->squares += weight * (square(brightness(xyz(signal->terms[at]))) - signal->variances[at]);
    prior->weight += weight;
}

static struct prior_sums gather_prior(const struct shrinkage *shrinkage, size_t at)
{
    const struct gbuffer *gbuffer = shrinkage->gbuffer;
    const struct texel_point *point = &gbuffer->texels[at].point;
    const vec3 *normals = shrinkage->features->normals;
    struct frame frame = frame_about(point->normal);
    struct ray ray =
        occluders_ray_from(gbuffer->occluders, point, scaled(point->normal, point->size), 2 * VIEWPOINT_HEIGHT);
    struct hit ceiling = occluders_closest(gbuffer->occluders, ray);
    float height = ceiling.triangle == NONE ? VIEWPOINT_HEIGHT : ceiling.distance / 2;
    ray.origin = plus_scaled(ray.origin, ray.direction, height);
    ray.t_max = 2;

    struct prior_sums prior = {0};
    add_to_prior(&prior, shrinkage->signal, at, 1);
    for (int i = 0; i < PROBE_RAYS; i++) {
        vec2 target = shrinkage->targets[i];
        ray.direction = scaled(from_frame(frame, (vec3){target.x, target.y, -height}), point->size);
        const struct gbuffer_texel *neighbour = texel_seen(shrinkage, ray);
        float cosine = neighbour ? dot3(normals[neighbour - gbuffer->texels], normals[at]) : 0;
        if (cosine > 0)
            add_to_prior(&prior, shrinkage->signal, neighbour - gbuffer->texels, cosine);
    }
    return prior;
}

/* Returns the factor that gives an unbiased estimate its least mean squared error. An estimate that rests on a single
 * bright path is halved, and none is reduced by more. The light that this takes is given back nearby. */
static float least_error_factor(float estimate, float variance)
{
    return 1 / (1 + lesser(variance / square(estimate), 1));
}

static inline bool is_noisy(const struct shrinkage *shrinkage, size_t at)
{
    vec4 own = shrinkage->signal->terms[at];
    return own.w > 0
           && shrinkage->signal->variances[at]
                  > greater(square(MIN_ERROR * brightness(xyz(own))), MIN_VARIANCE_LEFT * own.w)
           && shrinkage->states[at] != TEXEL_BURIED && shrinkage->gbuffer->texels[at].point.size > 0;
}

static void shrink_texel(const struct shrinkage *shrinkage, size_t at, struct shrunk_strip *strip)
{
    vec4 own = shrinkage->signal->terms[at];
    float variance = shrinkage->signal->variances[at];
    struct prior_sums prior = gather_prior(shrinkage, at);
    vec4 expected = scaled4(prior.light, 1 / prior.weight);
    float level = square(brightness(xyz(expected)));
    float spread = greater(prior.squares / prior.weight - level, 0);
    float prior_variance = square(PRIOR_DEVIATION) * level + spread;

    /* A texel that no rare bright path has reached is too dark, and its own variance does not show that. So its
     * neighbours' variance is used where that is higher. */
    float noise = variance / own.w * greater(own.w, expected.w);
    float share = noise / (noise + prior_variance);
    if (!(share > 0))
        return;
    vec4 shrunk = plus4(scaled4(own, 1 - share), scaled4(expected, share));

    /* What is left is the texel's own noise, which is in the prior too, and its true difference from its neighbours. */
    float residual = (1 - share + share / prior.weight) * variance + square(share) * spread;
    shrunk = scaled4(shrunk, least_error_factor(brightness(xyz(shrunk)), residual));
    APPEND(strip->texels, strip->count, (struct shrunk_texel){at, share, xyz(own), shrunk});
    strip->sizes += shrinkage->gbuffer->texels[at].point.size;
}

static void shrink_strips(void *context, size_t first, size_t end)
{
    const struct shrinkage *shrinkage = context;
    const struct gbuffer *gbuffer = shrinkage->gbuffer;
    for (size_t index = first; index < end; index++) {
        struct shrunk_strip strip = {0};
        for (size_t at = index * TILE_SIDE * gbuffer->width, last = strip_end(gbuffer, index); at < last; at++)
            if (is_noisy(shrinkage, at))
                shrink_texel(shrinkage, at, &strip);
        shrinkage->strips[index] = strip;
    }
}

/* The priors are of the light before shrinkage, so nothing is stored until all are known. */
static void store_strips(void *context, size_t first, size_t end)
{
    const struct shrinkage *shrinkage = context;
    for (const struct shrunk_strip *strip = shrinkage->strips + first; strip < shrinkage->strips + end; strip++)
        for (size_t i = 0; i < strip->count; i++)
            shrinkage->signal->terms[strip->texels[i].at] = strip->texels[i].after;
}

void shrink_noisy_texels(const struct gbuffer *gbuffer, const struct uv_lookup *uv_lookup,
                         const struct filter_features *features, const uint8_t *states, struct signal *signal)
{
    assert(signal->term_count == 1);
    size_t count = strip_count_of(gbuffer);
    struct shrinkage shrinkage = {gbuffer, uv_lookup, features,
                                  states,  signal,    .strips = allocate(count, sizeof *shrinkage.strips)};
    for (int i = 0; i < PROBE_RAYS; i++) {
        float radius = VIEWPOINT_RADIUS * sqrtf((i + 0.5f) / PROBE_RAYS), turn = 2.3999632f * i;
        shrinkage.targets[i] = (vec2){radius * cosf(turn), radius * sinf(turn)};
    }
    parallel_for(count, 1, shrink_strips, &shrinkage);
    parallel_for(count, 16, store_strips, &shrinkage);
    compensate_energy(gbuffer, states, shrinkage.strips, signal->terms);
    for (size_t i = 0; i < count; i++)
        free(shrinkage.strips[i].texels);
    free(shrinkage.strips);
}
