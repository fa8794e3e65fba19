#include "coordinator/import/model/primitive.h"

#include <assert.h>
#include <string.h>

/* Like `fail`, with the names of the scene and the mesh before the message. */
#define mesh_fail(error, document, primitive, format, ...)                                                    \
    fail(error, "%s: mesh %u ('%s') " format "; export the scene again", (document)->path, (primitive)->mesh, \
         gltf_text(gltf_item(document, "meshes", (primitive)->mesh), "name", ""), __VA_ARGS__)

bool node_is_posed(const struct node *node)
{
    return json_object_get(node->json, "skin") || json_object_get(node->json, "weights");
}

const json_t *primitive_json(const struct document *document, const struct primitive *primitive)
{
    return json_array_get(json_object_get(gltf_item(document, "meshes", primitive->mesh), "primitives"),
                          primitive->index);
}

static bool read_from(const struct document *document, const struct primitive *primitive, const json_t *attributes,
                      const char *name, uint32_t min_width, uint32_t max_width, struct elements *elements,
                      struct error *error)
{
    assert(min_width <= max_width);
    const json_t *index = json_object_get(attributes, name);
    *elements = (struct elements){0};
    if (!index)
        return true;
    size_t count = gltf_size(gltf_item(document, "accessors", json_integer_value(index)), "count");
    if (count != primitive->vertex_count)
        return mesh_fail(error, document, primitive, "has %u vertices, and %zu values of %s", primitive->vertex_count,
                         count, name);
    return accessor_read_as(document, index, name, min_width, max_width, elements, error);
}

bool attribute_read(const struct document *document, const struct primitive *primitive, const char *name,
                    uint32_t min_width, uint32_t max_width, struct elements *elements, struct error *error)
{
    const json_t *attributes = json_object_get(primitive_json(document, primitive), "attributes");
    return read_from(document, primitive, attributes, name, min_width, max_width, elements, error);
}

bool target_read(const struct document *document, const struct primitive *primitive, const json_t *target,
                 const char *name, struct elements *elements, struct error *error)
{
    return read_from(document, primitive, target, name, 3, 3, elements, error);
}

/* Reads an attribute as `width` floats for each vertex. Gives NULL if the primitive lacks it. */
static bool read_floats(const struct document *document, const struct primitive *primitive, const char *name,
                        uint32_t width, void **floats, struct error *error)
{
    struct elements elements;
    if (!attribute_read(document, primitive, name, width, width, &elements, error))
        return false;
    *floats = elements.bytes.data;
    if (!elements.bytes.data || elements.component_type == COMPONENT_FLOAT)
        return true;
    float *values = *floats = allocate(elements.count, width * sizeof *values);
    for (size_t i = 0; i < elements.count * width; i++)
        values[i] = (float)elements_value(&elements, i / width, i % width);
    free(elements.bytes.data);
    return true;
}

static bool is_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static bool read_vertices(const struct hierarchy *hierarchy, const struct node *node, struct primitive *primitive,
                          struct error *error)
{
    const struct document *document = hierarchy->document;
    void *positions = NULL, *normals = NULL, *uvs = NULL;
    bool read = read_floats(document, primitive, "POSITION", 3, &positions, error)
                && read_floats(document, primitive, "NORMAL", 3, &normals, error)
                && read_floats(document, primitive, "TEXCOORD_1", 2, &uvs, error);
    if (uvs && !is_finite(uvs, 2 * (size_t)primitive->vertex_count)) {
        free(uvs);
        uvs = NULL;
    }
    primitive->positions = positions;
    primitive->normals = normals;
    primitive->lightmap_uvs = uvs;
    if (!read || !primitive_pose(hierarchy, node, primitive, error))
        return false;
    for (uint32_t i = 0; i < primitive->vertex_count; i++)
        if (!is_finite((const float *)positions + 3 * (size_t)i, 3))
            return mesh_fail(error, document, primitive, "has a position that is not finite, at vertex %u of node '%s'",
                             i, node->name);
    return true;
}

/* Returns the position of a triangle's corner in the index list of a strip, fan or plain list. */
static size_t index_of_corner(uint32_t mode, size_t triangle, size_t corner)
{
    if (mode == MODE_STRIP)
        return triangle + (triangle % 2 && corner ? 3 - corner : corner);
    if (mode == MODE_FAN)
        return corner == 2 ? 0 : triangle + corner + 1;
    return 3 * triangle + corner;
}

