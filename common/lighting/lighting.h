/* The tables by which a scene's light is sampled. Every rank makes the same ones. */
#pragma once

#include "kernels/material.h"
#include "kernels/world.h"

/* `cache_pays` says whether the occluder cache is on for this back end when the job leaves that open. */
void lighting_build(const struct scene *scene, bool cache_pays, struct lighting *lighting);

/* Turns on the features that the guide serves. */
void lighting_use_guide(struct lighting *lighting, const struct guide *guide);

/* Whether the light tree is more than one node, so that a guide will have cuts of it. */
static inline bool lighting_has_interior_nodes(const struct lighting *lighting)
{
    return lighting->node_count > LIGHT_ROOT + 1;
}

void lighting_free(struct lighting *lighting);

/* These are the steps of lighting_build. */
void lighting_build_emission_tables(const struct scene *scene, struct lighting *lighting);
void lighting_build_tree(const struct scene *scene, struct lighting *lighting);      /* after those */
void lighting_build_diffusers(const struct scene *scene, struct lighting *lighting); /* after the tree */
void lighting_build_sky(const struct scene *scene, struct lighting *lighting);
void lighting_build_shading_records(const struct scene *scene, struct lighting *lighting);

/* How many pixels of its emission map the interaction's triangle covers. */
float emission_map_pixels(struct surface_interaction interaction);
