#include "coordinator/import/scene_file.h"

#include "common/file.h"
#include "coordinator/import/foreign/foreign.h"
#include "coordinator/import/load/basis_fallbacks.h"
#include "coordinator/import/load/loader.h"
#include "coordinator/job/formats.h"

#include <string.h>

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

/* Recognises the pointer that a Git repository holds in place of a large file until it is fetched. */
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
