/* Turns a model into the flat scene: the arrays in world space that are traced. */
#pragma once

#include "coordinator/import/flat/light_sources.h"

/* Fills the settings, geometry, materials and images. It opens no file, so it also works from an archive. */
bool flatten_surfaces(const struct document *document, const struct model *model, const struct job *job,
                      struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                      struct error *error);

/* Adds the lamps, sky and probes after that, and reads the files that the job names for them. The scene's sky is the
 * sum of the groups', which may borrow its pixels. */
bool flatten_lights(const struct document *document, const struct model *model, const struct job *job,
                    struct scene *scene, struct light_sources *sources, struct texture_cache *texture_cache,
                    struct warnings *warnings, struct error *error);

/* The step of flatten_lights that adds the links, to a scene that has its lamps. It opens no file. */
void flatten_links(const struct model *model, struct scene *scene);

/* Empties an array of factors that changes nothing. */
void drop_if_all_one(float **factors, uint32_t *count);
