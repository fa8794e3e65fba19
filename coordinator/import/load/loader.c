#include "coordinator/import/gltf/document.h"

#include <string.h>

#include "common/file.h"
#include "coordinator/import/foreign/foreign.h"
#include "coordinator/import/load/loader.h"
#include "coordinator/job/formats.h"

size_t document_append_bytes(struct document *document, const void *data, size_t size)
{
    struct bytes *binary = &document->binary;
    size_t offset = (binary->size + 3) / 4 * 4;
    binary->data = reallocate(binary->data, offset + size, 1);
    memset(binary->data + binary->size, 0, offset - binary->size);
    if (size)
        memcpy(binary->data + offset, data, size);
    binary->size = offset + size;
    return offset;
}

json_int_t document_append_view(struct document *document, const void *data, size_t size)
{
    json_int_t offset = (json_int_t)document_append_bytes(document, data, size);
    return gltf_append(document->root, "bufferViews",
                       json_pack("{si sI sI}", "buffer", 0, "byteOffset", offset, "byteLength", (json_int_t)size));
}

void document_add_source(struct document *document, const char *path)
{
    for (size_t i = 0; i < document->source_count; i++)
        if (strcmp(document->sources[i], path) == 0)
            return;
    APPEND(document->sources, document->source_count, text_format("%s", path));
}

bool loader_has_room(const struct loader *loader, size_t size)
{
    return loader->document->binary.size + size <= LARGEST_SCENE
           || loader_fail(loader,
                          "holds over %u bytes with its buffers and images, which is the limit; split it, or scale its "
                          "textures down",
                          LARGEST_SCENE);
}

static bool load_gltf(struct loader *loader, struct bytes file)
{
    bool loaded = container_parse(loader, file) && gltf_validate(loader) && buffers_gather(loader)
                  && meshopt_decode(loader) && draco_decode(loader) && images_embed(loader)
                  && instancing_expand(loader);
    if (loaded)
        buffers_scrub(loader);
    free(loader->outside);
    return loaded;
}

/* What a repository holds in place of a large file until it is fetched. */
static bool check_is_fetched(const struct loader *loader, struct bytes file)
{
    static const char pointer[] = "version https://git-lfs";
    if (strncmp((const char *)file.data, pointer, sizeof pointer - 1) == 0)
        return loader_fail(loader, "is a Git LFS pointer, not the scene itself; run `git lfs pull`");
    return file.size || loader_fail(loader, "is empty; export the scene again");
}

bool document_load(const char *path, struct document *document, struct warnings *warnings, struct error *error)
{
    *document = (struct document){.path = text_format("%s", path)};
    document_add_source(document, path);
    struct loader loader = {.document = document, .opens_files = true, .warnings = warnings, .error = error};
    struct bytes file = {0};
    bool loaded = format_check(path, error) && file_read(path, LARGEST_SCENE, &file, error)
                  && check_is_fetched(&loader, file) && (!is_foreign(path) || foreign_convert(&loader, &file))
                  && load_gltf(&loader, file) && basis_add_fallbacks(&loader);
    free(file.data);
    return loaded;
}

bool document_from_glb(const char *name, struct bytes glb, struct document *document, struct error *error)
{
    *document = (struct document){.path = text_format("%s", name)};
    bool loaded = load_gltf(&(struct loader){.document = document, .error = error}, glb);
    if (!loaded)
        document_free(document);
    return loaded;
}

void document_free(struct document *document)
{
    for (size_t i = 0; i < document->source_count; i++)
        free(document->sources[i]);
    free(document->sources);
    free(document->path);
    free(document->binary.data);
    json_decref(document->root);
    *document = (struct document){0};
}
