/* EXT_meshopt_compression's modes and filters. */
#include <meshoptimizer.h>

#include "coordinator/import/gltf/gltf.h"
#include "tests/import/imported.h"

enum { ROOM = 512 };

static const float positions[] = {0, 0, 0, 0, 0, 3, 2, 0, 0};

/* Returns a new accessor of three elements. `layout` has its keys, and `coding` the extension's. */
static int add_packed(struct sketch *sketch, const void *data, size_t size, const char *layout, const char *coding)
{
    json_int_t index = document_append_view(&sketch->document, data, size);
    json_t *view = sketch_item(sketch, "bufferViews", (int)index),
           *compressed = json_of(test_text("{'count': 3, %s}", coding));
    json_object_update(compressed, view);
    sketch_extend(sketch, view, "EXT_meshopt_compression", compressed);
    return sketch_push(sketch, "accessors",
                       json_of(test_text("{'bufferView': %d, 'count': 3, %s}", (int)index, layout)));
}

static int add_vertices(struct sketch *sketch, const void *data, size_t stride, const char *layout, const char *filter)
{
    unsigned char packed[ROOM];
    return add_packed(sketch, packed, meshopt_encodeVertexBuffer(packed, ROOM, data, 3, stride), layout,
                      test_text("'byteStride': %zu, 'mode': 'ATTRIBUTES', 'filter': '%s'", stride, filter));
}

static struct sketch *triangle_sketch(const void *data, const char *filter)
{
    struct sketch *sketch = floor_sketch();
    int accessor = add_vertices(sketch, data, 12, "'componentType': 5126, 'type': 'VEC3'", filter);
    amend(sketch, "meshes", 0, test_text("{'primitives': [{'attributes': {'POSITION': %d}}]}", accessor));
    return sketch;
}

TEST(import, meshopt_vertices)
{
    struct sketch *sketch = triangle_sketch(positions, "NONE");
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->model.area == 3 && !gltf_get(it->document.root, "extensionsUsed"));
    amend(sketch, "bufferViews", (int)gltf_count(&sketch->document, "bufferViews") - 1,
          "{'extensions': {'EXT_meshopt_compression': {'count': 268435456}}}");
    CHECK_REFUSED(try_sketch(sketch, ""), "EXT_meshopt_compression");
}

TEST(import, meshopt_indices_as_triangles_and_as_a_sequence)
{
    static const unsigned backwards[] = {0, 2, 1};
    for (int i = 0; i < 4; i++) {
        bool sequence = i & 1, wide = i & 2;
        unsigned char packed[ROOM];
        size_t size = (sequence ? meshopt_encodeIndexSequence : meshopt_encodeIndexBuffer)(packed, ROOM, backwards, 3);
        struct sketch *sketch = triangle_sketch(positions, "NONE");
        int indices =
            add_packed(sketch, packed, size, test_text("'componentType': %d, 'type': 'SCALAR'", wide ? 5125 : 5123),
                       test_text("'byteStride': %d, 'mode': '%s'", wide ? 4 : 2, sequence ? "INDICES" : "TRIANGLES"));
        amend_primitive(sketch, 0, test_text("{'indices': %d}", indices));
        CHECK_VECTOR(front_of(import_sketch(sketch, ""), 0), 0, -1, 0);
    }
}

TEST(import, meshopt_exponential_filter)
{
    uint32_t filtered[9];
    meshopt_encodeFilterExp(filtered, 3, 12, 15, positions);
    CHECK(import_sketch(triangle_sketch(filtered, "EXPONENTIAL"), "")->model.area == 3);
    CHECK_REFUSED(try_sketch(triangle_sketch(filtered, "OCTAHEDRAL"), ""), "EXT_meshopt_compression");
}

TEST(import, meshopt_filters_of_unit_vectors)
{
    static const float units[] = {0.6f, 0, -0.8f, 0, 0, 1, 0, 0, 0, 0.8f, 0.6f, 0};
    for (int quaternion = 0; quaternion < 2; quaternion++) {
        int16_t filtered[COUNT_OF(units)];
        (quaternion ? meshopt_encodeFilterQuat : meshopt_encodeFilterOct)(filtered, 3, 8, 16, units);
        struct sketch *sketch = floor_sketch();
        int accessor = add_vertices(sketch, filtered, 8, "'componentType': 5122, 'normalized': true, 'type': 'VEC4'",
                                    quaternion ? "QUATERNION" : "OCTAHEDRAL");
        struct elements elements;
        struct error error;
        REQUIRE(accessor_read(&import_sketch(sketch, "")->document, accessor, &elements, &error));
        for (size_t i = 0; i < COUNT_OF(units); i++) /* A quaternion and its negative are the same rotation. */
            CHECK_NEAR(elements_value(&elements, i / 4, i % 4), quaternion && i < 4 ? -units[i] : units[i], 1e-3);
        free(elements.bytes.data);
    }
}
