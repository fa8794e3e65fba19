/* Writes what glossy surfaces reflect: the sky, and a reflection probe for each room. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* Sets the manifest's `sky` and `reflections`. */
bool surroundings_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                         struct error *error);
