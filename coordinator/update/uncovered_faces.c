#include "coordinator/update/uncovered_faces.h"

#include "common/geometry/hidden_faces.h"
#include "common/geometry/hidden_points.h"
#include "common/geometry/hidden_space.h"
#include "common/geometry/uv_lookup.h"
#include "common/parallel.h"

static const float reduced_share = 0.1f; /* of the texels that a chart in the open has */
static const float whole_share = 0.999f; /* of a triangle; the rest is rounding */
static const float least_texels = 4;     /* in the open; a smaller chart is no worse for having been hidden */

/* In diagonals of the widest opening that an edit can leave. The space round a face that is farther away is so large
 * beside that opening, that the face's random walks would not find the way out. */
static const float uncovering_reach = 12;

/* One chart's UV triangles of one instance, which have far fewer texels than their area calls for. */
struct reduced_run {
    const struct uv_triangle *first, *end;
    float texel;
    uint32_t shift; /* from a triangle's number in the earlier scene to that in the later one, modulo 2^32 */
};

/* What those runs cover in the earlier scene: groups of whole triangles, and pieces of others. */
struct reduced_charts {
    struct face_groups groups;
    uint32_t *later_triangles; /* the same ones in the later scene */
    struct face_piece *pieces, *later_pieces;
    size_t piece_count;
};

static float share_of_its_triangle(const struct uv_triangle *uv_triangle)
{
    return fabsf(doubled_area(uv_triangle->barycentrics));
}

static float texels_in_the_open(const struct scene *scene, const struct uv_triangle *uv_triangle, float texel)
{
    float area = length3(face_vector(corners_of(scene, uv_triangle->triangle))) / 2;
    return area * share_of_its_triangle(uv_triangle) / square(texel);
}

/* Fills in the run that begins at `run->first`, and returns whether it is reduced and its object is kept. */
static bool measure_run(const struct bake_state *earlier, const struct model *later, const uint32_t *successors,
                        struct reduced_run *run)
{
    const struct scene *scene = earlier->imported.scene;
    const struct layout *layout = &earlier->unwrapped->layout;
    uint32_t surface = scene->triangles[run->first->triangle].surface;
    const struct instance *instance = model_instance_of_surface(earlier->imported.model, surface);
    uint32_t successor = successors[instance - earlier->imported.model->instances];
    float open = 0, given = 0;
    run->texel = (float)(1 / (earlier->unwrapped->atlas.texels_per_unit * instance->texel_scale));
    for (run->end = run->first;
         run->end < layout->uv_triangles + layout->uv_triangle_count && run->end->chart == run->first->chart
         && scene->triangles[run->end->triangle].surface == surface;
         run->end++) {
        open += texels_in_the_open(scene, run->end, run->texel);
        given += fabsf(doubled_area(run->end->page_coords)) / 2;
    }
    if (successor == NONE)
        return false;
    run->shift = later->instances[successor].first_triangle - instance->first_triangle;
    return open >= least_texels && given < reduced_share * open;
}

/* `shares` has the part of each scene triangle that is reduced. */
static void add_run(const struct reduced_run *run, const float *shares, struct reduced_charts *charts)
{
    struct face_groups *groups = &charts->groups;
    uint32_t first = groups->triangle_count;
    for (const struct uv_triangle *at = run->first; at < run->end; at++) {
        size_t count = groups->triangle_count, piece_count = charts->piece_count;
        if (shares[at->triangle] > whole_share) {
            APPEND(groups->triangles, groups->triangle_count, at->triangle);
            APPEND(charts->later_triangles, count, at->triangle + run->shift);
            continue;
        }
        struct face_piece piece = {
            at->triangle, {at->barycentrics[0], at->barycentrics[1], at->barycentrics[2]}, run->texel};
        APPEND(charts->pieces, charts->piece_count, piece);
        piece.triangle += run->shift;
        APPEND(charts->later_pieces, piece_count, piece);
    }
    if (groups->triangle_count > first)
        APPEND(groups->items, groups->count, (struct face_group){first, groups->triangle_count - first, run->texel});
}

