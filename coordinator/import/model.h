/* What a document places in the world, after the job's rules. */
#pragma once

#include "coordinator/import/document.h"
#include "coordinator/job/job.h"

/* A glTF primitive as a list of triangles, in the space of its mesh. */
struct primitive {
    uint32_t mesh, index; /* in the document */
    uint32_t vertex_count, triangle_count;
    vec3 *positions;    /* in the default pose */
    vec3 *normals;      /* or NULL */
    vec2 *lightmap_uvs; /* TEXCOORD_1, or NULL */
    uint32_t *corners;  /* three a triangle: vertices as the document's accessors number them */
};

/* A primitive at a node that is there for the bake. Instance i is surface i of the flat scene, and its triangles
 * follow each other there as in the primitive, those of no area too. A node's instances follow each other. */
struct instance {
    const char *name; /* of the node, or one made up for it; lives as long as the model */
    uint32_t node, primitive;
    double matrix[3][4]; /* from the mesh's space to the file's */
    bool mirrored;       /* the flat scene has its second and third corners swapped */
    uint32_t first_triangle;

    bool lightmapped;
    int32_t priority;
    float texel_scale;
    enum uv_policy uvs;
};

struct model {
    struct primitive *primitives;
    struct instance *instances;
    struct job_view *cameras; /* the document's own */
    size_t primitive_count, instance_count, camera_count;
    double origin[3]; /* of the flat scene, in the file's space */

    /* Of the scene as its file has it, each instance counted: */
    uint64_t triangle_count, light_count;
    double area;
};

bool model_build(const struct document *document, const struct job *job, struct model *model, struct warnings *warnings,
                 struct error *error);
void model_free(struct model *model);

/* A camera relative to the flat scene's origin. */
struct view model_view(const struct model *model, const struct job_view *view);
