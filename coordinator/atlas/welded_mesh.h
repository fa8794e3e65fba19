/* The scene by what needs unwrapping: each mesh once for every way in which it is stretched, or crossed by walls. */
#pragma once

#include "coordinator/atlas/chart.h"
#include "coordinator/atlas/patch.h"
#include "coordinator/survey/walls.h"

/* A mesh at a node: a run of instances, one for each primitive. */
struct object {
    uint32_t first_instance;
    double scale; /* from the shape's units to the scene's, times the node's texel_scale */
};

/* The UVs that a mesh came with. */
struct authored {
    struct charting charting; /* one chart of all; empty if there is nothing to keep */
    uint32_t *islands;        /* owned: for each triangle, the part that it hangs together with in UV */
    uint32_t island_count;
    const char *flaw; /* what makes them unusable at any size, or NULL */
};

/* Where one object stands in the flat scene, and the thin walls that cross it there. */
struct situation {
    const struct scene *scene;
    struct wall *walls; /* owned */
    size_t wall_count;
    uint32_t first_triangle;
    bool mirrored;
    float texel; /* the side of one */
};

/* `triangle` and `corner` are as the shape numbers them. */
vec3 situation_corner(const struct situation *situation, uint32_t triangle, uint32_t corner);

struct shape {
    const struct primitive *primitives; /* a run of the model's */
    uint32_t first_primitive, primitive_count;
    uint32_t *first_triangles; /* owned: of each primitive, and the end of the last */
    enum uv_policy uvs;
    vec3 axes[3];           /* the mesh's, stretched as its objects stretch them, at about unit length */
    struct object *objects; /* owned, smallest first */
    size_t object_count;
    struct situation situation; /* of the first, which stands for all */

    struct patch surface; /* a face for every triangle, with equal positions welded */
    double area;
    struct authored authored;
    struct charting generated; /* empty until it is needed */
};

struct shapes {
    struct shape *items; /* owned */
    size_t count;
};

/* The shapes of all lightmapped objects, welded, with their authored UVs read. */
struct shapes shapes_find(const struct model *model);
void shapes_free(struct shapes *shapes);

/* Finds the walls that are too thin for about this many texels to a unit of the scene. May add shapes. */
void shapes_situate(struct shapes *shapes, const struct model *model, const struct ground *ground, double density);

/* Another of the same mesh and stretch, with no objects yet. */
struct shape shape_twin(const struct shape *shape);

/* Of all their objects: the texels that a density of 1 would give them. */
double shapes_area(const struct shapes *shapes);

/* Makes the surface, with no twins yet. */
void shape_weld(struct shape *shape);

/* Finds the surface's twins, once its texel is set. */
void shape_join(struct shape *shape);

/* Generates the charts of several shapes, for about this many texels to a unit of the scene. */
void shapes_unwrap(struct shape **shapes, size_t count, double density);

void shape_read_uvs(struct shape *shape);

/* What becomes of authored UVs at a size. */
struct verdict {
    double widening;  /* from 1 to 2 */
    const char *flaw; /* or NULL */
};

/* `density` is in texels to a unit of the shape, and `room` is the longest side that fits on a page. */
struct verdict shape_judge_uvs(const struct shape *shape, double density, uint32_t room);

/* If any of the charts is longer than `room` texels at `scale`, or is generated and crossed by a wall, gives a copy in
 * which none is. */
void shape_cut_charts(const struct shape *shape, const struct charting *whole, point scale, uint32_t room,
                      struct charting *cut);
