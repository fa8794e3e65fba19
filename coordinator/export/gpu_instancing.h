/* Puts EXT_mesh_gpu_instancing back where the import made a node of each instance, and none of those has a lightmap. */
#pragma once

#include "coordinator/export/settings.h"

/* Call it last, since it removes nodes. It renumbers the others in the manifest too. */
void gpu_instancing_restore(const struct export_settings *settings, json_t *root, json_t *manifest);
