/* Pairs the things of two states of a scene by hashes of their contents, so that names and order do not matter. */
#pragma once

#include "coordinator/import/imported_scene.h"

/* Returns, for each of the later hashes, the index of an equal earlier one or NONE. No index is given twice. The caller
 * frees the array. */
uint32_t *match_hashes(const uint64_t *earlier, size_t earlier_count, const uint64_t *later, size_t later_count);

/* Returns a hash for each instance, of its triangles and its place in the file's space. The caller frees them. */
uint64_t *instance_shape_hashes(const struct model *model);

uint64_t hash_with(uint64_t hash, const void *data, size_t size);
#define HASH_WITH(hash, value) ((hash) = hash_with(hash, &(value), sizeof(value)))
