#include "coordinator/export/remesh.h"

#include <meshoptimizer.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/model/attribute.h"

/* An exported vertex is a barycentric blend of three original ones. One that no cut made has the same source three
 * times. */
struct export_vertex {
    uint32_t sources[3]; /* the one with the largest weight first */
    vec2 barycentrics;
    vec2 uv;
};

struct remesh_context {
    const struct document *input;
    struct document *output;
    const struct primitive *primitive;
    struct export_vertex *vertices;
    size_t vertex_count;
    bool cut; /* some vertex is a blend */
    uint32_t moved_set;
};

static struct export_vertex vertex_at(const uint32_t corners[3], vec2 barycentrics, vec2 uv)
{
    float weights[3] = {1 - barycentrics.x - barycentrics.y, barycentrics.x, barycentrics.y};
    int first = weights[0] >= greater(weights[1], weights[2]) ? 0 : weights[1] >= weights[2] ? 1 : 2;
    int second = (first + 1) % 3, third = (first + 2) % 3;
    if (weights[first] == 1)
        return (struct export_vertex){{corners[first], corners[first], corners[first]}, {0, 0}, uv};
    return (struct export_vertex){
        {corners[first], corners[second], corners[third]}, {weights[second], weights[third]}, uv};
}

/* Returns the vertex of each corner, owned by the caller. */
static uint32_t *share_vertices(struct remesh_context *work, const struct chart_triangle *triangles,
                                size_t corner_count)
{
    struct export_vertex *corners = allocate(corner_count, sizeof *corners);
    for (size_t i = 0; i < corner_count; i++) {
        const struct chart_triangle *chart_triangle = triangles + i / 3;
        corners[i] = vertex_at(work->primitive->corners + 3 * chart_triangle->triangle,
                               chart_triangle->barycentrics[i % 3], chart_triangle->uvs[i % 3]);
        work->cut |= corners[i].barycentrics.x != 0 || corners[i].barycentrics.y != 0;
    }
    uint32_t *indices = allocate(corner_count, sizeof *indices);
    work->vertex_count =
        meshopt_generateVertexRemap(indices, NULL, corner_count, corners, corner_count, sizeof *corners);
    work->vertices = allocate(work->vertex_count, sizeof *corners);
    meshopt_remapVertexBuffer(work->vertices, corners, corner_count, sizeof *corners, indices);
    free(corners);
    return indices;
}

/* Interpolates an attribute as floats, since a quantized vertex on a cut would leave its triangle's plane. A
 * `direction` stays a unit vector with a sign in w. */
static struct elements blended(const struct remesh_context *work, const struct elements *from, bool direction)
{
    float *values = allocate(work->vertex_count, from->width * sizeof *values);
    for (size_t i = 0; i < work->vertex_count; i++) {
        struct export_vertex vertex = work->vertices[i];
        float *value = values + i * from->width;
        for (uint32_t c = 0; c < from->width; c++) {
            double first = elements_value(from, vertex.sources[0], c);
            double step = (elements_value(from, vertex.sources[1], c) - first) * vertex.barycentrics.x
                          + (elements_value(from, vertex.sources[2], c) - first) * vertex.barycentrics.y;
            value[c] = direction && c == 3 ? first : first + step;
        }
        if (direction && from->width >= 3)
            memcpy(value, (vec3[]){normalised((vec3){value[0], value[1], value[2]})}, sizeof(vec3));
    }
    struct bytes bytes = {(unsigned char *)values, work->vertex_count * from->width * sizeof *values};
    return (struct elements){bytes, work->vertex_count, from->width, COMPONENT_FLOAT, false};
}

/* Joints and their weights cannot be interpolated, and nor can an application's own integers, which are usually ids. */
static bool can_blend(const char *name, const struct elements *elements)
{
    bool integers = elements->component_type != COMPONENT_FLOAT && !elements->normalized;
    return strncmp(name, "JOINTS_", 7) != 0 && strncmp(name, "WEIGHTS_", 8) != 0 && !(name[0] == '_' && integers);
}

static bool copy_attribute(const struct remesh_context *work, const char *name, json_int_t source, bool morph,
                           json_int_t *copied, struct error *error)
{
    struct elements from = {0};
    if (!attribute_read_whole(work->input, work->primitive, name, source, &from, error))
        return false;
    bool direction = !morph && (strcmp(name, "NORMAL") == 0 || strcmp(name, "TANGENT") == 0);
    struct elements to =
        work->cut && can_blend(name, &from)
            ? blended(work, &from, direction)
            : elements_gather(&from, work->vertices->sources, sizeof *work->vertices, work->vertex_count);
    *copied = attribute_append_like(work->input, source, name, &to, work->output);
    free(to.bytes.data);
    free(from.bytes.data);
    return true;
}

