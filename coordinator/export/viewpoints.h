/* The places from which a scene is likely to be seen, and what each of them sees. */
#pragma once

#include "common/tracer/tracer.h"
#include "coordinator/atlas/baked_scene.h"

enum { VIEWPOINT_RAYS = 256 };

#define EYE_HEIGHT 1.6f /* metres */
#define HEADROOM 1.9f
#define LEAST_FLOOR_COSINE 0.85f

struct viewpoint {
    float weight; /* how likely it is, beside the others */
    uint32_t hit_count;
    struct hit hits[VIEWPOINT_RAYS]; /* on the fronts of triangles that have a lightmap */
};

/* A zeroed one is empty. */
struct viewpoints {
    struct viewpoint *items; /* owned */
    size_t count;
    struct viewpoint overall; /* has points that are spread over all texels, for when the others see no light */
};

/* They are the job's views, or else the scene's cameras, or else places where a person could stand. */
bool viewpoints_find(const struct baked_scene *baked, struct viewpoints *viewpoints, struct error *error);

/* Spreads points over the surfaces whose normals have at least this y. They go by texels and not by area, so a vast
 * ground gets few. Returns how many there are. */
size_t spread_points(const struct baked_scene *baked, float least_cosine, struct hit *points, size_t most);
