/* Finds which parts of the charts are hidden at each object. Objects that share a mesh share its UVs, so those that
 * hide other parts than the rest may get an alias of the mesh. */
#include <string.h>
#include <xxhash.h>

#include "common/geometry/hidden_faces.h"
#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/welded_mesh.h"

/* Where less of the area than this is hidden, all of it keeps its texels, since the rest would gain little. */
static const double LEAST_HIDDEN_SHARE = 0.1;

/* An alias is a mesh of its own in the export. It must save this share of its objects' texels, and so many texels for
 * each of its triangles. */
static const double LEAST_SAVED_SHARE = 0.1, LEAST_SAVED_PER_TRIANGLE = 1;

enum { SAMPLED_RUNS = 1024 }; /* that estimate that share */

static const double LEAST_PART_TEXELS = 24; /* A smaller hidden part is not worth the padding of one more chart. */

/* The least area that is judged by itself. Short runs take longer, which pays only if what they save raises the
 * density. */
static const double RUN_TEXELS = 24, THRIFTY_RUN_TEXELS = 1;

/* Consecutive triangles of a chart, which are judged together. */
struct triangle_run {
    uint32_t chart, first, count;
    float area; /* in the mesh's units */
};

/* One mesh's runs, and what was found of them. */
struct mesh_findings {
    struct triangle_run *runs; /* owned */
    size_t run_count;
    const bool *hidden; /* by object, and then by run */
};

struct hidden_chart_search {
    const struct model *model;
    struct welded_meshes *meshes;
    double density, run_texels;
    struct mesh_findings *findings; /* for each mesh but the aliases */
    size_t count;
};

static void unwrap_the_rest(const struct hidden_chart_search *search)
{
    struct welded_mesh **rest = allocate(search->count, sizeof(struct welded_mesh *));
    size_t count = 0;
    for (struct welded_mesh *mesh = search->meshes->items; mesh < search->meshes->items + search->count; mesh++)
        if (!mesh->generated.triangles
            && (!mesh->authored.chart_set.triangles || (mesh->authored.problem && mesh->uvs == UVS_AUTO)))
            rest[count++] = mesh;
    TIMED(TIMED_CHARTS, meshes_unwrap(rest, count, search->density));
    free(rest);
}

static struct mesh_findings divide_into_runs(const struct welded_mesh *mesh, double run_texels)
{
    const struct chart_set *charts = &mesh->generated;
    struct mesh_findings findings = {0};
    double least = run_texels * mesh->surface.texel * mesh->surface.texel;
    for (uint32_t i = 0; i < charts->triangle_count; i++) {
        struct triangle_run *last = findings.run_count ? &findings.runs[findings.run_count - 1] : NULL;
        if (!last || last->chart != charts->triangles[i].chart || last->area >= least)
            APPEND(findings.runs, findings.run_count, (struct triangle_run){charts->triangles[i].chart, i, 0, 0});
        last = &findings.runs[findings.run_count - 1];
        last->count++, last->area += mesh->surface.faces[charts->triangles[i].triangle].area;
    }
    return findings;
}

/* The runs of all objects, by mesh and object. */
struct scene_runs {
    struct face_groups groups;
    float *areas; /* of each, times the square of its texel_scale */
};

static void add_runs(const struct hidden_chart_search *search, size_t index, struct atlas_object object,
                     struct scene_runs *all)
{
    const struct instance *instance = &search->model->instances[object.first_instance];
    const struct chart_set *charts = &search->meshes->items[index].generated;
    const struct mesh_findings *findings = &search->findings[index];
    struct face_groups *groups = &all->groups;
    float texel = 1 / (search->density * instance->texel_scale);
    for (size_t i = 0, count = groups->count; i < findings->run_count; i++) {
        APPEND(groups->items, groups->count,
               (struct face_group){groups->triangle_count + findings->runs[i].first, findings->runs[i].count, texel});
        APPEND(all->areas, count, findings->runs[i].area * object.scale * object.scale);
    }
    for (size_t i = 0; i < charts->triangle_count; i++)
        APPEND(groups->triangles, groups->triangle_count, instance->first_triangle + charts->triangles[i].triangle);
}

