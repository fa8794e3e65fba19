/* Finds which triangles of the generated charts are hidden. It tests runs of a chart's consecutive triangles: first a
 * few probes, and then the runs next to a probe that is hidden. */
#include "common/geometry/hidden_faces.h"
#include "common/memory.h"
#include "coordinator/atlas/welded_mesh.h"

/* Where less of the area than this is hidden, all of it keeps its texels, since the rest would gain little. */
static const double LEAST_HIDDEN_SHARE = 0.1;

enum { SAMPLED_RUNS = 1024 }; /* that estimate that share */

/* The least area that is judged by itself. Short runs take longer, which pays only if what they save raises the
 * density. */
static const double RUN_TEXELS = 24, THRIFTY_RUN_TEXELS = 1;

static const double PROBE_TEXELS = 8; /* of area, from one probe to the next */

struct run_facts {
    float area; /* in the scene's units, times the square of its texel_scale */
    bool starts_chart, is_probe;
};

/* The runs of all objects, by object and chart. */
struct scene_runs {
    struct face_groups groups;
    struct run_facts *facts; /* for each group */
};

static void add_runs(const struct welded_mesh *mesh, const struct instance *instance, double scale, double density,
                     double run_texels, struct scene_runs *all)
{
    const struct chart_set *charts = &mesh->generated;
    struct face_groups *groups = &all->groups;
    double texel_area = mesh->surface.texel * mesh->surface.texel, unprobed = 0, probe_area = PROBE_TEXELS * texel_area;
    for (uint32_t first = 0, end = 0; first < charts->triangle_count; first = end) {
        uint32_t chart = charts->triangles[first].chart, count = groups->count;
        double area = 0;
        for (; end < charts->triangle_count && charts->triangles[end].chart == chart && area < run_texels * texel_area;
             end++)
            area += mesh->surface.faces[charts->triangles[end].triangle].area;
        bool starts = first == charts->charts[chart].first_triangle, is_probe = starts || unprobed + area >= probe_area;
        unprobed = is_probe ? 0 : unprobed + area;
        APPEND(all->facts, count, (struct run_facts){area * scale * scale, starts, is_probe});
        APPEND(groups->items, groups->count,
               (struct face_group){groups->triangle_count + first, end - first, 1 / (density * instance->texel_scale)});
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
        uint32_t due = (uint32_t)min_double((passed += all->facts[i].area) / area * SAMPLED_RUNS + 0.5, SAMPLED_RUNS);
        if (due > taken)
            weights[sample.count] = due - taken, items[sample.count++] = all->groups.items[i], taken = due;
    }
    bool *hidden = hidden_faces_find(occluders, &sample, NULL);
    for (uint32_t i = 0; i < sample.count; i++)
        hidden_weight += hidden[i] ? weights[i] : 0;
    free(hidden);
    return (double)hidden_weight / SAMPLED_RUNS;
}

/* Tests the chosen runs, and marks the triangles of the hidden ones. */
static void test_runs(const struct face_groups *all, const bool *chosen, const struct occluders *occluders,
                      struct messages *helpers, bool *hidden)
{
    struct face_groups some = {.triangles = all->triangles, .triangle_count = all->triangle_count};
    for (uint32_t i = 0; i < all->count; i++)
        if (chosen[i])
            APPEND(some.items, some.count, all->items[i]);
    bool *found = hidden_faces_find(occluders, &some, helpers);
    for (uint32_t i = 0; i < some.count; i++)
        for (uint32_t k = 0; found[i] && k < some.items[i].count; k++)
            hidden[all->triangles[some.items[i].first + k]] = true;
    free(found);
    free(some.items);
}

static bool is_run_hidden(const struct scene_runs *all, uint32_t run, const bool *hidden)
{
    return hidden[all->groups.triangles[all->groups.items[run].first]];
}

/* The runs between two open probes count as open, since they are too small to be worth a chart of their own. */
static void choose_beside_hidden_probes(const struct scene_runs *all, const bool *hidden, bool *chosen)
{
    for (uint32_t probe = 0, next = 1; probe < all->groups.count; probe = next++) {
        while (next < all->groups.count && !all->facts[next].is_probe)
            next++;
        bool is_beside =
            is_run_hidden(all, probe, hidden)
            || (next < all->groups.count && !all->facts[next].starts_chart && is_run_hidden(all, next, hidden));
        for (uint32_t i = probe; i < next; i++)
            chosen[i] = i > probe && is_beside;
    }
}

static bool *test_probes_first(const struct scene_runs *all, const struct occluders *occluders,
                               struct messages *helpers)
{
    bool *hidden = allocate(occluders->scene->triangle_count, sizeof *hidden);
    bool *chosen = allocate(all->groups.count, sizeof *chosen);
    for (uint32_t i = 0; i < all->groups.count; i++)
        chosen[i] = all->facts[i].is_probe;
    test_runs(&all->groups, chosen, occluders, helpers, hidden);
    choose_beside_hidden_probes(all, hidden, chosen);
    test_runs(&all->groups, chosen, occluders, helpers, hidden);
    free(chosen);
    return hidden;
}

bool *meshes_find_hidden_triangles(const struct welded_meshes *meshes, const struct model *model,
                                   const struct occluders *occluders, struct messages *helpers, double density,
                                   bool is_thrifty)
{
    struct scene_runs all = {0};
    for (const struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++)
        for (const struct atlas_object *object = mesh->objects; object < mesh->objects + mesh->object_count; object++)
            add_runs(mesh, &model->instances[object->first_instance], object->scale, density,
                     is_thrifty ? THRIFTY_RUN_TEXELS : RUN_TEXELS, &all);
    bool pays = estimate_hidden_share(&all, meshes_area(meshes), occluders) >= LEAST_HIDDEN_SHARE;
    bool *hidden = pays ? test_probes_first(&all, occluders, helpers) : NULL;
    free(all.groups.items);
    free(all.groups.triangles);
    free(all.facts);
    return hidden;
}
