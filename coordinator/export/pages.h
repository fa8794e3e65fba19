/* Writes the lightmaps and their layers as images, in an engine's units and conventions. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* Writes the images of every page, and appends the manifest's entries to the array `lightmaps`. */
bool pages_export(const struct export_settings *settings, struct staged_files *staged, json_t *lightmaps,
                  struct error *error);

/* Makes each page a texture of the scene. Returns a new array with the MOZ_lightmap of each. */
json_t *pages_embed(const struct export_settings *settings, struct document *output);
