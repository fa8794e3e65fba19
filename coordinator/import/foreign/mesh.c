/* Converts one of assimp's meshes to a glTF primitive. */
#include <assert.h>
#include <string.h>

#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/gltf/matrix.h"
#include "kernels/material.h"

static const float SAME = 1e-5f; /* Attribute values within this distance count as equal. */

static vec3 unit_or(vec3 vector, vec3 otherwise)
{
    vec3 unit = unit_vector((double[]){vector.x, vector.y, vector.z});
    return dot3(unit, unit) > 0 ? unit : otherwise;
}

/* glTF requires unit normals, so a missing one is replaced by its face's. */
static vec3 *convert_normals(const struct aiMesh *mesh, struct index_list corners)
{
    vec3 *normals = allocate(mesh->mNumVertices, sizeof *normals);
    for (size_t i = 0; i < mesh->mNumVertices; i++)
        normals[i] = (vec3){0, 1, 0};
    for (const uint32_t *face = corners.items; face < corners.items + corners.count; face += 3) {
        vec3 first = vec3_of(mesh->mVertices[face[0]]);
        vec3 side =
            cross3(minus(vec3_of(mesh->mVertices[face[1]]), first), minus(vec3_of(mesh->mVertices[face[2]]), first));
        for (int i = 0; i < 3; i++)
            normals[face[i]] = unit_or(vec3_of(mesh->mNormals[face[i]]), unit_or(side, normals[face[i]]));
    }
    return normals;
}

/* In these formats v runs up, and in glTF it runs down. */
static vec2 *convert_uvs(const struct aiMesh *mesh, unsigned set)
{
    vec2 *uvs = allocate(mesh->mNumVertices, sizeof *uvs);
    for (size_t i = 0; i < mesh->mNumVertices; i++)
        uvs[i] = (vec2){mesh->mTextureCoords[set][i].x, 1 - mesh->mTextureCoords[set][i].y};
    return uvs;
}

/* Vertex colours are sRGB in these formats, and linear in glTF. */
static vec4 *convert_colours(const struct aiMesh *mesh)
{
    vec4 *colours = allocate(mesh->mNumVertices, sizeof *colours);
    for (size_t i = 0; i < mesh->mNumVertices; i++) {
        struct aiColor4D colour = mesh->mColors[0][i];
        vec3 linear = {srgb_to_linear(colour.r), srgb_to_linear(colour.g), srgb_to_linear(colour.b)};
        colours[i] = with_w(min3(max3(linear, splat(0)), splat(1)), clamped(colour.a, 0, 1));
    }
    return colours;
}

struct vertex_stream {
    const char *name; /* NULL if it is not written, and only keeps vertices from merging */
    float *values;    /* owned */
    size_t width;
};

/* Positions come first. */
struct vertex_streams {
    struct vertex_stream attributes[5 + AI_MAX_NUMBER_OF_TEXTURECOORDS];
    size_t attribute_count, count;
};

static void add_attribute(struct vertex_streams *vertices, const char *name, void *values, size_t width)
{
    assert(vertices->attribute_count < COUNT_OF(vertices->attributes));
    vertices->attributes[vertices->attribute_count++] = (struct vertex_stream){name, values, width};
}

static struct vertex_streams convert_vertices(const struct aiMesh *mesh, struct index_list corners)
{
    struct vertex_streams vertices = {.count = mesh->mNumVertices};
    add_attribute(&vertices, "POSITION", duplicate(mesh->mVertices, vertices.count, sizeof(vec3)), 3);
    if (mesh->mNormals)
        add_attribute(&vertices, "NORMAL", convert_normals(mesh, corners), 3);
    for (unsigned set = 0; set < AI_MAX_NUMBER_OF_TEXTURECOORDS && mesh->mTextureCoords[set]; set++)
        add_attribute(&vertices, text_format("TEXCOORD_%u", set), convert_uvs(mesh, set), 2);
    if (mesh->mColors[0])
        add_attribute(&vertices, "COLOR_0", convert_colours(mesh), 4);
    if (mesh->mTangents && mesh->mBitangents) {
        add_attribute(&vertices, NULL, duplicate(mesh->mTangents, vertices.count, sizeof(vec3)), 3);
        add_attribute(&vertices, NULL, duplicate(mesh->mBitangents, vertices.count, sizeof(vec3)), 3);
    }
    return vertices;
}

/* Orders vertices so that equal positions are adjacent. Adding zero gives -0 the same bits as 0. */
static int compare_positions(const vec3 *positions, uint32_t a, uint32_t b)
{
    uint32_t bits[2][3];
    memcpy(bits, (vec3[]){plus(positions[a], splat(0)), plus(positions[b], splat(0))}, sizeof bits);
    int axis = bits[0][0] != bits[1][0] ? 0 : bits[0][1] != bits[1][1] ? 1 : 2;
    return (bits[0][axis] > bits[1][axis]) - (bits[0][axis] < bits[1][axis]);
}

