#include "common/tracer/query.h"

bool query_is_stopped(struct embree_query *query, uint32_t listed, vec2 barycentrics)
{
    const struct scene *scene = query->scene;
    const struct ray *ray = query->ray;
    uint32_t index = listed & ~TRIANGLE8_PASSABLE;
    struct triangle triangle = scene->triangles[index];
    if (query->kind == QUERY_TRANSMITTANCE) {
        if (index != query->excepted)
            query->transmittance =
                attenuate_by(query->transmittance, scene, index, barycentrics, ray->passed_group, query->shadow);
        return false;
    }
    if (query->kind == QUERY_BACK && dot3(face_vector(triangle_corners(scene, triangle)), ray->direction) <= 0)
        return false;
    if (!(listed & TRIANGLE8_PASSABLE))
        return true;
    enum any_hit outcome = any_hit_test(scene, index, interaction_at(scene, triangle, barycentrics), ray->alpha_seed,
                                        ray->passed_group, query->kind != QUERY_CLOSEST);
    query->attenuated |= outcome == ANY_HIT_ATTENUATE;
    return outcome == ANY_HIT_ACCEPT;
}

/* The corners come from the leaf, which is in the processor's cache. */
static struct candidate_hit candidate_in(const struct embree_query *query, uint32_t slot, float distance)
{
    const struct triangle8 *leaf8 = query->leaf8s + slot / LARGEST_LEAF;
    uint32_t lane = slot % LARGEST_LEAF, index = leaf8->triangles[lane] & ~TRIANGLE8_PASSABLE;
    return (struct candidate_hit){index, distance, normalised(face_vector(triangle8_corners(leaf8, lane))),
                                  query->tie_keys[query->key_slots ? query->key_slots[slot] : slot]};
}

bool query_wins_tie(const struct embree_query *query, uint32_t slot, float distance)
{
    return wins_tie(query->ray->direction, candidate_in(query, slot, distance),
                    candidate_in(query, query->slot, query->distance));
}
