#include "coordinator/import/model/scene_size.h"

#include "coordinator/import/model/primitive.h"

enum { MAX_VERTICES = 3 << 27, MAX_INSTANCES = 1 << 22 };

struct mesh_size {
    uint64_t triangles, vertices, parts;
    bool counted;
};

/* Vertices that a primitive shares with the one before it count once. */
static void count_mesh(const struct document *document, const json_t *json, struct mesh_size *mesh)
{
    const json_t *primitive, *before = NULL;
    size_t i;
    json_array_foreach (json_object_get(json, "primitives"), i, primitive) {
        size_t triangles = primitive_triangle_count(document, primitive);
        if (!triangles)
            continue;
        mesh->parts++;
        mesh->triangles += triangles;
        mesh->vertices +=
            primitives_share_vertices(primitive, before) ? 0 : primitive_vertex_count(document, primitive);
        before = primitive;
    }
    mesh->counted = true;
}

static bool refuse_size(const struct document *document, const char *node, struct error *error)
{
    return fail(error,
                "%s: passes a limit at node '%s': a scene may have %d triangles, %d vertices and %d instances of "
                "primitives; a mesh counts once for all its instances that have `lightmap: false`",
                document->path, node, MAX_TRIANGLES, MAX_VERTICES, MAX_INSTANCES);
}

bool scene_size_check(const struct hierarchy *hierarchy, uint64_t *all_triangles, struct error *error)
{
    const struct document *document = hierarchy->document;
    struct mesh_size *meshes = allocate(gltf_count(document, "meshes"), sizeof *meshes);
    const struct node *node = hierarchy->nodes, *end = node + hierarchy->count;
    uint64_t triangles = 0, vertices = 0, instances = 0;
    for (; node < end; node++) {
        if (!node->in_scene || !json_object_get(node->json, "mesh"))
            continue;
        struct mesh_size *mesh = &meshes[gltf_size(node->json, "mesh")];
        if (!mesh->counted || node_is_posed(node)) {
            *mesh = (struct mesh_size){0};
            count_mesh(document, gltf_follow(document, "meshes", node->json, "mesh"), mesh);
            triangles += mesh->triangles, vertices += mesh->vertices;
        }
        *all_triangles += mesh->triangles;
        if (triangles > MAX_TRIANGLES || vertices > MAX_VERTICES || (instances += mesh->parts) > MAX_INSTANCES)
            break;
    }
    free(meshes);
    if (node < end)
        return refuse_size(document, node->name, error);
    return triangles || fail(error, "%s: its scene has no triangles, so there is nothing to bake", document->path);
}

bool scene_size_check_copies(const struct document *document, const struct model *model, struct error *error)
{
    bool *counted = allocate(model->prototype_count, sizeof *counted);
    const struct instance *instance = model->instances, *end = instance + model->instance_count;
    for (uint64_t triangles = 0; instance < end; instance++) {
        if (instance->prototype == NONE || !counted[instance->prototype])
            triangles += model->primitives[instance->primitive].triangle_count;
        if (instance->prototype != NONE)
            counted[instance->prototype] = true;
        if (triangles > MAX_TRIANGLES)
            break;
    }
    free(counted);
    return instance == end || refuse_size(document, instance->name, error);
}
