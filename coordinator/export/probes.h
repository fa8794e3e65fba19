/* Writes the light probes in an engine's conventions. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* A new object of flat arrays: three "positions", one "valid" and nine times RGB "sh" for each probe. */
json_t *probes_export(const struct export_settings *settings);

/* Writes the cells of automatic probes, and describes them in the manifest. */
bool probe_volume_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                         struct error *error);
