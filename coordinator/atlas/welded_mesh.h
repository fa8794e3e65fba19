/* The scene by what needs unwrapping: each mesh once for every way in which it is stretched, or crossed by walls. */
#pragma once

#include "coordinator/atlas/chart.h"
#include "coordinator/atlas/patch.h"
#include "coordinator/survey/walls.h"

/* A mesh at a node: a run of instances, one for each primitive. */
struct atlas_object {
    uint32_t first_instance;
    double scale; /* from the shape's units to the scene's, times the node's texel_scale */
};

/* The UVs that a mesh came with. */
struct authored_uvs {
    struct chart_set chart_set; /* one chart of all; empty if there is nothing to keep */
    uint32_t *islands;          /* owned: for each triangle, the part that it hangs together with in UV */
    uint32_t island_count;
    const char *problem; /* what makes them unusable at any size, or NULL */
};

/* Where one object stands in the flat scene, and the thin walls that cross it there. */
struct wall_crossings {
    const struct scene *scene;
    struct wall *walls; /* owned */
    size_t wall_count;
    uint32_t first_triangle;
    bool mirrored;
    float texel; /* the side of one */
};

/* `triangle` and `corner` are as the shape numbers them. */
vec3 wall_crossings_corner(const struct wall_crossings *crossings, uint32_t triangle, uint32_t corner);

struct welded_mesh {
    const struct primitive *primitives; /* a run of the model's */
    uint32_t first_primitive, primitive_count;
    uint32_t *first_triangles; /* owned: of each primitive, and the end of the last */
    enum uv_policy uvs;
    vec3 axes[3];                 /* the mesh's, stretched as its objects stretch them, at about unit length */
    struct atlas_object *objects; /* owned, smallest first */
    size_t object_count;
    struct wall_crossings crossings; /* of the first, which stands for all */

    struct patch surface; /* a face for every triangle, with equal positions welded */
    double area;
    struct authored_uvs authored;
    struct chart_set generated; /* empty until it is needed */
};

struct welded_meshes {
    struct welded_mesh *items; /* owned */
    size_t count;
};

/* The shapes of all lightmapped objects, welded, with their authored UVs read. */
struct welded_meshes meshes_find(const struct model *model);
void meshes_free(struct welded_meshes *meshes);

/* Finds the walls that are too thin for about this many texels to a unit of the scene. May add shapes. */
void meshes_find_wall_crossings(struct welded_meshes *meshes, const struct model *model, const struct ground *ground,
                                double density);

/* Another of the same mesh and stretch, with no objects yet. */
struct welded_mesh mesh_clone(const struct welded_mesh *mesh);

/* Of all their objects: the texels that a density of 1 would give them. */
double meshes_area(const struct welded_meshes *meshes);

/* Makes the surface, with no twins yet. */
void mesh_weld(struct welded_mesh *mesh);

/* Finds the surface's twins, once its texel is set. */
void mesh_find_twins(struct welded_mesh *mesh);

/* Generates the charts of several shapes, for about this many texels to a unit of the scene. */
void meshes_unwrap(struct welded_mesh **meshes, size_t count, double density);

void mesh_read_uvs(struct welded_mesh *mesh);

/* What becomes of authored UVs at a size. */
struct uv_check {
    double enlargement;  /* from 1 to 2 */
    const char *problem; /* or NULL */
};

/* `density` is in texels to a unit of the shape, and `room` is the longest side that fits on a page. */
struct uv_check mesh_check_uvs(const struct welded_mesh *mesh, double density, uint32_t max_side);

/* If any of the charts is longer than `room` texels at `scale`, or is generated and crossed by a wall, gives a copy in
 * which none is. */
void mesh_cut_charts(const struct welded_mesh *mesh, const struct chart_set *whole, point scale, uint32_t max_side,
                     struct chart_set *cut);
