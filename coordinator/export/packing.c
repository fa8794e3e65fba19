#include "coordinator/export/packing.h"

#include <assert.h>
#include <meshoptimizer.h>
#include <string.h>

#include "coordinator/import/gltf/gltf.h"

enum { LARGEST_QUANTIZED_PAGE = 4096 }; /* 16 bits then place a vertex within 1/32 of a texel. */
enum { MODE_TRIANGLES = 4 };

/* How the meshes use an accessor. */
struct accessor_use {
    const char *attribute; /* borrowed; NULL if it is none */
    bool is_morph, has_triangles, has_other_indices;
};

static void note_attributes(json_t *attributes, bool is_morph, struct accessor_use *uses, size_t count)
{
    const char *name;
    json_t *index;
    json_object_foreach (attributes, name, index)
        if ((size_t)json_integer_value(index) < count) {
            uses[json_integer_value(index)].attribute = name;
            uses[json_integer_value(index)].is_morph = is_morph;
        }
}

/* The caller frees the result. */
static struct accessor_use *find_uses(const struct document *document)
{
    size_t count = gltf_count(document, "accessors"), i, j, k;
    struct accessor_use *uses = allocate(count, sizeof *uses);
    json_t *mesh, *primitive, *target;
    json_array_foreach (gltf_get(document->root, "meshes"), i, mesh)
        json_array_foreach (gltf_get(mesh, "primitives"), j, primitive) {
            note_attributes(gltf_get(primitive, "attributes"), false, uses, count);
            json_array_foreach (gltf_get(primitive, "targets"), k, target)
                note_attributes(target, true, uses, count);
            size_t indices = gltf_get(primitive, "indices") ? gltf_size(primitive, "indices") : count;
            bool is_list = gltf_number(primitive, "mode", MODE_TRIANGLES) == MODE_TRIANGLES;
            if (indices < count)
                *(is_list ? &uses[indices].has_triangles : &uses[indices].has_other_indices) = true;
        }
    return uses;
}

static void replace_elements(struct document *document, size_t index, const struct elements *elements)
{
    json_t *accessor = gltf_item(document, "accessors", index);
    json_object_del(accessor, "sparse");
    json_object_del(accessor, "normalized");
    if (elements->normalized)
        json_object_set_new(accessor, "normalized", json_true());
    gltf_set_size(accessor, "componentType", elements->component_type);
    accessor_store(document, accessor, elements);
}

static bool is_direction(const char *attribute)
{
    return strcmp(attribute, "NORMAL") == 0 || strcmp(attribute, "TANGENT") == 0;
}

static bool has_directions(struct accessor_use use)
{
    return use.attribute && !use.is_morph && is_direction(use.attribute);
}

static bool is_quantized(struct accessor_use use, struct elements layout)
{
    bool is_fraction =
        layout.normalized && !use.is_morph
        && (layout.component_type == COMPONENT_UNSIGNED_BYTE || layout.component_type == COMPONENT_UNSIGNED_SHORT);
    return use.attribute && layout.component_type != COMPONENT_FLOAT
           && (is_direction(use.attribute) || strcmp(use.attribute, "POSITION") == 0
               || (strncmp(use.attribute, "TEXCOORD_", 9) == 0 && !is_fraction));
}

static void convert_to_floats(struct elements *elements, bool has_unit_length)
{
    float *values = allocate(elements->count, elements->width * sizeof *values);
    for (size_t i = 0; i < elements->count; i++) {
        float *value = values + i * elements->width;
        for (uint32_t c = 0; c < elements->width; c++)
            value[c] = (float)elements_value(elements, i, c);
        vec3 direction = has_unit_length && elements->width >= 3 ? (vec3){value[0], value[1], value[2]} : splat(0);
        if (length3(direction) > 0)
            memcpy(value, (vec3[]){normalised(direction)}, sizeof(vec3));
    }
    free(elements->bytes.data);
    elements->bytes = (struct bytes){(unsigned char *)values, elements->count * elements->width * sizeof *values};
    elements->component_type = COMPONENT_FLOAT, elements->normalized = false;
}

