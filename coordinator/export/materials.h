/* What the materials of the exported scene need: a moved UV set, a lightmap of their own, the exposure. */
#pragma once

#include "coordinator/export/settings.h"

/* Notes on a lightmapped primitive where its old TEXCOORD_1 went, and the page for its material, or NONE. */
void materials_mark(json_t *primitive, uint32_t moved_set, uint32_t page);

/* Acts on the marks and removes them. `lightmaps` is an array with the MOZ_lightmap of each page, or NULL. */
void materials_export(const struct export_settings *settings, json_t *root, json_t *lightmaps);
