/* Writes the lamps of the exported scene. */
#pragma once

#include "coordinator/export/settings.h"

/* Applies the exposure to the lamps. If the settings are `ready`, the baked lamps are first replaced by those that
 * the engine must draw: the mixed ones, and on request the baked ones too. These are appended to the manifest's
 * array `lights`. */
void lamps_export(const struct export_settings *settings, struct document *output, json_t *lights);
