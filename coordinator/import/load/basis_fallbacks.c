#include "coordinator/import/load/basis_fallbacks.h"

#include <string.h>

#include "common/parallel.h"
#include "coordinator/import/gltf/rgba_image.h"

#define EXTRA_DECODED "lightfarm_decoded"

struct basis_transcoder {
    const struct document *document;
    bool *wanted;       /* for each image */
    struct bytes *pngs; /* for each image; empty if it has no copy */
};

/* The Basis image that a texture is read from, or NULL. */
static const json_t *basis_source(const struct document *document, const json_t *texture)
{
    const json_t *source = gltf_get(texture, BASIS_SOURCE);
    return source == texture_source(document, texture) ? source : NULL;
}

static void find_wanted(struct basis_transcoder *transcoder)
{
    static const char *const uses[] = {"pbrMetallicRoughness/baseColorTexture",
                                       "emissiveTexture",
                                       "extensions/KHR_materials_pbrSpecularGlossiness/diffuseTexture",
                                       "extensions/KHR_materials_transmission/transmissionTexture",
                                       "extensions/KHR_materials_diffuse_transmission/diffuseTransmissionTexture",
                                       "extensions/KHR_materials_diffuse_transmission/diffuseTransmissionColorTexture"};
    const struct document *document = transcoder->document;
    for (size_t i = 0; i < gltf_count(document, "materials"); i++)
        for (size_t k = 0; k < COUNT_OF(uses); k++) {
            const json_t *use = gltf_get(gltf_item(document, "materials", i), uses[k]);
            const json_t *source = basis_source(document, gltf_follow(document, "textures", use, "index"));
            if (source)
                transcoder->wanted[json_integer_value(source)] = true;
        }
}

static void make_pngs(void *context, size_t first, size_t end)
{
    const struct basis_transcoder *transcoder = context;
    const struct document *document = transcoder->document;
    for (size_t i = first; i < end; i++) {
        const json_t *view = gltf_follow(document, "bufferViews", gltf_item(document, "images", i), "bufferView");
        struct rgba_image image;
        if (transcoder->wanted[i] && rgba_image_decode("", view_bytes(document, view), &image, &(struct error){0})) {
            transcoder->pngs[i] = rgba_image_to_png(&image);
            free(image.pixels);
        }
    }
}

/* Returns the new image's index. */
static json_int_t add_copy(struct document *document, size_t original, struct bytes png)
{
    json_int_t index = image_append(document, png);
    gltf_merge(gltf_item(document, "images", index),
               json_pack("{sO* s{sb}}", "name", json_object_get(gltf_item(document, "images", original), "name"),
                         "extras", EXTRA_DECODED, true));
    return index;
}

bool basis_add_fallbacks(struct loader *loader)
{
    struct document *document = loader->document;
    size_t count = gltf_count(document, "images"), *copies = allocate(count, sizeof *copies), i;
    struct basis_transcoder transcoder = {document, allocate(count, sizeof(bool)),
                                          allocate(count, sizeof(struct bytes))};
    find_wanted(&transcoder);
    if (memchr(transcoder.wanted, true, count))
        parallel_for(count, 1, make_pngs, &transcoder);
    bool fits = true;
    for (i = 0; i < count; i++) {
        if (transcoder.pngs[i].data && (fits = fits && loader_has_room(loader, transcoder.pngs[i].size)))
            copies[i] = add_copy(document, i, transcoder.pngs[i]);
        free(transcoder.pngs[i].data);
    }
    json_t *texture;
    json_array_foreach (json_object_get(document->root, "textures"), i, texture) {
        const json_t *source = basis_source(document, texture);
        if (source && copies[json_integer_value(source)])
            gltf_set_size(texture, "source", copies[json_integer_value(source)]);
    }
    free(transcoder.wanted);
    free(transcoder.pngs);
    free(copies);
    return fits;
}

/* `numbers` has each image's new index, or -1 if it was removed. */
static void renumber_source(json_t *object, const json_int_t *numbers)
{
    const json_t *source = json_object_get(object, "source");
    if (source && numbers[json_integer_value(source)] < 0)
        json_object_del(object, "source");
    else if (source)
        gltf_set_size(object, "source", numbers[json_integer_value(source)]);
}

void basis_drop_fallbacks(struct document *document)
{
    json_t *images = json_object_get(document->root, "images"), *texture, *extension;
    size_t count = json_array_size(images), i;
    json_int_t *numbers = allocate(count, sizeof *numbers), kept = 0;
    for (i = 0; i < count; i++)
        if (gltf_get(json_array_get(images, kept), "extras/" EXTRA_DECODED)) {
            json_array_remove(images, kept);
            numbers[i] = -1;
        } else {
            numbers[i] = kept++;
        }
    const char *name;
    json_array_foreach (json_object_get(document->root, "textures"), i, texture) {
        renumber_source(texture, numbers);
        json_object_foreach (json_object_get(texture, "extensions"), name, extension)
            renumber_source(extension, numbers);
    }
    free(numbers);
}
