/* Converts assimp's scene to glTF. It runs in a child process that exits straight afterwards, so it frees little. */
#pragma once

#include <assimp/scene.h>

#include "coordinator/import/load/loader.h"

struct index_list {
    uint32_t *items;
    size_t count;
};

struct conversion {
    struct loader *loader;
    const struct aiScene *scene;
    struct index_list *triangles; /* for each of assimp's meshes, three vertices for each triangle */
    const char *missing_library;  /* the first MTL file that could not be read or has no materials, or NULL */
    struct error library_fault;   /* the first error in a line of an MTL file */
    json_t *described;            /* the materials of the MTL files, as mtl_sanitise describes them */
    json_t *images;               /* each converted image's index, keyed by its files and their options */
};

static inline vec3 vec3_of(struct aiVector3D vector)
{
    return (vec3){vector.x, vector.y, vector.z};
}

/* Fills the loader's document, which has only its path. */
bool convert_with_assimp(struct loader *loader, struct bytes file);

/* Replaces the file's bytes with those that assimp should read. */
bool conversion_sanitise(const struct loader *loader, struct bytes *file);

/* Has assimp read the scene from its bytes. It may open material libraries, but no other file. */
bool conversion_read(struct conversion *conversion, struct bytes file);

/* Fills the lists of triangles. Returns false if assimp fails. */
bool conversion_triangulate(struct conversion *conversion);

void convert_materials(const struct conversion *conversion);

/* Converts assimp's mesh `index` to a glTF primitive. Returns NULL if it has only points and lines. */
json_t *convert_primitive(const struct conversion *conversion, size_t index);
