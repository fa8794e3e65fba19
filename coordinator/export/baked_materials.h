/* Gives the exported scene the materials that were baked, so that an engine shows the colours that lit it. */
#pragma once

#include "coordinator/export/settings.h"

/* Gives a material to primitives that have none and, unless materials are to be kept, applies the job's rules. */
void apply_baked_materials(const struct export_settings *settings, struct document *output);