static bool read_corners(const struct document *document, struct primitive *primitive, struct error *error)
{
    const json_t *json = primitive_json(document, primitive), *index = json_object_get(json, "indices");
    uint32_t mode = (uint32_t)gltf_number(json, "mode", MODE_TRIANGLES);
    struct elements indices = {0};
    if (index && !accessor_read_as(document, index, "indices", 1, 1, &indices, error))
        return false;
    indices.normalized = false;
    primitive->corners = allocate(primitive->triangle_count, 3 * sizeof(uint32_t));
    bool sound = true;
    for (size_t i = 0; sound && i < 3 * (size_t)primitive->triangle_count; i++) {
        size_t place = index_of_corner(mode, i / 3, i % 3);
        double vertex = index ? elements_value(&indices, place, 0) : (double)place;
        if (vertex >= 0 && vertex < primitive->vertex_count)
            primitive->corners[i] = (uint32_t)vertex;
        else
            sound = mesh_fail(error, document, primitive, "uses vertex %.0f of %u", vertex, primitive->vertex_count);
    }
    free(indices.bytes.data);
    return sound;
}

bool primitives_share_vertices(const json_t *a, const json_t *b)
{
    return json_equal(json_object_get(a, "attributes"), json_object_get(b, "attributes"))
           && !json_object_get(a, "targets") && !json_object_get(b, "targets");
}

static bool share_vertices(const struct document *document, struct primitive *primitive, const struct primitive *before)
{
    if (!primitives_share_vertices(primitive_json(document, primitive), primitive_json(document, before)))
        return false;
    primitive->positions = before->positions;
    primitive->normals = before->normals;
    primitive->lightmap_uvs = before->lightmap_uvs;
    return primitive->shares_vertices = true;
}

bool primitives_read(const struct hierarchy *hierarchy, const struct node *node, struct model *model,
                     struct error *error)
{
    const struct document *document = hierarchy->document;
    size_t first = model->primitive_count, mesh = gltf_size(node->json, "mesh"), index;
    const json_t *json;
    json_array_foreach (json_object_get(gltf_item(document, "meshes", mesh), "primitives"), index, json) {
        if (!primitive_triangle_count(document, json))
            continue;
        enum half half = half_of_primitive(json);
        APPEND(model->primitives, model->primitive_count,
               (struct primitive){
                   .mesh = mesh,
                   .index = index,
                   .vertex_count = primitive_vertex_count(document, json),
                   .triangle_count = primitive_triangle_count(document, json),
                   .half = half,
                   .double_sided = !half
                                   && json_is_true(json_object_get(gltf_follow(document, "materials", json, "material"),
                                                                   "doubleSided"))});
        struct primitive *primitive = &model->primitives[model->primitive_count - 1];
        bool shared = model->primitive_count > first + 1 && share_vertices(document, primitive, primitive - 1);
        if ((!shared && !read_vertices(hierarchy, node, primitive, error)) || !read_corners(document, primitive, error))
            return false;
    }
    return true;
}

void primitive_free(struct primitive *primitive)
{
    if (!primitive->shares_vertices) {
        free(primitive->positions);
        free(primitive->normals);
        free(primitive->lightmap_uvs);
    }
    free(primitive->corners);
    *primitive = (struct primitive){0};
}

enum half half_of_primitive(const json_t *primitive)
{
    const json_t *key = json_object_get(primitive, KEY_HALF);
    json_int_t half = json_integer_value(key ? key : json_object_get(json_object_get(primitive, "extras"), KEY_HALF));
    return half == HALF_FRONT || half == HALF_BACK ? (enum half)half : HALF_NONE;
}

static double triangle_area(const double a[3], const double b[3], const double c[3])
{
    double squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        double side = (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]);
        squared += side * side;
    }
    return sqrt(squared) / 2;
}

struct triangle_bounds primitive_extent(const struct primitive *primitive, const double matrix[3][4])
{
    struct triangle_bounds extent = triangle_bounds_empty();
    for (size_t triangle = 0; triangle < primitive->triangle_count; triangle++) {
        double corners[3][3];
        for (int j = 0; j < 3; j++) {
            matrix_apply(matrix, primitive->positions[primitive->corners[3 * triangle + j]], corners[j]);
            triangle_bounds_add_point(&extent, corners[j]);
        }
        extent.area += triangle_area(corners[0], corners[1], corners[2]);
    }
    return extent;
}

struct triangle_bounds bounds_transformed(const struct triangle_bounds *own, const double matrix[3][4])
{
    struct triangle_bounds extent = triangle_bounds_empty();
    for (int corner = 0; corner < 8; corner++) {
        double at[3];
        matrix_apply(matrix,
                     (vec3){(corner & 1 ? own->high : own->low)[0], (corner & 2 ? own->high : own->low)[1],
                            (corner & 4 ? own->high : own->low)[2]},
                     at);
        triangle_bounds_add_point(&extent, at);
    }
    struct matrix whole;
    memcpy(whole.rows, matrix, sizeof whole.rows);
    extent.area = own->area * pow(fabs(matrix_determinant(&whole)), 2.0 / 3);
    return extent;
}
