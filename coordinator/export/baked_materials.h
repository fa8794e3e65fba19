/* Gives the exported scene the materials that were baked, so that an engine shows the colours that lit it. */
#pragma once

#include "coordinator/export/settings.h"

/* Primitives with no material get one, and unless the materials are to be kept, the job's rules are written in. */
void apply_baked_materials(const struct export_settings *settings, struct document *output);
