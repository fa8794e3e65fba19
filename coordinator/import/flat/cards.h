/* Finds foliage cards, whose normals were turned away from their faces on purpose. It tells them from walls and
 * solids, whose normals lean because they were smoothed. A card gathers light from both sides, which on a wall would be
 * a leak. */
#pragma once

#include "coordinator/import/model/model.h"

/* Scales the normals of cards to CARD_NORMAL_LENGTH, and flips those of a curved mesh that all point against its
 * winding. A scene with neither is left unchanged. */
void cards_mark(const struct model *model, struct scene *scene);
