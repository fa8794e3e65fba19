/* Tells foliage cards, whose normals were turned away from their faces on purpose, from walls and solids, whose normals
 * lean because they were smoothed. A card gathers light from both its sides, which on a wall would be a leak. */
#pragma once

#include "coordinator/import/model/model.h"

/* Gives the normals of cards CARD_NORMAL_LENGTH, and turns round those of a curved mesh that are all reversed against
 * its winding. A scene with neither keeps its bytes. */
void cards_mark(const struct model *model, struct scene *scene);
