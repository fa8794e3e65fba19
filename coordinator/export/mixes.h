/* Exports the scenarios of a bake. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* With --groups or --scenarios, lists the mix and the exposure of each scenario in the manifest, which must be complete
 * otherwise. With --scenarios, also writes a folder for each, with its pages, its probes and a manifest of its own. */
bool mixes_export(const struct export_settings *settings, const struct export_options *options,
                  struct staged_files *staged, json_t *manifest, struct error *error);
