/* From assimp's scene to glTF. All this runs in a process that ends straight after, and so frees little. */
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
    struct index_list *triangles; /* for each of its meshes, three vertices a triangle */
    const char *missing_library;  /* the first that could not be read or has no materials; or NULL */
    struct error library_fault;   /* of the first that has a line that cannot be read */
    json_t *described;            /* the materials of those that were read, as mtl_sanitise gives them */
    json_t *images;               /* the index of each that has been made, by its files and their options */
};

static inline vec3 vec3_of(struct aiVector3D vector)
{
    return (vec3){vector.x, vector.y, vector.z};
}

/* Fills the loader's document, which has only its path. */
bool convert_with_assimp(struct loader *loader, struct bytes file);

/* Gives the bytes that assimp should read in place of the file's. */
bool conversion_sanitise(const struct loader *loader, struct bytes *file);

/* Opens the scene from its bytes, and material libraries, and no other file. */
bool conversion_read(struct conversion *conversion, struct bytes file);

/* Fills the lists of triangles. False if assimp fails. */
bool conversion_triangulate(struct conversion *conversion);

void convert_materials(const struct conversion *conversion);

/* Of one of the scene's meshes. NULL for one of points and lines. */
json_t *convert_primitive(const struct conversion *conversion, size_t index);