/* Tests runs that are evenly spaced by area, so that a scene with little to hide takes little time. */
static double estimate_hidden_share(const struct scene_runs *all, double area, const struct occluders *occluders)
{
    struct face_group items[SAMPLED_RUNS];
    struct face_groups sample = {items, all->groups.triangles, 0, all->groups.triangle_count};
    uint32_t weights[SAMPLED_RUNS], taken = 0, hidden_weight = 0;
    double passed = 0;
    for (uint32_t i = 0; i < all->groups.count; i++) {
        uint32_t due = (uint32_t)min_double((passed += all->areas[i]) / area * SAMPLED_RUNS + 0.5, SAMPLED_RUNS);
        if (due > taken)
            weights[sample.count] = due - taken, items[sample.count++] = all->groups.items[i], taken = due;
    }
    bool *hidden = hidden_faces_find(occluders, &sample, NULL);
    for (uint32_t i = 0; i < sample.count; i++)
        hidden_weight += hidden[i] ? weights[i] : 0;
    free(hidden);
    return (double)hidden_weight / SAMPLED_RUNS;
}

/* Fills the findings, which point into the result. The caller frees that. Returns NULL if too little is hidden. */
static bool *test_runs(const struct hidden_chart_search *search, const struct occluders *occluders,
                       struct messages *helpers)
{
    const struct welded_mesh *meshes = search->meshes->items;
    struct scene_runs all = {0};
    for (size_t i = 0; i < search->count; i++) {
        search->findings[i] = divide_into_runs(&meshes[i], search->run_texels);
        for (size_t object = 0; object < meshes[i].object_count; object++)
            add_runs(search, i, meshes[i].objects[object], &all);
    }
    bool pays = estimate_hidden_share(&all, meshes_area(search->meshes), occluders) >= LEAST_HIDDEN_SHARE;
    bool *hidden = pays ? hidden_faces_find(occluders, &all.groups, helpers) : NULL;
    for (size_t i = 0, first = 0; pays && i < search->count; i++) {
        search->findings[i].hidden = hidden + first;
        first += meshes[i].object_count * search->findings[i].run_count;
    }
    free(all.groups.items);
    free(all.groups.triangles);
    free(all.areas);
    return hidden;
}

static const bool *hidden_at(const struct mesh_findings *findings, size_t object)
{
    return findings->hidden + object * findings->run_count;
}

static double area_of(const struct mesh_findings *findings, const bool *chosen)
{
    double area = 0;
    for (size_t i = 0; i < findings->run_count; i++)
        area += chosen[i] ? findings->runs[i].area : 0;
    return area;
}

/* Returns the runs that are hidden at all the objects that have not left for an alias. The caller frees them. */
static bool *hidden_at_all(const struct mesh_findings *findings, size_t object_count, const bool *left)
{
    bool *common = memset(allocate(findings->run_count, sizeof *common), true, findings->run_count);
    for (size_t object = 0; object < object_count; object++)
        for (size_t i = 0; i < findings->run_count && !left[object]; i++)
            common[i] &= hidden_at(findings, object)[i];
    return common;
}

static void mark_hidden(struct welded_mesh *mesh, const struct mesh_findings *findings, const bool *hidden)
{
    double least = LEAST_PART_TEXELS * mesh->surface.texel * mesh->surface.texel;
    mesh->hidden_charts = allocate(mesh->generated.chart_count, sizeof *mesh->hidden_charts);
    mesh->hidden_triangles = allocate(mesh->generated.triangle_count, sizeof *mesh->hidden_triangles);
    for (size_t first = 0, end = 0; first < findings->run_count; first = end) {
        double area = 0;
        bool whole = true;
        for (; end < findings->run_count && findings->runs[end].chart == findings->runs[first].chart; end++) {
            memset(mesh->hidden_triangles + findings->runs[end].first, hidden[end], findings->runs[end].count);
            area += hidden[end] ? findings->runs[end].area : 0;
            whole &= hidden[end];
        }
        mesh->hidden_charts[findings->runs[first].chart] = whole           ? HIDDEN_WHOLLY
                                                           : area >= least ? HIDDEN_IN_PART
                                                                           : HIDDEN_NOWHERE;
    }
}

