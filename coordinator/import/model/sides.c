#include "coordinator/import/model/sides.h"

#include <meshoptimizer.h>
#include <string.h>

#include "coordinator/import/model/attribute.h"
#include "coordinator/import/model/primitive.h"

struct sided_vertex {
    uint32_t source; /* in the document's primitive */
    int32_t sign;    /* -1 in a reversed triangle, and else 1 */
};

/* A new primitive, made of some of the triangles of one in the document. */
struct subset {
    const struct document *input;
    struct document *output;
    const struct primitive *primitive;
    struct sided_vertex *vertices;
    size_t vertex_count;
};

/* An engine negates the normal, tangent and bitangent of a face that it draws from behind. This does the same, which
 * for a tangent means negating all four components. The values become floats, since an unsigned type cannot be
 * negated. */
static struct elements copy_directions(const struct subset *subset, const struct elements *from)
{
    size_t count = subset->vertex_count * from->width;
    float *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        struct sided_vertex vertex = subset->vertices[i / from->width];
        values[i] = (float)(vertex.sign * elements_value(from, vertex.source, i % from->width));
    }
    struct bytes bytes = {(unsigned char *)values, count * sizeof *values};
    return (struct elements){bytes, subset->vertex_count, from->width, COMPONENT_FLOAT, false};
}

/* Replaces each accessor of a primitive's attributes, or of a morph target. */
static bool copy_attributes(const struct subset *subset, json_t *attributes, struct error *error)
{
    const char *name;
    json_t *index;
    json_object_foreach (attributes, name, index) {
        struct elements from;
        if (!attribute_read_whole(subset->input, subset->primitive, name, json_integer_value(index), &from, error))
            return false;
        bool direction = strcmp(name, "NORMAL") == 0 || strcmp(name, "TANGENT") == 0;
        struct elements to = direction ? copy_directions(subset, &from)
                                       : elements_gather(&from, &subset->vertices->source, sizeof(struct sided_vertex),
                                                         subset->vertex_count);
        json_integer_set(index,
                         attribute_append_like(subset->input, json_integer_value(index), name, &to, subset->output));
        free(to.bytes.data);
        free(from.bytes.data);
    }
    return true;
}

static bool is_in_half(enum lit_sides lit, enum half half)
{
    if (half == HALF_BACK)
        return lit == LIT_BOTH;
    return (lit >= LIT_BOTH) == (half == HALF_FRONT);
}

/* Returns the vertex at each corner of the triangles that belong to a half, for the caller to free. */
static struct sided_vertex *select_corners(const struct primitive *primitive, const uint8_t *lit, enum half half,
                                           size_t *count)
{
    struct sided_vertex *corners = allocate(primitive->triangle_count, 3 * sizeof *corners);
    *count = 0;
    for (size_t i = 0; i < primitive->triangle_count; i++) {
        if (!is_in_half(lit[i], half))
            continue;
        bool reversed = lit[i] == LIT_BACK || half == HALF_BACK;
        for (size_t k = 0; k < 3; k++)
            corners[(*count)++] =
                (struct sided_vertex){primitive->corners[3 * i + (reversed ? (3 - k) % 3 : k)], reversed ? -1 : 1};
    }
    return corners;
}

/* Appends the new primitive to `list`, unless it would have no triangles. */
static bool add_subset(struct subset subset, const uint8_t *lit, enum half half, json_t *list, struct error *error)
{
    size_t count;
    struct sided_vertex *corners = select_corners(subset.primitive, lit, half, &count);
    uint32_t *indices = allocate(count, sizeof *indices);
    bool copied = true;
    if (count) {
        subset.vertex_count = meshopt_generateVertexRemap(indices, NULL, count, corners, count, sizeof *corners);
        subset.vertices = allocate(subset.vertex_count, sizeof *corners);
        meshopt_remapVertexBuffer(subset.vertices, corners, count, sizeof *corners, indices);
        json_t *json = json_deep_copy(primitive_json(subset.input, subset.primitive));
        json_t *targets = json_object_get(json, "targets");
        copied = copy_attributes(&subset, json_object_get(json, "attributes"), error);
        for (size_t i = 0; copied && i < json_array_size(targets); i++)
            copied = copy_attributes(&subset, json_array_get(targets, i), error);
        json_object_set_new(json, "indices", json_integer(accessor_append_corners(subset.output, indices, count)));
        json_object_del(json, "mode");
        if (half != HALF_NONE)
            gltf_set_size(json, KEY_HALF, half);
        json_array_append_new(list, json);
    }
    free(subset.vertices);
    free(indices);
    free(corners);
    return copied;
}

/* The first new primitive takes the old one's place, so the mesh's others keep their numbers. `backs` collects the
 * back halves, which go at the very end of the mesh, so that the atlas unwraps them together. */
static bool split_primitive(struct subset subset, const uint8_t *lit, json_t *backs, struct error *error)
{
    json_t *fronts = json_array();
    bool split = add_subset(subset, lit, HALF_NONE, fronts, error) && add_subset(subset, lit, HALF_FRONT, fronts, error)
                 && add_subset(subset, lit, HALF_BACK, backs, error);
    json_t *list = json_object_get(gltf_item(subset.output, "meshes", subset.primitive->mesh), "primitives");
    if (split) {
        json_array_set(list, subset.primitive->index, json_array_get(fronts, 0));
        json_array_remove(fronts, 0);
        json_array_extend(list, fronts);
    }
    json_decref(fronts);
    return split;
}

static bool is_of_primitive(const struct side_run *run, const struct primitive *primitive)
{
    return run->mesh == primitive->mesh && run->primitive == primitive->index;
}

/* Returns each triangle's enum lit_sides, for the caller to free, and moves `*run` past the runs that it used. */
static uint8_t *expand_runs(const struct primitive *primitive, const struct side_run **run, const struct side_run *end)
{
    uint8_t *lit = allocate(primitive->triangle_count, sizeof *lit);
    for (; *run < end && is_of_primitive(*run, primitive) && (*run)->lit <= LIT_FRONT_CULLED
           && (uint64_t)(*run)->first_triangle + (*run)->triangle_count <= primitive->triangle_count;
         ++*run)
        memset(lit + (*run)->first_triangle, (int)(*run)->lit, (*run)->triangle_count);
    return lit;
}

/* The runs are in the order of the model's primitives. */
bool sides_apply(const struct document *document, const struct model *model, const struct sides *sides,
                 struct document *result, struct error *error)
{
    *result = document_copy(document);
    const struct side_run *run = sides->runs, *end = run + sides->run_count;
    json_t *backs = json_array();
    bool applied = true;
    for (size_t i = 0; applied && i < model->primitive_count; i++) {
        const struct primitive *primitive = &model->primitives[i];
        if (run < end && is_of_primitive(run, primitive)) {
            uint8_t *lit = expand_runs(primitive, &run, end);
            applied = split_primitive((struct subset){document, result, .primitive = primitive}, lit, backs, error);
            free(lit);
        }
        bool ends_mesh = i + 1 == model->primitive_count || primitive[1].mesh != primitive->mesh;
        if (ends_mesh) {
            json_array_extend(json_object_get(gltf_item(result, "meshes", primitive->mesh), "primitives"), backs);
            json_array_clear(backs);
        }
    }
    json_decref(backs);
    return applied && (run == end || fail(error, "the archive is damaged: /atlas/sides does not fit the scene"));
}