bool meshes_dequantize(struct document *document, struct error *error)
{
    struct accessor_use *uses = find_uses(document);
    bool read = true;
    for (size_t i = 0; read && i < gltf_count(document, "accessors"); i++) {
        struct elements elements = {0};
        if (is_quantized(uses[i], accessor_layout(gltf_item(document, "accessors", i)))
            && (read = accessor_read(document, (json_int_t)i, &elements, error))) {
            convert_to_floats(&elements, has_directions(uses[i]));
            replace_elements(document, i, &elements);
        }
        free(elements.bytes.data);
    }
    free(uses);
    gltf_retire_extension(document, QUANTIZATION);
    return read;
}

/* Stores floats as normalized bytes or unsigned shorts, unless one of them is out of that range. */
static void quantize(struct elements *elements, enum component_type type)
{
    size_t count = elements->count * elements->width;
    const float *values = (const float *)elements->bytes.data;
    for (size_t i = 0; i < count; i++)
        if (elements->component_type != COMPONENT_FLOAT
            || !(values[i] >= (type == COMPONENT_BYTE ? -1 : 0) && values[i] <= 1))
            return;
    void *quantized = allocate(count, component_size(type));
    for (size_t i = 0; i < count; i++)
        if (type == COMPONENT_BYTE)
            ((int8_t *)quantized)[i] = (int8_t)lroundf(values[i] * INT8_MAX);
        else
            ((uint16_t *)quantized)[i] = lroundf(values[i] * UINT16_MAX);
    free(elements->bytes.data);
    elements->bytes = (struct bytes){quantized, count * component_size(type)};
    elements->component_type = type, elements->normalized = true;
}

/* A mesh that was cut into charts has floats in place of such bytes, and loses nothing by going back to them. */
static bool has_only_byte_directions(const struct document *document)
{
    struct accessor_use *uses = find_uses(document);
    bool has = gltf_uses(document->root, QUANTIZATION);
    for (size_t i = 0; i < gltf_count(document, "accessors"); i++)
        has &= !has_directions(uses[i])
               || accessor_layout(gltf_item(document, "accessors", i)).component_type == COMPONENT_BYTE;
    free(uses);
    return has;
}

static void store_indices(struct document *document, size_t index, const struct elements *elements)
{
    json_t *accessor = gltf_item(document, "accessors", index);
    json_object_del(accessor, "sparse");
    json_object_del(accessor, "byteOffset");
    json_int_t view = document_append_view(document, elements->bytes.data, elements->bytes.size);
    gltf_set_size(gltf_item(document, "bufferViews", view), "target", TARGET_INDICES);
    gltf_set_size(accessor, "bufferView", view);
}

bool meshes_prepare_compression(const struct export_settings *settings, struct document *document, struct error *error)
{
    const struct layout *layout = settings->baked->layout;
    bool has_small_pages = true, has_byte_directions = has_only_byte_directions(settings->baked->document), read = true;
    for (const struct page *page = layout->pages; page < layout->pages + layout->page_count; page++)
        has_small_pages &= page->width <= LARGEST_QUANTIZED_PAGE && page->height <= LARGEST_QUANTIZED_PAGE;
    struct accessor_use *uses = find_uses(document);
    for (size_t i = 0; read && i < gltf_count(document, "accessors"); i++) {
        struct elements elements;
        if (!(uses[i].attribute || uses[i].has_triangles)
            || !(read = accessor_read(document, (json_int_t)i, &elements, error)))
            continue;
        if (uses[i].attribute && has_small_pages && !uses[i].is_morph && strcmp(uses[i].attribute, "TEXCOORD_1") == 0)
            quantize(&elements, COMPONENT_UNSIGNED_SHORT);
        if (has_byte_directions && has_directions(uses[i]))
            quantize(&elements, COMPONENT_BYTE);
        (uses[i].attribute ? replace_elements : store_indices)(document, i, &elements);
        free(elements.bytes.data);
    }
    free(uses);
    return read;
}

/* A bufferView's encoded bytes. They are empty if it stays as it is. */
struct encoded_view {
    struct bytes bytes;
    const char *mode;
    size_t count, stride;
    const char *filter; /* or NULL */
};

static struct encoded_view encode_attributes(struct bytes source, size_t count)
{
    assert(count > 0);
    size_t stride = source.size / count, room = meshopt_encodeVertexBufferBound(count, stride);
    unsigned char *bytes = allocate(room, 1);
    return (struct encoded_view){{bytes, meshopt_encodeVertexBuffer(bytes, room, source.data, count, stride)},
                                 "ATTRIBUTES",
                                 count,
                                 stride,
                                 NULL};
}

