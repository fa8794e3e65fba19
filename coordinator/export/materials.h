/* Updates the exported scene's materials for a moved UV set, an embedded lightmap and the exposure. */
#pragma once

#include "coordinator/export/settings.h"

/* Marks a lightmapped primitive with the set that its old TEXCOORD_1 moved to, and with its material's page or NONE. */
void materials_mark(json_t *primitive, uint32_t moved_set, uint32_t page);

/* Acts on the marks and removes them. `lightmaps` is an array with the MOZ_lightmap of each page, or NULL. */
void materials_export(const struct export_settings *settings, json_t *root, json_t *lightmaps);
