#include <math.h>
#include <string.h>

#include "coordinator/import/gltf/gltf.h"

/* An accessor with no bufferView takes no space in the file, so its size needs a limit: this many elements, plus one
 * for each byte of the buffer. */
enum { MAX_EMPTY_ELEMENTS = 1 << 16 };

size_t component_size(uint32_t component_type)
{
    static const size_t sizes[] = {1, 1, 2, 2, 0, 4, 4};
    return component_type - COMPONENT_BYTE < COUNT_OF(sizes) ? sizes[component_type - COMPONENT_BYTE] : 0;
}

struct elements accessor_layout(const json_t *accessor)
{
    static const struct {
        const char *name;
        uint32_t width;
    } types[] = {{"SCALAR", 1}, {"VEC2", 2}, {"VEC3", 3}, {"VEC4", 4}, {"MAT2", 4}, {"MAT3", 9}, {"MAT4", 16}};
    struct elements layout = {.count = gltf_size(accessor, "count"),
                              .component_type = gltf_size(accessor, "componentType"),
                              .normalized = json_is_true(json_object_get(accessor, "normalized"))};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(gltf_text(accessor, "type", ""), types[i].name) == 0)
            layout.width = types[i].width;
    return layout;
}

static size_t element_size(const struct elements *elements)
{
    return elements->width * component_size(elements->component_type);
}

static size_t stride_of(const json_t *view, const struct elements *elements)
{
    size_t stride = gltf_size(view, "byteStride");
    return stride ? stride : element_size(elements);
}

static size_t span_of(const json_t *view, const struct elements *elements)
{
    return elements->count ? (elements->count - 1) * stride_of(view, elements) + element_size(elements) : 0;
}

size_t accessor_span(const json_t *accessor, const json_t *view)
{
    struct elements layout = accessor_layout(accessor);
    return span_of(view, &layout);
}

/* Packs the elements at the bufferView and byteOffset of `location`. Returns false if they do not all lie within the
 * view. */
static bool gather(const struct document *document, const json_t *location, struct elements *elements)
{
    const json_t *view = gltf_follow(document, "bufferViews", location, "bufferView");
    struct bytes source = view_bytes(document, view);
    size_t size = element_size(elements), stride = stride_of(view, elements),
           offset = gltf_size(location, "byteOffset");
    if (!size || !source.data || stride < size || offset + span_of(view, elements) > source.size)
        return false;
    elements->bytes = (struct bytes){allocate(elements->count, size), elements->count * size};
    if (stride == size)
        memcpy(elements->bytes.data, source.data + offset, elements->bytes.size);
    for (size_t i = 0; stride != size && i < elements->count; i++)
        memcpy(elements->bytes.data + i * size, source.data + offset + i * stride, size);
    return true;
}

static bool apply_sparse(const struct document *document, const json_t *sparse, struct elements *elements)
{
    struct elements values = *elements;
    values.bytes = (struct bytes){0};
    values.count = gltf_size(sparse, "count");
    struct elements indices = {
        .count = values.count, .width = 1, .component_type = gltf_size(sparse, "indices/componentType")};
    bool sound = gather(document, json_object_get(sparse, "indices"), &indices)
                 && gather(document, json_object_get(sparse, "values"), &values);
    size_t size = element_size(elements);
    for (size_t i = 0; sound && i < values.count; i++) {
        double location = elements_value(&indices, i, 0);
        sound = location >= 0 && location < (double)elements->count;
        if (sound)
            memcpy(elements->bytes.data + (size_t)location * size, values.bytes.data + i * size, size);
    }
    free(indices.bytes.data);
    free(values.bytes.data);
    return sound;
}

static const char *fill(const struct document *document, const json_t *accessor, struct elements *elements)
{
    size_t size = element_size(elements);
    if (!size)
        return "is missing, or has a type that glTF does not";
    if (json_object_get(accessor, "bufferView")) {
        if (!gather(document, accessor, elements))
            return "does not fit its bufferView";
    } else if (elements->count > MAX_EMPTY_ELEMENTS + document->binary.size)
        return "has no data for its many elements";
    else
        elements->bytes = (struct bytes){allocate(elements->count, size), elements->count * size};
    const json_t *sparse = json_object_get(accessor, "sparse");
    return !sparse || apply_sparse(document, sparse, elements) ? NULL : "has sparse values that do not fit";
}