static struct reduced_charts find_reduced_charts(const struct bake_state *earlier, const struct model *later,
                                                 const uint32_t *successors)
{
    const struct layout *layout = &earlier->unwrapped->layout;
    float *shares = allocate(earlier->imported.scene->triangle_count, sizeof *shares);
    struct reduced_run *runs = NULL, run = {.first = layout->uv_triangles};
    size_t count = 0;
    for (; run.first < layout->uv_triangles + layout->uv_triangle_count; run.first = run.end) {
        if (!measure_run(earlier, later, successors, &run))
            continue;
        APPEND(runs, count, run);
        for (const struct uv_triangle *at = run.first; at < run.end; at++)
            shares[at->triangle] += share_of_its_triangle(at);
    }
    struct reduced_charts charts = {0};
    for (size_t i = 0; i < count; i++)
        add_run(&runs[i], shares, &charts);
    free(runs);
    free(shares);
    return charts;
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

static void drop_node_of(const struct bake_state *earlier, uint32_t triangle, uint32_t *successors)
{
    const struct model *model = earlier->imported.model;
    const struct instance *instance =
        model_instance_of_surface(model, earlier->imported.scene->triangles[triangle].surface);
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
    bool *before = hidden_faces_find(occluders[0], &charts->groups, NULL),
         *after = find_hidden_later(occluders[1], charts);
    for (uint32_t i = 0; i < charts->groups.count; i++)
        if (before[i] && !after[i])
            drop_node_of(earlier, charts->groups.triangles[charts->groups.items[i].first], successors);
    free(before);
    free(after);
}

/* A piece whose shape has not changed gets the same points in both states. */
static void drop_uncovered_pieces(const struct bake_state *earlier, const struct occluders *const occluders[2],
                                  const struct reduced_charts *charts, uint32_t *successors)
{
    struct face_points *before = hidden_points_find(occluders[0], charts->pieces, charts->piece_count),
                       *after = hidden_points_find(occluders[1], charts->later_pieces, charts->piece_count);
    for (size_t i = 0; i < charts->piece_count; i++)
        for (size_t k = 0; k < before[i].count; k++)
            if (before[i].items[k].is_hidden && !(k < after[i].count && after[i].items[k].is_hidden))
                drop_node_of(earlier, charts->pieces[i].triangle, successors);
    hidden_points_free(before, charts->piece_count);
    hidden_points_free(after, charts->piece_count);
}

/* Many small surfaces may leave one opening together, as the bricks of a wall do, so their areas are added up. */
static float widest_opening(const struct surface_differences *differences)
{
    float area = 0;
    for (size_t i = 0; i < differences->box_count; i++)
        area += square(length3(minus(differences->boxes[i].high, differences->boxes[i].low)));
    return sqrtf(area);
}

struct change_reach {
    const struct box *boxes;
    float distance;
};

static struct box reach_of_box(const void *context, uint32_t index)
{
    const struct change_reach *reach = context;
    return box_widened(reach->boxes[index], reach->distance);
}

static bool is_within_reach(const struct box_bvh *reach, const struct scene *scene, uint32_t triangle)
{
    struct corners at = corners_of(scene, triangle);
    return box_bvh_overlaps(reach, box_around(at.a, at.b, at.c, 0));
}

static void keep_charts_near_changes(const struct scene *later, const struct surface_differences *differences,
                                     struct reduced_charts *charts)
{
    const struct change_reach changes = {differences->boxes, uncovering_reach * widest_opening(differences)};
    struct box_bvh reach = box_bvh_create(&changes, differences->box_count, reach_of_box);
    uint32_t groups = 0, triangles = 0, pieces = 0;
    for (uint32_t i = 0; i < charts->groups.count; i++) {
        struct face_group group = charts->groups.items[i], near = {triangles, 0, group.texel};
        for (uint32_t k = group.first; k < group.first + group.count; k++)
            if (is_within_reach(&reach, later, charts->later_triangles[k])) {
                charts->groups.triangles[triangles] = charts->groups.triangles[k];
                charts->later_triangles[triangles++] = charts->later_triangles[k];
            }
        if ((near.count = triangles - near.first))
            charts->groups.items[groups++] = near;
    }
    for (size_t i = 0; i < charts->piece_count; i++)
        if (is_within_reach(&reach, later, charts->later_pieces[i].triangle))
            charts->pieces[pieces] = charts->pieces[i], charts->later_pieces[pieces++] = charts->later_pieces[i];
    charts->groups.count = groups, charts->groups.triangle_count = triangles, charts->piece_count = pieces;
    box_bvh_free(&reach);
}

/* What is found from the earlier state while the later one's occluders are built. */
struct earlier_faces {
    const struct bake_state *state;
    const struct model *later;
    const uint32_t *successors;
    struct reduced_charts charts;
    struct occluders occluders; /* zero if no chart is reduced */
    bool has_failed;
    struct error error;
};

static void *find_earlier_faces(void *context)
{
    struct earlier_faces *faces = context;
    faces->charts = find_reduced_charts(faces->state, faces->later, faces->successors);
    if (faces->charts.groups.count || faces->charts.piece_count)
        faces->has_failed = !occluders_create(&faces->occluders, faces->state->imported.scene, &faces->error);
    return NULL;
}

/* A lamp or an emitter may uncover faces at any distance. */
static void test_faces(struct earlier_faces *faces, const struct occluders *later,
                       const struct surface_differences *differences, uint32_t *successors)
{
    const struct occluders *const both[] = {&faces->occluders, later};
    bool has_same_lights = space_test_lights_hash(both[0]) == space_test_lights_hash(both[1]);
    if (has_same_lights && occluders_hash(both[0]->scene, 0) == occluders_hash(both[1]->scene, 0))
        return;
    if (has_same_lights && differences)
        keep_charts_near_changes(later->scene, differences, &faces->charts);
    keep_open_charts(later, &faces->charts);
    drop_those_hidden_before(faces->state, both, &faces->charts, successors);
    drop_uncovered_pieces(faces->state, both, &faces->charts, successors);
}

bool drop_uncovered_objects(const struct bake_state *earlier, const struct model *later,
                            const struct surface_differences *differences, const struct occluder_source *source,
                            uint32_t *successors, struct error *error)
{
    struct earlier_faces faces = {earlier, later, .successors = successors};
    struct async_task finding = async_start(find_earlier_faces, &faces);
    const struct occluders *occluders = source->get_occluders(source->context, error);
    async_wait(&finding);
    if (occluders && faces.has_failed)
        *error = faces.error;
    else if (occluders && faces.occluders.tracer)
        test_faces(&faces, occluders, differences, successors);
    occluders_free(&faces.occluders);
    free(faces.charts.groups.items);
    free(faces.charts.groups.triangles);
    free(faces.charts.later_triangles);
    free(faces.charts.pieces);
    free(faces.charts.later_pieces);
    return occluders && !faces.has_failed;
}