/* Replaces each accessor of a primitive's attributes, or of a morph target. */
static bool copy_attributes(const struct remesh_context *work, json_t *attributes, bool morph, struct error *error)
{
    json_t *displaced = json_object_get(attributes, "TEXCOORD_1");
    if (displaced && work->moved_set != 1) {
        char *name = text_format("TEXCOORD_%u", work->moved_set);
        json_object_set(attributes, name, displaced);
        free(name);
    }
    json_object_del(attributes, "TEXCOORD_1");
    const char *name;
    json_t *accessor;
    json_object_foreach (attributes, name, accessor) {
        json_int_t copied;
        if (!copy_attribute(work, name, json_integer_value(accessor), morph, &copied, error))
            return false;
        json_integer_set(accessor, copied);
    }
    return true;
}

static uint32_t find_moved_set(const struct remesh_context *work, const json_t *attributes)
{
    const vec2 *own = work->primitive->lightmap_uvs;
    bool kept = own && !work->cut;
    for (size_t i = 0; i < work->vertex_count && kept; i++) {
        struct export_vertex vertex = work->vertices[i];
        kept = own[vertex.sources[0]].x == vertex.uv.x && own[vertex.sources[0]].y == vertex.uv.y;
    }
    if (kept || !json_object_get(attributes, "TEXCOORD_1"))
        return 1;
    for (uint32_t set = 2;; set++) {
        char name[32];
        snprintf(name, sizeof name, "TEXCOORD_%u", set);
        if (!json_object_get(attributes, name))
            return set;
    }
}

json_int_t remeshed_uvs(const struct remeshed *remeshed, vec2 scale, vec2 offset, struct document *output)
{
    size_t count = remeshed->vertex_count;
    vec2 *uvs = allocate(count, sizeof *uvs);
    for (size_t i = 0; i < count; i++)
        uvs[i] = (vec2){remeshed->uvs[i].x * scale.x + offset.x, remeshed->uvs[i].y * scale.y + offset.y};
    struct elements elements = {{(unsigned char *)uvs, count * sizeof *uvs}, count, 2, COMPONENT_FLOAT, false};
    json_int_t accessor = attribute_append(output, &elements, json_pack("{ss}", "type", "VEC2"));
    free(uvs);
    return accessor;
}

static void add_lightmap_uvs(const struct remesh_context *work, struct remeshed *remeshed, json_t *attributes)
{
    remeshed->vertex_count = work->vertex_count;
    remeshed->uvs = allocate(work->vertex_count, sizeof *remeshed->uvs);
    for (size_t i = 0; i < work->vertex_count; i++)
        remeshed->uvs[i] = work->vertices[i].uv;
    json_int_t accessor = remeshed_uvs(remeshed, (vec2){1, 1}, (vec2){0, 0}, work->output);
    if (!json_object_get(attributes, "TEXCOORD_0"))
        json_object_set_new(attributes, "TEXCOORD_0", json_integer(accessor));
    json_object_set_new(attributes, "TEXCOORD_1", json_integer(accessor));
}

bool remesh(const struct baked_scene *baked, struct unwrap unwrap, struct document *output, struct remeshed *remeshed,
            struct error *error)
{
    struct remesh_context work = {baked->document, output, .primitive = baked->model->primitives + unwrap.primitive};
    size_t corner_count = 3 * (size_t)unwrap.triangle_count;
    uint32_t *indices = share_vertices(&work, baked->atlas->triangles + unwrap.first_triangle, corner_count);
    json_t *mesh = gltf_entry(baked->document->root, "meshes", work.primitive->mesh);
    json_t *primitive = remeshed->primitive = json_deep_copy(gltf_entry(mesh, "primitives", work.primitive->index));
    json_t *attributes = json_object_get(primitive, "attributes"), *targets = json_object_get(primitive, "targets");
    remeshed->moved_set = work.moved_set = find_moved_set(&work, attributes);
    bool copied = copy_attributes(&work, attributes, false, error);
    for (size_t i = 0; i < json_array_size(targets) && copied; i++)
        copied = copy_attributes(&work, json_array_get(targets, i), true, error);
    add_lightmap_uvs(&work, remeshed, attributes);
    json_object_set_new(primitive, "indices", json_integer(accessor_append_corners(output, indices, corner_count)));
    json_object_del(primitive, "mode");
    free(indices);
    free(work.vertices);
    return copied;
}

void remeshed_free(struct remeshed *remeshed)
{
    json_decref(remeshed->primitive);
    free(remeshed->uvs);
}
