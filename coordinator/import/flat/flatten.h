/* From a model to the flat scene. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/import/model/model.h"

/* Settings, geometry, materials and images. Opens no file, so an archive holds all that it needs. */
bool flatten_surfaces(const struct document *document, const struct model *model, const struct job *job,
                      struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                      struct error *error);

/* Then lamps, sky and probes, with the files that the job names for them. */
bool flatten_lights(const struct document *document, const struct model *model, const struct job *job,
                    struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                    struct error *error);
