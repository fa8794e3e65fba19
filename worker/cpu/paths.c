#include "worker/cpu/paths.h"

#include "kernels/cull.h"
#include "kernels/gather.h"

enum { MOST_TERMS = PROBE_TERMS };

struct traversal {
    const struct tracer *tracer;
};

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *blocker)
{
    (void)world;
    return tracer_transmittance(traversal->tracer, ray, blocker);
}

/* One thread's work on one portion. */
struct errand {
    const struct world *world;
    struct traversal traversal;
    const struct fragment *fragments;
    bool probes;
    uint32_t term_count;
    struct shadows shadows; /* its cache lives on from path to path */
    struct ray_counts rays;
};

static vec3 follow_shadow(struct errand *errand, struct branch branch)
{
    if (!is_lit(branch.colour))
        return splat(0);
    errand->rays.shadow++;
    return product(branch.colour, tracer_transmittance(errand->traversal.tracer, branch.ray, NULL));
}

/* The radiance along a path's first ray. */
static vec3 follow_path(struct errand *errand, struct branch path, vec3 normal, struct sequence sequence)
{
    const struct world *world = errand->world;
    vec3 carried = splat(0);
    for (uint32_t bounce = 0; is_lit(path.colour); bounce++) {
        if (onward_is_shadow(world, bounce))
            return plus(carried, follow_shadow(errand, path));
        errand->rays.closest++;
        struct hit hit = tracer_closest(errand->traversal.tracer, path.ray);
        if (hit.tinted)
            path.colour = product(path.colour, tracer_tint(errand->traversal.tracer, path.ray, hit));
        struct corners corners = {0};
        if (hit.triangle != NONE)
            corners = triangle_corners(&world->scene, world->scene.triangles[hit.triangle]);
        struct shading shading = shade(world, path, normal, hit, corners, sequence, bounce + 1);
        carried = plus(plus(carried, shading.found), follow_shadow(errand, shading.light));
        path = shading.onward;
        normal = shading.normal;
    }
    return carried;
}

/* Sums of samples [first, end), in doubles: a quarter of a pass can be too long for floats. */
static void sum_samples(struct errand *errand, struct item item, uint32_t first, uint32_t end, vec4 *sums,
                        size_t stride)
{
    double totals[MOST_TERMS][4] = {{0}};
    for (uint32_t sample = first; sample < end; sample++) {
        struct expansion start = expand(&errand->shadows, errand->world, item, errand->fragments, sample);
        vec3 carried = follow_path(errand, start.path, start.normal, sequence_at(item.seed, sample));
        for (uint32_t term = 0; term < errand->term_count; term++) {
            vec4 value = errand->probes ? probe_term(term, start.direct, carried, &start.extras)
                                        : texel_term(term, errand->world->scene.settings.layers, start.direct, carried,
                                                     &start.extras);
            totals[term][0] += value.x, totals[term][1] += value.y, totals[term][2] += value.z,
                totals[term][3] += value.w;
        }
    }
    for (uint32_t term = 0; term < errand->term_count; term++)
        sums[term * stride] = (vec4){totals[term][0], totals[term][1], totals[term][2], totals[term][3]};
}

static void sum_item(struct errand *errand, struct item item, uint32_t first, uint32_t end, vec4 *terms)
{
    for (uint32_t term = 0; term < errand->term_count; term++)
        terms[term] = (vec4){0};
    for (uint32_t pass = first; pass < end; pass += pass_size(pass)) {
        vec4 quarters[MOST_TERMS][QUARTERS];
        uint32_t quarter = pass_size(pass) / QUARTERS;
        for (uint32_t i = 0, from = pass; i < QUARTERS; i++, from += quarter)
            sum_samples(errand, item, from, from + quarter < end ? from + quarter : end, &quarters[0][i], QUARTERS);
        bool whole = pass + pass_size(pass) <= end;
        for (uint32_t term = 0; term < errand->term_count; term++)
            terms[term] =
                plus4(terms[term], close_pass(quarters[term], whole && term_has_variance(term, errand->probes)));
    }
}

struct ray_counts answer_portion(const struct world *world, const struct tracer *tracer, const struct portion *portion,
                                 const struct batch *batch)
{
    const struct lease_terms *terms = &portion->terms;
    struct errand errand = {
        .world = world, .traversal = {tracer}, .fragments = batch->fragments, .probes = terms->kind == LEASE_PROBES};
    errand.term_count = errand.probes ? PROBE_TERMS : texel_term_count(world->scene.settings.layers);
    for (uint32_t i = 0; i < terms->item_count; i++) {
        errand.shadows = shadows_begin(&errand.traversal);
        if (terms->kind == LEASE_CULLING)
            ((uint8_t *)portion->answer)[i] =
                texel_is_visible(&errand.traversal, world, terms->view, batch->items[i], batch->fragments);
        else
            sum_item(&errand, batch->items[i], terms->first_sample, terms->first_sample + terms->sample_count,
                     (vec4 *)portion->answer + i * errand.term_count);
        errand.rays.shadow += errand.shadows.rays;
        errand.rays.cache_hits += errand.shadows.cache_hits;
    }
    return errand.rays;
}
