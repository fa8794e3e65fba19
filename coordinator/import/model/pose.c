/* Applies morph targets and skins in their default pose, before any animation plays. */
#include <stdio.h>

#include "coordinator/import/model/primitive.h"

enum { JOINTS_IN_A_SET = 4 };

static bool add_target(const struct document *document, const struct primitive *primitive, const json_t *target,
                       const char *name, float weight, vec3 *values, struct error *error)
{
    struct elements deltas = {0};
    if (values && weight != 0 && !target_read(document, primitive, target, name, &deltas, error))
        return false;
    for (size_t i = 0; i < deltas.count; i++)
        values[i] = plus_scaled(values[i], elements_vec3(&deltas, i), weight);
    free(deltas.bytes.data);
    return true;
}

static bool morph(const struct document *document, const struct node *node, struct primitive *primitive,
                  struct error *error)
{
    const json_t *weights = json_object_get(node->json, "weights"), *target;
    if (!weights)
        weights = json_object_get(gltf_item(document, "meshes", primitive->mesh), "weights");
    size_t i;
    json_array_foreach (json_object_get(primitive_json(document, primitive), "targets"), i, target) {
        float weight = (float)json_number_value(json_array_get(weights, i));
        if (!add_target(document, primitive, target, "POSITION", weight, primitive->positions, error)
            || !add_target(document, primitive, target, "NORMAL", weight, primitive->normals, error))
            return false;
    }
    return true;
}

struct skeleton {
    struct matrix *joints; /* from the mesh's space to the file's */
    size_t count;
};

static bool read_skeleton(const struct hierarchy *hierarchy, const json_t *skin, struct skeleton *skeleton,
                          struct error *error)
{
    const json_t *joints = json_object_get(skin, "joints"), *index = json_object_get(skin, "inverseBindMatrices");
    struct elements binds = {0};
    if (index && !accessor_read_as(hierarchy->document, index, "inverseBindMatrices", 16, 16, &binds, error))
        return false;
    *skeleton = (struct skeleton){allocate(json_array_size(joints), sizeof(struct matrix)), json_array_size(joints)};
    for (size_t i = 0; i < skeleton->count; i++) {
        double columns[16];
        for (uint32_t j = 0; j < 16; j++)
            columns[j] = i < binds.count ? elements_value(&binds, i, j) : j % 5 == 0;
        struct matrix bind = matrix_from_columns(columns);
        skeleton->joints[i] = matrix_product(&hierarchy_node(hierarchy, json_array_get(joints, i))->world, &bind);
    }
    free(binds.bytes.data);
    return true;
}

/* A vertex's joints, weighted and summed. */
struct skin_blend {
    struct matrix matrix;
    double weight;
};

static void add_joint(struct skin_blend *blend, const struct skeleton *skeleton, double joint, double weight)
{
    if (!(weight > 0 && joint >= 0 && joint < (double)skeleton->count))
        return;
    blend->weight += weight;
    for (int i = 0; i < 12; i++)
        blend->matrix.rows[i / 4][i % 4] += weight * skeleton->joints[(size_t)joint].rows[i / 4][i % 4];
}

static bool blend_joints(const struct document *document, const struct primitive *primitive,
                         const struct skeleton *skeleton, struct skin_blend *blends, struct error *error)
{
    for (unsigned set = 0;; set++) {
        char joints_name[32], weights_name[32];
        snprintf(joints_name, sizeof joints_name, "JOINTS_%u", set);
        snprintf(weights_name, sizeof weights_name, "WEIGHTS_%u", set);
        struct elements joints, weights = {0};
        bool read = attribute_read(document, primitive, joints_name, 4, 4, &joints, error)
                    && attribute_read(document, primitive, weights_name, 4, 4, &weights, error);
        for (size_t i = 0; joints.count && i < weights.count; i++)
            for (uint32_t j = 0; j < JOINTS_IN_A_SET; j++)
                add_joint(&blends[i], skeleton, elements_value(&joints, i, j), elements_value(&weights, i, j));
        free(joints.bytes.data);
        free(weights.bytes.data);
        if (!read || !joints.count)
            return read;
    }
}

/* A vertex with no joint weights uses the node's transform. */
static void move_vertices(const struct node *node, const struct skin_blend *blends, struct primitive *primitive)
{
    for (uint32_t i = 0; i < primitive->vertex_count; i++) {
        const struct skin_blend blend = blends[i].weight > 0 ? blends[i] : (struct skin_blend){node->world, 1};
        double sum[3];
        matrix_apply(blend.matrix.rows, primitive->positions[i], sum);
        primitive->positions[i] = (vec3){sum[0] / blend.weight, sum[1] / blend.weight, sum[2] / blend.weight};
        struct matrix for_normals = matrix_for_normals(&blend.matrix);
        if (primitive->normals)
            primitive->normals[i] = matrix_apply_to_direction(&for_normals, primitive->normals[i]);
    }
}

bool primitive_pose(const struct hierarchy *hierarchy, const struct node *node, struct primitive *primitive,
                    struct error *error)
{
    const json_t *skin = gltf_follow(hierarchy->document, "skins", node->json, "skin");
    if (!morph(hierarchy->document, node, primitive, error))
        return false;
    if (!skin)
        return true;
    struct skeleton skeleton = {0};
    struct skin_blend *blends = allocate(primitive->vertex_count, sizeof *blends);
    bool posed = read_skeleton(hierarchy, skin, &skeleton, error)
                 && blend_joints(hierarchy->document, primitive, &skeleton, blends, error);
    if (posed)
        move_vertices(node, blends, primitive);
    free(skeleton.joints);
    free(blends);
    return posed;
}
