/* Adapts an exported scene to glTFast, Unity's importer. */
#pragma once

#include <jansson.h>

/* Changes the glTF and the manifest's `lights`, once both are otherwise complete. */
void gltfast_adapt(json_t *root, json_t *lights);