/* Returns sort keys that are equal in their high halves for objects that hide the same runs. The caller frees them. */
static uint64_t *order_by_signature(const struct mesh_findings *findings, size_t object_count)
{
    uint64_t *order = allocate(object_count, sizeof *order);
    for (size_t i = 0; i < object_count; i++)
        order[i] = XXH3_64bits(hidden_at(findings, i), findings->run_count) << 32 | i;
    qsort(order, object_count, sizeof *order, compare_keys);
    return order;
}

static bool deserves_alias(const struct hidden_chart_search *search, const struct welded_mesh *mesh, double saved_area,
                           const struct atlas_object *objects, size_t count)
{
    double texels = 0; /* for a unit of the mesh's area */
    for (size_t i = 0; i < count; i++)
        texels += objects[i].scale * objects[i].scale * search->density * search->density;
    return saved_area >= LEAST_SAVED_SHARE * mesh->area
           && saved_area * texels >= LEAST_SAVED_PER_TRIANGLE * mesh->surface.face_count;
}

/* Marks in `left` the objects that it gives to aliases. */
static void add_aliases(const struct hidden_chart_search *search, size_t index, bool *left)
{
    const struct welded_mesh whole = search->meshes->items[index];
    const struct mesh_findings *findings = &search->findings[index];
    uint64_t *order = order_by_signature(findings, whole.object_count);
    struct atlas_object *objects = allocate(whole.object_count, sizeof *objects);
    bool *common = hidden_at_all(findings, whole.object_count, left);
    double common_area = area_of(findings, common);
    for (size_t first = 0, end = 0; first < whole.object_count; first = end) {
        const bool *hidden = hidden_at(findings, (uint32_t)order[first]);
        for (; end < whole.object_count
               && !memcmp(hidden_at(findings, (uint32_t)order[end]), hidden, findings->run_count);
             end++)
            objects[end - first] = whole.objects[(uint32_t)order[end]];
        if (!deserves_alias(search, &whole, area_of(findings, hidden) - common_area, objects, end - first))
            continue;
        meshes_add_alias(search->meshes, index, search->model, objects, end - first);
        mark_hidden(&search->meshes->items[search->meshes->count - 1], findings, hidden);
        for (size_t i = first; i < end; i++)
            left[(uint32_t)order[i]] = true;
    }
    free(common);
    free(objects);
    free(order);
}

/* A mesh that loses all its objects stays, since its aliases borrow from it. */
static void apply_findings(const struct hidden_chart_search *search, size_t index)
{
    size_t count = search->meshes->items[index].object_count;
    bool *left = allocate(count, sizeof *left);
    if (count > 1 && !search->meshes->items[index].authored.chart_set.triangles)
        add_aliases(search, index, left);
    struct welded_mesh *mesh = &search->meshes->items[index];
    bool *common = hidden_at_all(&search->findings[index], count, left);
    mark_hidden(mesh, &search->findings[index], common);
    mesh->object_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!left[i])
            mesh->objects[mesh->object_count++] = mesh->objects[i];
    free(common);
    free(left);
}

void meshes_find_hidden_charts(struct welded_meshes *meshes, const struct model *model,
                               const struct occluders *occluders, struct messages *helpers, double density,
                               bool is_thrifty)
{
    struct hidden_chart_search search = {model,
                                         meshes,
                                         density,
                                         is_thrifty ? THRIFTY_RUN_TEXELS : RUN_TEXELS,
                                         allocate(meshes->count, sizeof *search.findings),
                                         meshes->count};
    unwrap_the_rest(&search);
    stage_clock_start(TIMED_HIDDEN);
    bool *hidden = test_runs(&search, occluders, helpers);
    for (size_t i = 0; i < search.count; i++) {
        if (hidden && search.findings[i].run_count)
            apply_findings(&search, i);
        free(search.findings[i].runs);
    }
    stage_clock_stop(TIMED_HIDDEN);
    free(hidden);
    free(search.findings);
}
