/* Writes the light probes in an engine's conventions. */
#pragma once

#include "coordinator/export/settings.h"

/* A new object of flat arrays: three "positions", one "valid" and nine times RGB "sh" for each probe. */
json_t *probes_export(const struct export_settings *settings);
