/* Gathers a scene's buffers and images into one buffer. bufferViews keep their indices, since any extension may
 * refer to them. */
#include <assert.h>
#include <string.h>

#include "coordinator/import/gltf/rgba_image.h"
#include "coordinator/import/load/resource.h"

#define MESHOPT_PATH "extensions/" MESHOPT

enum { MAX_IMAGE_WARNINGS = 100 };

static bool gather_buffer(struct loader *loader, size_t index, struct byte_range *span)
{
    const json_t *buffer = gltf_item(loader->document, "buffers", index);
    const char *uri = gltf_text(buffer, "uri", NULL);
    size_t length = gltf_size(buffer, "byteLength");
    if (json_is_true(gltf_get(buffer, MESHOPT_PATH "/fallback")) || (!uri && index > 0))
        return true; /* Only compressed views may use such a buffer, and they are decoded from another. */
    struct bytes file = {0};
    bool gathered = loader_has_room(loader, length) && (!uri || resource_read_buffer(loader, uri, &file));
    struct bytes source = uri ? file : loader->chunk;
    if (gathered && source.size < length)
        gathered = loader_fail(loader, "buffer %zu (%.100s) has %zu of its %zu bytes; copy or export it again", index,
                               uri && !is_data_uri(uri) ? uri : "embedded", source.size, length);
    if (gathered) {
        span->first = document_append_bytes(loader->document, source.data, length);
        span->end = span->first + length;
        if (uri && !is_data_uri(uri))
            APPEND(loader->outside, loader->outside_count, *span);
    }
    free(file.data);
    return gathered;
}

static bool move_view(const struct loader *loader, size_t index, const struct byte_range *buffers)
{
    json_t *view = gltf_item(loader->document, "bufferViews", index), *compressed = gltf_get(view, MESHOPT_PATH);
    json_t *place = compressed ? compressed : view;
    struct byte_range buffer = buffers[gltf_size(place, "buffer")];
    size_t offset = buffer.first + gltf_size(place, "byteOffset");
    if (offset + gltf_size(place, "byteLength") > buffer.end)
        return loader_fail(loader, "bufferView %zu does not fit its buffer; export the scene again", index);
    gltf_set_size(view, "buffer", 0);
    if (buffer.first)
        gltf_set_size(place, "byteOffset", offset);
    return true;
}

bool buffers_gather(struct loader *loader)
{
    struct document *document = loader->document;
    assert(!document->binary.size);
    size_t count = gltf_count(document, "buffers");
    struct byte_range *spans = allocate(count, sizeof *spans);
    bool gathered = true;
    for (size_t i = 0; gathered && i < count; i++)
        gathered = gather_buffer(loader, i, &spans[i]);
    for (size_t i = 0; gathered && i < gltf_count(document, "bufferViews"); i++)
        gathered = move_view(loader, i, spans);
    free(spans);

    json_t *first = gltf_item(document, "buffers", 0);
    json_object_del(first, "uri");
    gltf_remove_extension(first, MESHOPT);
    if (first)
        json_object_set_new(document->root, "buffers", json_pack("[O]", first));
    return gathered;
}

/* Embeds the image at a URI, and gives the keys that replace the URI. An image that cannot be read gets no keys and
 * keeps its URI, so it fails only a bake that needs it. */
static bool embed_image(struct loader *loader, const char *uri, size_t *failures, json_t **keys)
{
    struct bytes file = {0};
    bool read = resource_read_image(loader, uri, &file), fits = !read || loader_has_room(loader, file.size);
    *keys = read && fits
                ? json_pack("{sI ss}", "bufferView", document_append_view(loader->document, file.data, file.size),
                            "mimeType", image_media_type(file))
                : json_object();
    free(file.data);
    if (!read && loader->warnings && (*failures)++ < MAX_IMAGE_WARNINGS)
        warn(loader->warnings, "an image is left out: %s", loader->error->message);
    if (!read)
        *loader->error = (struct error){0};
    return fits;
}

