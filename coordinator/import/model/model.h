/* What a document places in the world, after the job's rules. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "coordinator/job/job.h"

#include <assert.h>

/* A double-sided primitive that is lit on both sides is replaced by two single-sided halves. Each has this key in the
 * document, with its enum half. The front half alone casts, since one surface stops light from both sides. */
#define KEY_HALF "lightfarm_half"
enum half { HALF_NONE, HALF_FRONT, HALF_BACK, HALF_COARSE_BACK };

/* A glTF primitive as a list of triangles, in the space of its mesh. A node with a skin or with morph weights of its
 * own has its own copies, posed; a skin poses them in the space of the file. */
struct primitive {
    uint32_t mesh, index; /* in the document */
    uint32_t vertex_count, triangle_count;
    vec3 *positions;    /* in the default pose */
    vec3 *normals;      /* or NULL */
    vec2 *lightmap_uvs; /* TEXCOORD_1, or NULL */
    uint32_t *corners;  /* three a triangle: vertices as the document's accessors number them */
    enum half half;
    bool double_sided;    /* it is drawn from behind too */
    bool shares_vertices; /* its vertex arrays are those of the primitive before it, which owns them */
};

/* A primitive at a node that is there for the bake. Instance i is surface i of the flat scene, and its triangles
 * follow each other there as in the primitive, those of no area too. A node's instances follow each other. */
struct instance {
    const char *name; /* of the node, or one made up for it; lives as long as the model */
    uint32_t node, primitive;
    double matrix[3][4]; /* from the mesh's space to the file's */
    bool mirrored;       /* the flat scene has its second and third corners swapped */
    uint32_t first_triangle;

    bool lightmapped, casts;
    uint32_t group, passed_group; /* as in a surface; one that passes a group is a coarser level of detail */
    int32_t priority;
    float texel_scale;
    enum uv_policy uvs;
};

/* A lamp that is there for the bake: the scene's own as the job changes it, or one of the job's. A node's lamp that is
 * not among these was left out, and stays for the engine to light with. */
struct lamp {
    uint32_t node;      /* whose KHR_lights_punctual lamp it is, or NONE */
    char *name;         /* of the node that places it, or "lights.0" and so on; owned */
    struct light light; /* with no profile or cookie yet. It is mixed if it has a mask_channel, and else baked fully */
    const char *ies, *cookie; /* paths of the job's, or NULL */
    bool moved;               /* by the job, from its node's place or aim */
};

/* Probes at first + spacing * (i, j, k), with i running fastest. */
struct probe_grid {
    uint32_t counts[3]; /* 0: the job asks for no grid */
    double first[3];    /* in the file's space */
    double spacing;
};

/* The primitives of one material at one node, which stand for the sky and are not there for the bake. */
struct backdrop {
    uint32_t node, material; /* in the document */
};

struct backdrops {
    struct backdrop *items; /* owned */
    size_t count;
};

struct model {
    struct primitive *primitives;
    struct instance *instances;
    struct job_view *cameras; /* the document's own */
    struct lamp *lamps;
    char **node_names; /* one for each node of the document, made up where it has none */
    size_t primitive_count, instance_count, camera_count, lamp_count, node_count;
    double origin[3]; /* of the flat scene, in the file's space: the middle of what is lightmapped */
    struct probe_grid probe_grid;
    struct backdrops backdrops;

    /* Of the scene as its file has it, each instance counted: */
    uint64_t triangle_count, light_count;
    double area;
};

bool model_build(const struct document *document, const struct job *job, struct model *model, struct warnings *warnings,
                 struct error *error);

/* The same, with the backdrops that were found when this scene was first read. */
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

/* A camera relative to the flat scene's origin. */
struct view model_view(const struct model *model, const struct job_view *view);

/* A point of the file's space, relative to the flat scene's origin. */
vec3 model_point(const struct model *model, const double point[3]);
