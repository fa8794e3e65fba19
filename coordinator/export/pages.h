/* The lightmaps and their layers as images in an engine's units and forms. */
#pragma once

#include "coordinator/export/outbox.h"
#include "coordinator/export/recipe.h"

/* Writes the images of every page, and appends the manifest's entries to the array `lightmaps`. */
bool pages_export(const struct recipe *recipe, struct outbox *outbox, json_t *lightmaps, struct error *error);

/* Makes each page a texture of the scene. Returns a new array with the MOZ_lightmap of each. */
json_t *pages_embed(const struct recipe *recipe, struct document *output);