static int compare_vertices(const void *left, const void *right, void *positions)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = compare_positions(positions, a, b);
    return order ? order : (a > b) - (a < b);
}

static bool are_alike(const struct vertex_streams *vertices, size_t a, size_t b)
{
    for (const struct vertex_stream *at = vertices->attributes; at < vertices->attributes + vertices->attribute_count;
         at++) {
        float squared = 0;
        for (size_t i = 0; i < at->width; i++)
            squared += square(at->values[a * at->width + i] - at->values[b * at->width + i]);
        if (squared > square(SAME))
            return false;
    }
    return true;
}

/* Returns, for each vertex that a face uses, the first vertex equal to it, and NONE for the rest. The caller owns
 * the result. assimp 5.2 has such a step, but ignores colours and lightmap UVs in it. */
static uint32_t *find_originals(const struct aiMesh *mesh, const struct vertex_streams *vertices,
                                struct index_list corners)
{
    uint32_t *originals = memset(allocate(vertices->count, sizeof(uint32_t)), 0xff, vertices->count * sizeof(uint32_t));
    for (size_t i = 0; i < corners.count; i++)
        originals[corners.items[i]] = 0;
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++)
        for (size_t i = 0; i < face->mNumIndices; i++)
            originals[face->mIndices[i]] = 0;
    uint32_t *sorted = allocate(vertices->count, sizeof *sorted), count = 0;
    for (uint32_t i = 0; i < vertices->count; i++)
        if (originals[i] != NONE)
            sorted[count++] = i;
    vec3 *positions = (vec3 *)vertices->attributes[0].values;
    qsort_r(sorted, count, sizeof *sorted, compare_vertices, positions);
    for (uint32_t i = 0, distinct = 0; i < count; i++) { /* The originals at one position gather at the front. */
        uint32_t vertex = sorted[i], k = 0;
        distinct = compare_positions(positions, sorted[0], vertex) ? 0 : distinct;
        while (k < distinct && !are_alike(vertices, sorted[k], vertex))
            k++;
        if (k == distinct)
            sorted[distinct++] = vertex;
        originals[vertex] = sorted[k];
    }
    free(sorted);
    return originals;
}

/* Keeps the first of each set of equal vertices, in their order, and renumbers the corners. */
static void join_vertices(const struct aiMesh *mesh, struct vertex_streams *vertices, struct index_list corners)
{
    uint32_t *numbers = find_originals(mesh, vertices, corners), kept = 0;
    for (uint32_t i = 0; i < vertices->count; i++) {
        if (numbers[i] != i) {
            numbers[i] = numbers[i] == NONE ? NONE : numbers[numbers[i]];
            continue;
        }
        for (struct vertex_stream *at = vertices->attributes; at < vertices->attributes + vertices->attribute_count;
             at++)
            memmove(at->values + kept * at->width, at->values + i * at->width, at->width * sizeof(float));
        numbers[i] = kept++;
    }
    for (size_t i = 0; i < corners.count; i++)
        corners.items[i] = numbers[corners.items[i]];
    vertices->count = kept;
    free(numbers);
}

static json_t *add_accessor(struct document *document, const struct vertex_stream *attribute, size_t count,
                            bool bounded)
{
    json_t *accessor = json_pack("{si ss+ sI so*}", "componentType", COMPONENT_FLOAT, "type", "VEC",
                                 (char[]){'0' + attribute->width, 0}, "count", (json_int_t)count, "min",
                                 bounded ? json_array() : NULL);
    struct elements elements = accessor_layout(accessor);
    elements.bytes.data = (unsigned char *)attribute->values;
    accessor_store(document, accessor, &elements);
    return json_integer(gltf_append(document->root, "accessors", accessor));
}

json_t *convert_primitive(const struct conversion *conversion, size_t index)
{
    struct document *document = conversion->loader->document;
    const struct aiMesh *mesh = conversion->scene->mMeshes[index];
    struct index_list corners = conversion->triangles[index];
    if (!corners.count)
        return NULL;
    struct vertex_streams vertices = convert_vertices(mesh, corners);
    join_vertices(mesh, &vertices, corners);
    json_t *attributes = json_object();
    for (size_t i = 0; i < vertices.attribute_count; i++) {
        const struct vertex_stream *attribute = &vertices.attributes[i];
        if (attribute->name)
            json_object_set_new(attributes, attribute->name, add_accessor(document, attribute, vertices.count, i == 0));
        free(attribute->values);
    }
    return json_pack("{so sI si}", "attributes", attributes, "indices",
                     accessor_append_corners(document, corners.items, corners.count), "material", mesh->mMaterialIndex);
}
