#include "coordinator/update/uncovered_faces.h"

#include "common/geometry/hidden_faces.h"
#include "common/geometry/hidden_space.h"
#include "common/geometry/uv_lookup.h"

static const float reduced_share = 0.1f; /* of the texels that a chart in the open has */
static const float least_texels = 4;     /* in the open; a smaller chart is no worse for having been hidden */

/* The earlier charts that have far fewer texels than their area calls for. */
struct reduced_charts {
    struct face_groups groups; /* of the earlier scene's triangles */
    uint32_t *later_triangles; /* the same ones in the later scene */
};

static float texels_in_the_open(const struct scene *scene, const struct uv_triangle *uv_triangle, float texel)
{
    float area = length3(face_vector(corners_of(scene, uv_triangle->triangle))) / 2;
    return area * fabsf(doubled_area(uv_triangle->barycentrics)) / square(texel);
}

/* Looks at the run of one chart's UV triangles, of one instance, that begins at `first`. Returns its end. */
static size_t add_if_reduced(const struct bake_state *earlier, const struct model *later, const uint32_t *successors,
                             size_t first, struct reduced_charts *charts)
{
    const struct scene *scene = earlier->imported.scene;
    const struct layout *layout = &earlier->unwrapped->layout;
    const struct uv_triangle *all = layout->uv_triangles;
    uint32_t surface = scene->triangles[all[first].triangle].surface;
    const struct instance *instance = model_instance_of_surface(earlier->imported.model, surface);
    uint32_t successor = successors[instance - earlier->imported.model->instances];
    float texel = (float)(1 / (earlier->unwrapped->atlas.texels_per_unit * instance->texel_scale)), open = 0, given = 0;
    size_t end = first;
    for (; end < layout->uv_triangle_count && all[end].chart == all[first].chart
           && scene->triangles[all[end].triangle].surface == surface;
         end++) {
        open += texels_in_the_open(scene, &all[end], texel);
        given += fabsf(doubled_area(all[end].page_coords)) / 2;
    }
    if (successor == NONE || !(open >= least_texels && given < reduced_share * open))
        return end;
    struct face_groups *groups = &charts->groups;
    APPEND(groups->items, groups->count, (struct face_group){groups->triangle_count, end - first, texel});
    for (size_t i = first, count = groups->triangle_count; i < end; i++) {
        APPEND(groups->triangles, groups->triangle_count, all[i].triangle);
        APPEND(charts->later_triangles, count,
               all[i].triangle - instance->first_triangle + later->instances[successor].first_triangle);
    }
    return end;
}

static bool *find_hidden_later(const struct occluders *occluders, const struct reduced_charts *charts)
{
    struct face_groups groups = charts->groups;
    groups.triangles = charts->later_triangles;
    return hidden_faces_find(occluders, &groups, NULL);
}

static void keep_open_charts(const struct occluders *occluders, struct reduced_charts *charts)
{
    bool *hidden = find_hidden_later(occluders, charts);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < charts->groups.count; i++)
        if (!hidden[i])
            charts->groups.items[kept++] = charts->groups.items[i];
    charts->groups.count = kept;
    free(hidden);
}

static void drop_node(const struct model *model, const struct instance *instance, uint32_t *successors)
{
    size_t first = instance - model->instances;
    while (first && model->instances[first - 1].node == instance->node)
        first--;
    for (; first < model->instance_count && model->instances[first].node == instance->node; first++)
        successors[first] = NONE;
}

/* Vast surfaces have reduced charts too, which were never hidden. The test's answers depend on which charts it is
 * given, so it gets the same ones in both states. */
static void drop_those_hidden_before(const struct bake_state *earlier, const struct occluders *const occluders[2],
                                     const struct reduced_charts *charts, uint32_t *successors)
{
    const struct model *model = earlier->imported.model;
    bool *before = hidden_faces_find(occluders[0], &charts->groups, NULL),
         *after = find_hidden_later(occluders[1], charts);
    for (uint32_t i = 0; i < charts->groups.count; i++) {
        uint32_t triangle = charts->groups.triangles[charts->groups.items[i].first];
        if (before[i] && !after[i])
            drop_node(model, model_instance_of_surface(model, earlier->imported.scene->triangles[triangle].surface),
                      successors);
    }
    free(before);
    free(after);
}

static uint64_t hash_of_what_hides(const struct occluders *occluders)
{
    return occluders_hash(occluders->scene, space_test_lights_hash(occluders));
}

bool drop_uncovered_objects(const struct bake_state *earlier, const struct model *later,
                            const struct occluders *occluders, uint32_t *successors, struct error *error)
{
    struct reduced_charts charts = {0};
    for (size_t first = 0; first < earlier->unwrapped->layout.uv_triangle_count;)
        first = add_if_reduced(earlier, later, successors, first, &charts);
    struct occluders old = {0};
    bool done = !charts.groups.count || occluders_create(&old, earlier->imported.scene, error);
    if (done && charts.groups.count && hash_of_what_hides(&old) != hash_of_what_hides(occluders)) {
        keep_open_charts(occluders, &charts);
        drop_those_hidden_before(earlier, (const struct occluders *[]){&old, occluders}, &charts, successors);
    }
    occluders_free(&old);
    free(charts.groups.items);
    free(charts.groups.triangles);
    free(charts.later_triangles);
    return done;
}
