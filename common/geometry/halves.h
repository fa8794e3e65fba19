/* Pairs the two halves of each surface that is lit on both sides. */
#pragma once

#include "kernels/scene.h"

/* Returns, for each triangle, the one that rays hit in its place: itself, or for a back half its front half, whose
 * second and third corners are swapped. The caller frees the list. */
uint32_t *halves_find_fronts(const struct scene *scene);

/* Returns, for each triangle, the one that is its back half, or NONE. The caller frees the array. */
uint32_t *halves_find_backs(const struct scene *scene);
