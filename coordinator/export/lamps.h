/* The lamps of the exported scene. */
#pragma once

#include "coordinator/export/settings.h"

/* Applies the exposure. In a scene that is to be ready, the lamps of the bake give way to those that the engine is
 * to draw: the mixed ones, and on request the baked ones. These are appended to the manifest's array `lights`. */
void lamps_export(const struct export_settings *settings, struct document *output, json_t *lights);
