/* Turns a model into the flat scene: the arrays in world space that are traced. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/import/model/model.h"

/* Fills the settings, geometry, materials and images. It opens no file, so it also works from an archive. */
bool flatten_surfaces(const struct document *document, const struct model *model, const struct job *job,
                      struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                      struct error *error);

/* Adds the lamps, sky and probes after that, and reads the files that the job names for them. */
bool flatten_lights(const struct document *document, const struct model *model, const struct job *job,
                    struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                    struct error *error);

/* Empties an array of factors that changes nothing. */
void drop_if_all_one(float **factors, uint32_t *count);
