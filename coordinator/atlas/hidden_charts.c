/* Decides which parts of the charts get the density of hidden faces. Objects that share a mesh share its UVs, so those
 * that hide other parts than the rest may get an alias of the mesh. */
#include <string.h>
#include <xxhash.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/welded_mesh.h"

/* An alias is a mesh of its own in the export. It must save this share of its objects' texels, and so many texels for
 * each of its triangles. */
static const double LEAST_SAVED_SHARE = 0.1, LEAST_SAVED_PER_TRIANGLE = 1;

static const double LEAST_PART_TEXELS = 24; /* A smaller hidden part is not worth the padding of one more chart. */

struct hidden_chart_marking {
    const struct model *model;
    struct welded_meshes *meshes;
    double density;
    const bool *hidden; /* for each triangle of the scene */
};

/* Returns whether each face of the object's mesh is hidden there. */
static const bool *hidden_at(const struct hidden_chart_marking *marking, struct atlas_object object)
{
    return marking->hidden + marking->model->instances[object.first_instance].first_triangle;
}

static double area_of(const struct welded_mesh *mesh, const bool *chosen)
{
    double area = 0;
    for (size_t i = 0; i < mesh->surface.face_count; i++)
        area += chosen[i] ? mesh->surface.faces[i].area : 0;
    return area;
}

/* Returns the faces that are hidden at all the objects that have not left for an alias. The caller frees them. */
static bool *hidden_at_all(const struct hidden_chart_marking *marking, const struct welded_mesh *mesh, const bool *left)
{
    uint32_t count = mesh->surface.face_count;
    bool *common = memset(allocate(count, sizeof *common), true, count);
    for (size_t object = 0; object < mesh->object_count; object++) {
        const bool *hidden = hidden_at(marking, mesh->objects[object]);
        for (size_t i = 0; i < count && !left[object]; i++)
            common[i] &= hidden[i];
    }
    return common;
}

enum hiding chart_hiding_of(const struct welded_mesh *mesh, const struct chart *chart, const bool *hidden_faces)
{
    const struct chart_triangle *triangles = mesh->generated.triangles + chart->first_triangle;
    double area = 0;
    bool whole = true;
    for (uint32_t i = 0; i < chart->triangle_count; i++) {
        area += hidden_faces[triangles[i].triangle] ? mesh->surface.faces[triangles[i].triangle].area : 0;
        whole &= hidden_faces[triangles[i].triangle];
    }
    bool is_large = area >= LEAST_PART_TEXELS * mesh->surface.texel * mesh->surface.texel;
    return whole ? HIDDEN_WHOLLY : is_large ? HIDDEN_IN_PART : HIDDEN_NOWHERE;
}

static void mark_hidden(struct welded_mesh *mesh, const bool *hidden_faces)
{
    const struct chart_set *charts = &mesh->generated;
    mesh->hidden_charts = allocate(charts->chart_count, sizeof *mesh->hidden_charts);
    mesh->hidden_triangles = allocate(charts->triangle_count, sizeof *mesh->hidden_triangles);
    for (size_t i = 0; i < charts->chart_count; i++)
        mesh->hidden_charts[i] = chart_hiding_of(mesh, &charts->charts[i], hidden_faces);
    for (size_t i = 0; i < charts->triangle_count; i++)
        mesh->hidden_triangles[i] = hidden_faces[charts->triangles[i].triangle];
}

/* Returns sort keys that are equal in their high halves for objects that hide the same faces. The caller frees them. */
static uint64_t *order_by_signature(const struct hidden_chart_marking *marking, const struct welded_mesh *mesh)
{
    uint64_t *order = allocate(mesh->object_count, sizeof *order);
    for (size_t i = 0; i < mesh->object_count; i++)
        order[i] = XXH3_64bits(hidden_at(marking, mesh->objects[i]), mesh->surface.face_count) << 32 | i;
    qsort(order, mesh->object_count, sizeof *order, compare_keys);
    return order;
}

static bool deserves_alias(const struct hidden_chart_marking *marking, const struct welded_mesh *mesh,
                           double saved_area, const struct atlas_object *objects, size_t count)
{
    double texels = 0; /* for a unit of the mesh's area */
    for (size_t i = 0; i < count; i++)
        texels += objects[i].scale * objects[i].scale * marking->density * marking->density;
    return saved_area >= LEAST_SAVED_SHARE * mesh->area
           && saved_area * texels >= LEAST_SAVED_PER_TRIANGLE * mesh->surface.face_count;
}

/* Marks in `left` the objects that it gives to aliases. */
static void add_aliases(const struct hidden_chart_marking *marking, size_t index, bool *left)
{
    const struct welded_mesh whole = marking->meshes->items[index];
    uint64_t *order = order_by_signature(marking, &whole);
    struct atlas_object *objects = allocate(whole.object_count, sizeof *objects);
    bool *common = hidden_at_all(marking, &whole, left);
    double common_area = area_of(&whole, common);
    for (size_t first = 0, end = 0; first < whole.object_count; first = end) {
        const bool *hidden = hidden_at(marking, whole.objects[(uint32_t)order[first]]);
        for (; end < whole.object_count
               && !memcmp(hidden_at(marking, whole.objects[(uint32_t)order[end]]), hidden, whole.surface.face_count);
             end++)
            objects[end - first] = whole.objects[(uint32_t)order[end]];
        if (!deserves_alias(marking, &whole, area_of(&whole, hidden) - common_area, objects, end - first))
            continue;
        meshes_add_alias(marking->meshes, index, marking->model, objects, end - first);
        mark_hidden(&marking->meshes->items[marking->meshes->count - 1], hidden);
        for (size_t i = first; i < end; i++)
            left[(uint32_t)order[i]] = true;
    }
    free(common);
    free(objects);
    free(order);
}

/* A mesh that loses all its objects stays, since its aliases borrow from it. */
static void mark_mesh(const struct hidden_chart_marking *marking, size_t index)
{
    size_t count = marking->meshes->items[index].object_count;
    bool *left = allocate(count, sizeof *left);
    if (count > 1 && !marking->meshes->items[index].authored.chart_set.triangles)
        add_aliases(marking, index, left);
    struct welded_mesh *mesh = &marking->meshes->items[index];
    bool *common = hidden_at_all(marking, mesh, left);
    mark_hidden(mesh, common);
    mesh->object_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!left[i])
            mesh->objects[mesh->object_count++] = mesh->objects[i];
    free(common);
    free(left);
}

void meshes_mark_hidden_charts(struct welded_meshes *meshes, const struct model *model, const bool *hidden,
                               double density)
{
    const struct hidden_chart_marking marking = {model, meshes, density, hidden};
    for (size_t i = 0, count = meshes->count; hidden && i < count; i++)
        if (meshes->items[i].generated.triangle_count)
            mark_mesh(&marking, i);
}