/* Each element of the source has four signed bytes. The octahedral map needs only two of them for the direction. */
static struct encoded_view encode_directions(struct bytes source)
{
    float *values = allocate(source.size, sizeof *values);
    for (size_t i = 0; i < source.size; i++)
        values[i] = greater((float)(int8_t)source.data[i] / INT8_MAX, -1);
    struct bytes mapped = {allocate(source.size, 1), source.size};
    meshopt_encodeFilterOct(mapped.data, source.size / 4, 4, 8, values);
    struct encoded_view view = encode_attributes(mapped, source.size / 4);
    view.filter = "OCTAHEDRAL";
    free(mapped.data);
    free(values);
    return view;
}

static struct encoded_view encode_triangles(const struct elements *elements)
{
    uint32_t *indices = allocate(elements->count, sizeof *indices);
    for (size_t i = 0; i < elements->count; i++)
        indices[i] = (uint32_t)elements_value(elements, i, 0);
    size_t room = meshopt_encodeIndexBufferBound(elements->count, UINT32_MAX);
    unsigned char *bytes = allocate(room, 1);
    size_t size = meshopt_encodeIndexBuffer(bytes, room, indices, elements->count);
    free(indices);
    return (struct encoded_view){
        {bytes, size}, "TRIANGLES", elements->count, component_size(elements->component_type), NULL};
}

/* Returns an entry for each bufferView, for the caller to free. */
static struct encoded_view *encode_views(const struct document *document)
{
    struct encoded_view *views = allocate(gltf_count(document, "bufferViews"), sizeof *views);
    struct accessor_use *uses = find_uses(document);
    meshopt_encodeVertexVersion(0); /* The extension allows only these versions. */
    meshopt_encodeIndexVersion(1);
    for (size_t i = 0; i < gltf_count(document, "accessors"); i++) {
        const json_t *accessor = gltf_item(document, "accessors", i);
        struct elements elements = accessor_layout(accessor);
        elements.bytes = view_bytes(document, gltf_follow(document, "bufferViews", accessor, "bufferView"));
        if (!elements.count)
            continue;
        if (has_directions(uses[i]) && elements.component_type == COMPONENT_BYTE)
            views[gltf_size(accessor, "bufferView")] = encode_directions(elements.bytes);
        else if (uses[i].attribute)
            views[gltf_size(accessor, "bufferView")] = encode_attributes(elements.bytes, elements.count);
        else if (uses[i].has_triangles && !uses[i].has_other_indices && elements.count % 3 == 0
                 && component_size(elements.component_type) > 1)
            views[gltf_size(accessor, "bufferView")] = encode_triangles(&elements);
    }
    free(uses);
    return views;
}

/* The decoded views lie in a second buffer, which has no data in the file. */
void meshes_compress(struct document *document)
{
    struct encoded_view *encoded = encode_views(document);
    struct document packed = {0};
    size_t decoded_size = 0, i;
    json_t *view;
    json_array_foreach (gltf_get(document->root, "bufferViews"), i, view) {
        struct bytes plain = view_bytes(document, view), bytes = encoded[i].mode ? encoded[i].bytes : plain;
        size_t offset = document_append_bytes(&packed, bytes.data, bytes.size);
        gltf_set_size(view, "byteOffset", encoded[i].mode ? decoded_size : offset);
        if (!encoded[i].mode)
            continue;
        gltf_set_size(view, "buffer", 1);
        gltf_extend(document->root, view, MESHOPT,
                    json_pack("{si sI sI sI sI ss ss*}", "buffer", 0, "byteOffset", (json_int_t)offset, "byteLength",
                              (json_int_t)bytes.size, "byteStride", (json_int_t)encoded[i].stride, "count",
                              (json_int_t)encoded[i].count, "mode", encoded[i].mode, "filter", encoded[i].filter));
        decoded_size += (plain.size + 3) / 4 * 4;
        free(bytes.data);
    }
    free(encoded);
    free(document->binary.data);
    document->binary = packed.binary;
    if (!decoded_size)
        return;
    gltf_append(document->root, "extensionsRequired", json_string(MESHOPT));
    json_object_set_new(document->root, "buffers",
                        json_pack("[{} {sI s{s{sb}}}]", "byteLength", (json_int_t)decoded_size, "extensions", MESHOPT,
                                  "fallback", true));
}