bool accessor_read(const struct document *document, json_int_t accessor, struct elements *elements, struct error *error)
{
    const json_t *item = gltf_item(document, "accessors", accessor);
    *elements = accessor_layout(item);
    const char *fault = fill(document, item, elements);
    if (!fault)
        return true;
    free(elements->bytes.data);
    *elements = (struct elements){0};
    return fail(error, "%s: accessor %lld %s; export the scene again", document->path, accessor, fault);
}

bool accessor_read_as(const struct document *document, const json_t *index, const char *role, uint32_t min_width,
                      uint32_t max_width, struct elements *elements, struct error *error)
{
    *elements = (struct elements){0};
    uint32_t width = accessor_layout(gltf_item(document, "accessors", json_integer_value(index))).width;
    if (width < min_width || width > max_width)
        return fail(error, "%s: accessor %lld has the wrong type for %s; export the scene again", document->path,
                    json_integer_value(index), role);
    return accessor_read(document, json_integer_value(index), elements, error);
}

static double fraction(const struct elements *elements, double value, double whole)
{
    return !elements->normalized ? value : value < -whole ? -1 : value / whole;
}

double elements_value(const struct elements *elements, size_t element, uint32_t component)
{
    const void *values = elements->bytes.data;
    size_t at = element * elements->width + component;
    switch (elements->component_type) {
    case COMPONENT_BYTE:
        return fraction(elements, ((const int8_t *)values)[at], INT8_MAX);
    case COMPONENT_UNSIGNED_BYTE:
        return fraction(elements, ((const uint8_t *)values)[at], UINT8_MAX);
    case COMPONENT_SHORT:
        return fraction(elements, ((const int16_t *)values)[at], INT16_MAX);
    case COMPONENT_UNSIGNED_SHORT:
        return fraction(elements, ((const uint16_t *)values)[at], UINT16_MAX);
    case COMPONENT_UNSIGNED_INT:
        return ((const uint32_t *)values)[at];
    default:
        return ((const float *)values)[at];
    }
}

static void set_bounds(json_t *accessor, struct elements raw)
{
    raw.normalized = false; /* glTF's bounds are of the stored values. */
    json_t *lows = json_array(), *highs = json_array();
    for (uint32_t component = 0; component < raw.width; component++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < raw.count; i++) {
            low = fmin(low, elements_value(&raw, i, component));
            high = fmax(high, elements_value(&raw, i, component));
        }
        json_array_append_new(lows, json_real(low));
        json_array_append_new(highs, json_real(high));
    }
    json_object_set_new(accessor, "min", lows);
    json_object_set_new(accessor, "max", highs);
}

void accessor_store(struct document *document, json_t *accessor, const struct elements *elements)
{
    size_t size = element_size(elements), stride = (size + 3) / 4 * 4;
    unsigned char *padded = allocate(elements->count, stride);
    for (size_t i = 0; i < elements->count; i++)
        memcpy(padded + i * stride, elements->bytes.data + i * size, size);
    json_int_t view = document_append_view(document, padded, elements->count * stride);
    free(padded);
    gltf_set_size(gltf_item(document, "bufferViews", view), "byteStride", stride);
    gltf_set_size(gltf_item(document, "bufferViews", view), "target", TARGET_VERTICES);
    gltf_set_size(accessor, "bufferView", view);
    gltf_set_size(accessor, "count", elements->count);
    json_object_del(accessor, "byteOffset");
    if (json_object_get(accessor, "min"))
        set_bounds(accessor, *elements);
}

json_int_t accessor_append_corners(struct document *document, const uint32_t *corners, size_t count)
{
    uint16_t *shorts = allocate(count, sizeof *shorts);
    bool narrow = true;
    for (size_t i = 0; i < count && narrow; i++) {
        shorts[i] = corners[i];
        narrow = corners[i] < UINT16_MAX; /* UINT16_MAX itself means primitive restart. */
    }
    json_int_t view = narrow ? document_append_view(document, shorts, count * sizeof *shorts)
                             : document_append_view(document, corners, count * sizeof *corners);
    free(shorts);
    gltf_set_size(gltf_item(document, "bufferViews", view), "target", TARGET_INDICES);
    return gltf_append(document->root, "accessors",
                       json_pack("{sI sI si ss}", "bufferView", view, "count", (json_int_t)count, "componentType",
                                 narrow ? COMPONENT_UNSIGNED_SHORT : COMPONENT_UNSIGNED_INT, "type", "SCALAR"));
}
