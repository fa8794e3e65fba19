/* The meshes to unwrap. A mesh of the model appears once for each way in which its objects stretch it, walls cross it
 * or its charts are hidden. */
#pragma once

#include "common/geometry/thin_walls.h"
#include "coordinator/atlas/chart.h"
#include "coordinator/atlas/patch.h"

/* An object is a mesh at a node: consecutive instances of the model, one for each primitive. */
struct atlas_object {
    uint32_t first_instance;
    double scale; /* from the mesh's units to the scene's, times the node's texel_scale */
    double size;  /* the same without that factor */
};

/* The lightmap UVs that a mesh came with. */
struct authored_uvs {
    struct chart_set chart_set; /* all triangles as one chart; empty if there are no UVs to keep */
    uint32_t *islands;          /* owned; for each triangle, its connected component in UV */
    uint32_t island_count;
    const char *problem; /* what makes them unusable at any size, or NULL */
};

/* One object's triangles in the flat scene, and the thin walls that cross them. */
struct wall_crossings {
    const struct scene *scene;
    const struct thin_wall *walls; /* a range of those in struct welded_meshes */
    size_t wall_count;
    uint32_t first_triangle;
    bool mirrored;
    float texel; /* the side of a texel, in the scene's units */
};

/* Returns a corner's position in the flat scene. `triangle` and `corner` are numbered as in the welded mesh. */
vec3 wall_crossings_corner(const struct wall_crossings *crossings, uint32_t triangle, uint32_t corner);

enum hiding { HIDDEN_NOWHERE, HIDDEN_IN_PART, HIDDEN_WHOLLY };

struct welded_mesh {
    const struct primitive *primitives; /* a range of the model's primitives */
    uint32_t first_primitive, primitive_count;
    uint32_t *first_triangles; /* owned; of each primitive, and then the end of the last */
    enum uv_policy uvs;
    uint32_t page_set;            /* as in struct instance */
    vec3 axes[3];                 /* the stretch that its objects apply, scaled to about unit length */
    struct atlas_object *objects; /* owned, smallest first */
    size_t object_count;
    struct wall_crossings crossings; /* of the first object, which stands for all */

    struct patch surface; /* a face for every triangle, with equal positions welded */
    double area;
    struct authored_uvs authored;
    struct chart_set generated; /* empty until it is needed */

    /* Each of these is owned, and may be NULL. */
    uint8_t *hidden_charts;            /* an enum hiding for each generated chart, that holds at all its objects */
    bool *hidden_triangles;            /* for each of `generated.triangles`, likewise */
    struct hidden_parts *hidden_parts; /* of the other triangles; only with a single object */
    struct vast_chart *vast_charts;    /* for each chart; only with a single object, whose `crossings` are its own */

    bool is_alias; /* It borrows all but these four, its objects and its crossings from another mesh. */
};

static inline enum hiding chart_hiding(const struct welded_mesh *mesh, size_t chart)
{
    return mesh->hidden_charts ? mesh->hidden_charts[chart] : HIDDEN_NOWHERE;
}

struct welded_meshes {
    struct welded_mesh *items; /* owned */
    size_t count;
    struct thin_walls walls;
    struct scene_details *details; /* owned; NULL unless a mesh has vast charts */
};

/* Returns the meshes of all lightmapped objects, welded and with their authored UVs read. */
struct welded_meshes meshes_find(const struct model *model);
void meshes_free(struct welded_meshes *meshes);

/* Returns whether each triangle of the scene is hidden, for the caller to free, or NULL if too little is. Only meshes
 * that have generated charts are tested. `is_thrifty` is as in struct pack_options. */
bool *meshes_find_hidden_triangles(const struct welded_meshes *meshes, const struct model *model,
                                   const struct occluders *occluders, struct messages *helpers, double density,
                                   bool is_thrifty);

/* Finds the walls that are too thin for about `density` texels per unit of the scene. It may add aliases. `hidden` is
 * the result of meshes_find_hidden_triangles. */
void meshes_find_wall_crossings(struct welded_meshes *meshes, const struct model *model,
                                const struct occluders *occluders, struct messages *helpers, double density,
                                const bool *hidden);

/* Adds an alias of mesh `index` for some of its objects, which the caller must take from it. */
void meshes_add_alias(struct welded_meshes *meshes, size_t index, const struct model *model,
                      const struct atlas_object *objects, size_t count);

/* Whether each of its objects may have a copy of it in the export. */
bool mesh_may_be_copied(const struct welded_mesh *mesh);

/* Sets the meshes' `hidden_charts` and `hidden_triangles` from that result. It may add aliases. */
void meshes_mark_hidden_charts(struct welded_meshes *meshes, const struct model *model, const bool *hidden,
                               double density);

/* Returns how much of a generated chart gets the density of hidden faces, given which of the mesh's faces are hidden.
 */
enum hiding chart_hiding_of(const struct welded_mesh *mesh, const struct chart *chart, const bool *hidden_faces);

/* The sort is stable. A plan needs it. */
void meshes_sort_by_page_set(struct welded_meshes *meshes);

/* Returns the area of all objects, weighted by texel_scale: the texels that a density of 1 would give. */
double meshes_area(const struct welded_meshes *meshes);

/* Builds the surface, but not its twins. */
void mesh_weld(struct welded_mesh *mesh);

/* Finds the surface's twins. Its `texel` must be set first. */
void mesh_find_twins(struct welded_mesh *mesh);

/* Generates the charts of several meshes, for about `density` texels per unit of the scene. */
void meshes_unwrap(struct welded_mesh **meshes, size_t count, double density);

void mesh_read_uvs(struct welded_mesh *mesh);

/* The result of checking authored UVs at one density. */
struct uv_check {
    double enlargement;  /* the factor on the density that keeps the islands apart, from 1 to 2 */
    const char *problem; /* or NULL */
};

/* `density` is in texels per unit of the mesh, and `max_side` is the longest side that fits on a page. */
struct uv_check mesh_check_uvs(const struct welded_mesh *mesh, double density, uint32_t max_side);

/* A hidden chart gets this share of the density. That is little enough to cost next to nothing, and still gives roughly
 * the right light if it is seen after all. A vast chart's shares are powers of two, and so never this. */
#define HIDDEN_DENSITY 0.1f

/* If a chart is longer than `max_side` texels at `scale`, or is generated and either vast or crossed by a wall, fills
 * `cut` with a copy in which those are cut. Otherwise it leaves `cut` alone. Returns each resulting chart's share of
 * the density, for the caller to free. */
float *mesh_cut_charts(const struct welded_mesh *mesh, const struct chart_set *whole, point scale, uint32_t max_side,
                       struct chart_set *cut);
