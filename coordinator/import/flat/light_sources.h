/* Which light group each source of a flat scene belongs to, and copies of the scene with other factors on them. */
#pragma once

#include "coordinator/import/flat/sky.h"
#include "coordinator/import/model/model.h"

/* It owns its arrays. A zeroed one is empty. */
struct light_sources {
    uint32_t *light_groups, *material_groups; /* for each of the scene's lights and materials */
    struct sky_image *skies;                  /* for each group */
    size_t group_count;
};

/* The skies are left black. */
struct light_sources light_sources_create(const struct document *document, const struct model *model,
                                          const struct job *job, const struct scene *scene);
void light_sources_free(struct light_sources *sources);

/* A scene with lights, materials and perhaps a sky of its own. It borrows the other arrays. */
struct relit_scene {
    struct scene scene;
    struct sky_image sky;
};

/* Multiplies each group's sources by its factor. The lights keep their numbers. */
struct relit_scene relit_scene_create(const struct scene *scene, const struct light_sources *sources,
                                      const vec3 *factors);

/* Returns the scene as one group alone lights it. */
struct relit_scene relit_scene_of_group(const struct scene *scene, const struct light_sources *sources, uint32_t group);

/* Returns a copy with the same light. */
struct relit_scene relit_scene_copy(const struct scene *scene);
void relit_scene_scale_emission(struct relit_scene *relit, uint32_t material, vec3 factor);

/* Removes the lights that have no intensity, which the tracers do not expect. */
void relit_scene_drop_dark_lights(struct relit_scene *relit);
void relit_scene_free(struct relit_scene *relit);
