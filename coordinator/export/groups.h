/* Exports each light group's own light, for a loader that mixes them. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* Writes an image of each group's blocks, and its probes, and lists them in the manifest's `groups`. */
bool groups_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                   struct error *error);
