/* From assimp's scene to glTF. All this runs in a process that ends straight after, and so frees little. */
#pragma once

#include <assimp/scene.h>

#include "coordinator/import/load/loader.h"

struct conversion {
    struct loader *loader;
    const struct aiScene *scene;
    const char *library_folder;  /* of an OBJ's materials, from the scene's own; ends in a slash, or is empty */
    const char *missing_library; /* the first that could not be read or has no materials; or NULL */
    json_t *described;           /* the materials of those that were read, as keys */
    json_t *textures;            /* the index of each that has been made, by the names of its images */
};

/* Fills the loader's document, which has only its path. */
bool convert_with_assimp(struct loader *loader, struct bytes file);

/* Gives the bytes that assimp should read in place of the file's. */
bool conversion_tidy(const struct loader *loader, struct bytes *file);

/* Opens the scene from its bytes, and material libraries, and no other file. */
bool conversion_read(struct conversion *conversion, struct bytes file);

void convert_materials(const struct conversion *conversion);