bool images_embed(struct loader *loader)
{
    json_t *known = json_object(); /* the keys for each URI, which several images may have */
    size_t failures = 0;
    bool fits = true;
    for (size_t i = 0; fits && i < gltf_count(loader->document, "images"); i++) {
        json_t *image = gltf_item(loader->document, "images", i);
        const char *uri = gltf_text(image, "uri", NULL);
        if (!uri || !(loader->opens_files || is_data_uri(uri)))
            continue;
        json_t *keys = json_object_get(known, uri);
        if (!keys) {
            fits = embed_image(loader, uri, &failures, &keys);
            json_object_set_new(known, uri, keys);
        }
        if (!json_object_size(keys))
            continue;
        json_object_update(image, keys);
        if (!json_object_get(image, "name") && !is_data_uri(uri))
            json_object_set_new(image, "name", json_string(strrchr(uri, '/') ? strrchr(uri, '/') + 1 : uri));
        json_object_del(image, "uri");
    }
    json_decref(known);
    return fits;
}

struct used_ranges {
    const struct document *document;
    struct byte_range *spans;
    size_t count;
};

static void use(struct used_ranges *uses, const json_t *view, size_t offset, size_t size)
{
    size_t first = gltf_size(view, "byteOffset"), length = gltf_size(view, "byteLength");
    if (offset < length)
        APPEND(uses->spans, uses->count,
               (struct byte_range){first + offset, first + (size < length - offset ? offset + size : length)});
}

/* Marks as used the whole of each view that an extension or a sparse accessor refers to, at any depth. */
static void use_named_views(struct used_ranges *uses, json_t *value)
{
    for (size_t i = 0; gltf_view_keys[i]; i++)
        use(uses, gltf_follow(uses->document, "bufferViews", value, gltf_view_keys[i]), 0, SIZE_MAX);
    size_t index;
    const char *key;
    json_t *inner;
    json_array_foreach (value, index, inner)
        use_named_views(uses, inner);
    json_object_foreach (value, key, inner)
        if (strcmp(key, "extras") != 0
            && !(value == uses->document->root && (strcmp(key, "accessors") == 0 || strcmp(key, "images") == 0)))
            use_named_views(uses, inner);
}

static void find_uses(struct used_ranges *uses)
{
    const struct document *document = uses->document;
    for (size_t i = 0; i < gltf_count(document, "accessors"); i++) {
        const json_t *accessor = gltf_item(document, "accessors", i);
        const json_t *view = gltf_follow(document, "bufferViews", accessor, "bufferView");
        use(uses, view, gltf_size(accessor, "byteOffset"), accessor_span(accessor, view));
        use_named_views(uses, json_object_get(accessor, "sparse"));
    }
    for (size_t i = 0; i < gltf_count(document, "images"); i++) {
        const json_t *view = gltf_follow(document, "bufferViews", gltf_item(document, "images", i), "bufferView");
        if (image_media_type(view_bytes(document, view)))
            use(uses, view, 0, SIZE_MAX);
    }
    use_named_views(uses, document->root);
}

static int compare_spans(const void *a, const void *b)
{
    size_t first_a = ((const struct byte_range *)a)->first, first_b = ((const struct byte_range *)b)->first;
    return (first_a > first_b) - (first_a < first_b);
}

void buffers_scrub(struct loader *loader)
{
    if (!loader->outside_count)
        return;
    struct used_ranges uses = {.document = loader->document};
    find_uses(&uses);
    APPEND(uses.spans, uses.count, (struct byte_range){SIZE_MAX, SIZE_MAX});
    qsort(uses.spans, uses.count, sizeof *uses.spans, compare_spans);
    const struct byte_range *next = uses.spans;
    for (const struct byte_range *file = loader->outside; file < loader->outside + loader->outside_count; file++)
        for (size_t at = file->first; at < file->end; next++) {
            size_t end = next->first < file->end ? next->first : file->end;
            if (end > at)
                memset(loader->document->binary.data + at, 0, end - at);
            if (next->first >= file->end)
                break;
            at = next->end > at ? next->end : at;
        }
    free(uses.spans);
}
