/* The model holds the instances, lamps and cameras that a document places in the world, after the job's rules. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "coordinator/import/model/triangle_bounds.h"
#include "coordinator/job/job.h"

#include <assert.h>

/* A double-sided primitive that is lit on both sides is replaced by two single-sided halves. Each has this key in
 * the document, with its enum half. Only the front half casts shadows, since one surface blocks light from both
 * sides. */
#define KEY_HALF "lightfarm_half"
enum half { HALF_NONE, HALF_FRONT, HALF_BACK };

/* An export has the key among a primitive's extras, which this reads too. */
enum half half_of_primitive(const json_t *primitive);

/* A glTF primitive as a list of triangles, in the space of its mesh. A node with a skin or with morph weights of its
 * own has its own copies, posed; a skin poses them in the space of the file. */
struct primitive {
    uint32_t mesh, index; /* in the document */
    uint32_t vertex_count, triangle_count;
    vec3 *positions;               /* in the default pose */
    vec3 *normals;                 /* or NULL */
    vec2 *lightmap_uvs;            /* TEXCOORD_1, or NULL */
    uint32_t *corners;             /* three for each triangle, numbered as in the document's accessors */
    struct triangle_bounds bounds; /* in its own space; zero unless an instance or a rule needs them */
    enum half half;
    bool double_sided;    /* it is drawn from behind too */
    bool shares_vertices; /* It borrows the vertex arrays of the primitive before it. */
};

/* A primitive at a node that takes part in the bake. A node's instances are consecutive. Each is one surface of the
 * flat scene (see model_instance_of_surface). There it shares a prototype, or has all the primitive's triangles in
 * world space, in order and including degenerate ones. */
struct instance {
    const char *name; /* the node's, or a generated one; lives as long as the model */
    uint32_t node, primitive;
    double matrix[3][4];                     /* from the mesh's space to the file's */
    bool mirrored;                           /* If so, the flat scene swaps each triangle's second and third corners. */
    uint32_t prototype;                      /* NONE unless it shares one, which it never does if it is lightmapped */
    uint32_t first_triangle, triangle_count; /* its triangles in world space; it has none if it shares a prototype */
    struct triangle_bounds extent;           /* in the file's space */

    bool lightmapped, casts, shadowless;
    struct light_links links;     /* of its emission */
    uint32_t group, passed_group; /* as in struct surface; a coarser level of detail has a `passed_group` */
    int32_t priority;
    float texel_scale;
    uint32_t page_set; /* Instances share pages only if it is equal. It is 0 if no rule names a `page`. */
    enum uv_policy uvs;
};

/* A lamp that takes part in the bake: one of the scene's, as the job changes it, or one of the job's own. A node's
 * lamp that is not among these was left out, and stays for the engine to light with. */
struct lamp {
    uint32_t node; /* whose KHR_lights_punctual lamp it is, or NONE */
    char *name;    /* of the node that places it, or "lights.0" and so on; owned */
    /* It has no profile or cookie yet. It is mixed if it has a mask_channel, and otherwise baked fully. */
    struct light light;
    const char *ies, *cookie; /* paths that the job owns, or NULL */
    bool moved;               /* whether the job changed its position or direction */
    float bounce_scale;
    uint32_t group; /* among the job's */
    struct light_links links;
};

/* Probes at first + spacing * (i, j, k), with i running fastest. */
struct probe_grid {
    uint32_t counts[3]; /* all 0 if the job asks for no grid */
    double first[3];    /* in the file's space */
    double spacing;
};

/* The primitives of one material at one node, which depict the sky and take no part in the bake. */
struct backdrop {
    uint32_t node, material; /* in the document */
};

struct backdrops {
    struct backdrop *items; /* owned */
    size_t count;
};

/* What the flat scene is for, which decides how much of the document it keeps. */
enum model_use {
    MODEL_FOR_BAKING,   /* Images are shrunk to what the texels can show. */
    MODEL_FOR_PICTURES, /* They are shrunk only to fit in memory. */
    MODEL_VERBATIM,     /* They stay whole, and there are no prototypes, as in the archives of release 1.0.0. */
};

struct model {
    struct primitive *primitives;
    struct instance *instances;
    struct job_view *cameras; /* the document's own */
    struct lamp *lamps;
    char **node_names; /* one for each node of the document, generated if it has none */
    size_t primitive_count, instance_count, camera_count, lamp_count, node_count;
    uint32_t prototype_count; /* Some may have lost all their instances. */
    enum model_use use;
    double origin[3]; /* of the flat scene, in the file's space: the middle of what is lightmapped */
    struct probe_grid probe_grid;
    struct backdrops backdrops;
    uint32_t *link_sets; /* the rows of the flat scene's, from set 1 on */
    uint32_t link_set_count;

    /* These describe the whole scene as its file has it, with each instance counted. */
    uint64_t triangle_count, light_count;
    double area;
    bool has_unmapped; /* Something other than a backdrop is drawn without a lightmap. */
};

bool model_build(const struct document *document, const struct job *job, struct model *model, struct warnings *warnings,
                 struct error *error);

/* Does the same for MODEL_VERBATIM. */
bool model_build_verbatim(const struct document *document, const struct job *job, struct model *model,
                          struct warnings *warnings, struct error *error);

/* Does as model_build, with the backdrops that were found when this scene was first read. */
bool model_rebuild(const struct document *document, const struct job *job, struct backdrops backdrops,
                   struct model *model, struct warnings *warnings, struct error *error);
void model_free(struct model *model);

/* The flat scene has one surface for each of the model's instances. These two convert between them, and
 * flatten_surfaces asserts that they agree with the scene. No other code should assume how they are numbered. */
static inline const struct instance *model_instance_of_surface(const struct model *model, uint32_t surface)
{
    assert(surface < model->instance_count);
    return &model->instances[surface];
}

static inline uint32_t model_surface_of_instance(const struct model *model, size_t instance)
{
    assert(instance < model->instance_count);
    return instance;
}

/* Returns the index of the lamp that each of the flat scene's lights was made from, or NONE, for the caller to free. */
uint32_t *model_lamps_of_lights(const struct model *model, const struct scene *scene);

/* Converts a camera from the file's space to the flat scene's. */
struct view model_view(const struct model *model, const struct job_view *view);

/* Converts a point from the file's space to the flat scene's. */
vec3 model_point(const struct model *model, const double point[3]);

/* Returns words that help to find a part of the scene, as in "material 'Oak', near [1.20, 0.00, -3.00]". The position
 * is the flat scene's, and is given in the file's space. The caller frees them. */
char *model_describe_place(const struct document *document, const struct model *model, uint32_t surface, vec3 position);
