#include "common/tracer/query.h"

bool query_is_stopped(struct query *query, uint32_t listed, vec2 weights)
{
    const struct scene *scene = query->scene;
    const struct ray *ray = query->ray;
    uint32_t index = listed & ~BUNDLE_PASSABLE;
    struct triangle triangle = scene->triangles[index];
    if (query->question == ASK_TINT) {
        if (index != query->excepted)
            query->tint = tint_by(query->tint, scene, index, weights, ray->passed_group, query->shadow);
        return false;
    }
    if (query->question == ASK_BACK && dot3(face_vector(triangle_corners(scene, triangle)), ray->direction) <= 0)
        return false;
    if (!(listed & BUNDLE_PASSABLE))
        return true;
    enum passage passage = passage_through(scene, index, coat_at(scene, triangle, weights), ray->key, ray->passed_group,
                                           query->question != ASK_CLOSEST);
    query->tinted |= passage == PASSAGE_TINTED;
    return passage == PASSAGE_STOPPED;
}

bool query_wins_tie(const struct query *query, uint32_t listed, float distance)
{
    return wins_tie(query->scene, query->ray->direction, (struct candidate_hit){listed & ~BUNDLE_PASSABLE, distance},
                    (struct candidate_hit){query->triangle & ~BUNDLE_PASSABLE, query->distance});
}
