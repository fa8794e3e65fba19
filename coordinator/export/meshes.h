/* Gives the nodes of the exported scene meshes that have lightmap UVs. */
#pragma once

#include "coordinator/export/settings.h"

/* `output` starts as a copy of the bake's document. Appends the manifest's entries to the array `instances`. */
bool meshes_export(const struct export_settings *settings, struct document *output, json_t *instances,
                   struct error *error);
