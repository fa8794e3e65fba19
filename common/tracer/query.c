#include "common/tracer/query.h"

bool query_is_stopped(struct embree_query *query, triangle_id listed, vec2 barycentrics)
{
    const struct scene *scene = query->scene;
    const struct ray *ray = query->ray;
    triangle_id triangle = unlisted(listed);
    if (query->kind == QUERY_TRANSMITTANCE) {
        if (triangle != query->excepted)
            query->transmittance =
                attenuate_by(query->transmittance, scene, triangle, barycentrics, ray->passed_group, query->shadow);
        return false;
    }
    if (query->kind == QUERY_BACK && dot3(face_vector(corners_of(scene, triangle)), ray->direction) <= 0)
        return false;
    if (!(listed & TRIANGLE8_PASSABLE))
        return true;
    enum any_hit outcome = any_hit_test(scene, triangle, interaction_of(scene, triangle, barycentrics), ray->alpha_seed,
                                        ray->passed_group, query->kind != QUERY_CLOSEST);
    query->attenuated |= outcome == ANY_HIT_ATTENUATE;
    return outcome == ANY_HIT_ACCEPT;
}

/* The corners of a triangle in world space come from its leaf, which is in the processor's cache. */
static struct candidate_hit candidate_in(const struct embree_query *query, triangle_id listed, uint32_t slot,
                                         float distance)
{
    triangle_id triangle = unlisted(listed);
    if (is_instanced(triangle))
        return candidate_of(query->scene, triangle, distance);
    struct corners corners = triangle8_corners(query->leaf8s + slot / LARGEST_LEAF, slot % LARGEST_LEAF);
    return (struct candidate_hit){triangle, distance, normalised(face_vector(corners)),
                                  query->tie_keys[query->key_slots ? query->key_slots[slot] : slot]};
}

bool query_wins_tie(const struct embree_query *query, triangle_id listed, uint32_t slot, float distance)
{
    return wins_tie(query->ray->direction, candidate_in(query, listed, slot, distance),
                    candidate_in(query, query->triangle, query->slot, query->distance));
}

/* Gives the ray in the space of an instance's prototype, and returns that one's BVH. The direction is not normalised,
 * so distances stay the same. */
static RTCScene enter_instance(struct embree_query *query, uint32_t index, struct RTCRay *local)
{
    const struct scene_instance *instance = &query->scene->instances[query->entered = index];
    vec3 origin = point_in_prototype(instance, query->ray->origin);
    vec3 direction = direction_in_prototype(instance, query->ray->direction);
    *local = query->traced.ray;
    local->org_x = origin.x, local->org_y = origin.y, local->org_z = origin.z;
    local->dir_x = direction.x, local->dir_y = direction.y, local->dir_z = direction.z;
    return query->prototypes[instance->prototype].trees[0];
}

void query_closest_in_instance(const struct RTCIntersectFunctionNArguments *arguments)
{
    struct embree_query *query = (struct embree_query *)arguments->context;
    struct RTCRayHit local;
    local.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    embree_intersect(enter_instance(query, arguments->primID, &local.ray), &query->context, &local);
}

void query_any_in_instance(const struct RTCOccludedFunctionNArguments *arguments)
{
    struct embree_query *query = (struct embree_query *)arguments->context;
    struct RTCRay local;
    embree_occluded(enter_instance(query, arguments->primID, &local), &query->context, &local);
}
