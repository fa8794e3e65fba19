#include "coordinator/import/foreign/conversion.h"

#include <string.h>

#include "common/file.h"

struct node_converter {
    struct document *document;
    const struct aiScene *scene;
    json_t **primitives; /* of each of assimp's meshes, or NULL */
    json_t *meshes;      /* each glTF mesh's index, keyed by the bytes of a node's list of assimp meshes */
    json_t *nodes;       /* by name */
};

/* Returns the index of the node's glTF mesh, or NULL if it has no triangles. Nodes with the same assimp meshes share
 * one. */
static json_t *mesh_of(struct node_converter *converter, const struct aiNode *node)
{
    json_t *primitives = json_array();
    for (size_t i = 0; i < node->mNumMeshes; i++)
        json_array_append(primitives, converter->primitives[node->mMeshes[i]]);
    const char *key = (const char *)node->mMeshes;
    size_t length = node->mNumMeshes * sizeof *node->mMeshes;
    if (json_array_size(primitives) && !json_object_getn(converter->meshes, key, length)) {
        json_t *mesh = json_pack("{so so}", "name", json_text(node->mName.data), "primitives", primitives);
        json_object_setn_new_nocheck(converter->meshes, key, length,
                                     json_integer(gltf_append(converter->document->root, "meshes", mesh)));
    }
    return length ? json_object_getn(converter->meshes, key, length) : NULL;
}

static json_t *convert_matrix(const struct aiMatrix4x4 *matrix)
{
    float rows[4][4];
    memcpy(rows, matrix, sizeof rows);
    json_t *columns = json_array();
    for (int i = 0; i < 16; i++)
        json_array_append_new(columns, json_real(rows[i % 4][i / 4]));
    return columns;
}

/* Skins and animations are not converted, but the nodes that they would move are marked. */
static void mark_moving(json_t *node)
{
    json_object_set_new(node, "extras", json_pack("{sb}", EXTRA_MOVES, true));
}

static json_int_t convert_node(struct node_converter *converter, const struct aiNode *node)
{
    json_t *json = json_pack("{so* sO* so}", "name", node->mParent ? json_text(node->mName.data) : NULL, "mesh",
                             mesh_of(converter, node), "matrix", convert_matrix(&node->mTransformation));
    json_int_t index = gltf_append(converter->document->root, "nodes", json);
    json_object_set_new_nocheck(converter->nodes, node->mName.data, json_incref(json));
    if (node->mNumMeshes && converter->scene->mMeshes[node->mMeshes[0]]->mNumBones)
        mark_moving(json);
    for (size_t i = 0; i < node->mNumChildren; i++)
        gltf_append(json, "children", json_integer(convert_node(converter, node->mChildren[i])));
    return index;
}

static double setting(const struct aiMetadata *settings, const char *name, double otherwise)
{
    for (size_t i = 0; settings && i < settings->mNumProperties; i++) {
        const struct aiMetadataEntry *entry = &settings->mValues[i];
        if (strcmp(settings->mKeys[i].data, name) == 0)
            return entry->mType == AI_INT32    ? *(int32_t *)entry->mData
                   : entry->mType == AI_FLOAT  ? *(float *)entry->mData
                   : entry->mType == AI_DOUBLE ? *(double *)entry->mData
                                               : otherwise;
    }
    return otherwise;
}

/* Converts to metres with +Y up. An FBX's root has no transform of its own, so this may replace the one that newer
 * versions of assimp put there. */
static json_t *fbx_root_matrix(const struct aiMetadata *settings)
{
    static const char *const axes[3][2] = {
        {"CoordAxis", "CoordAxisSign"}, {"UpAxis", "UpAxisSign"}, {"FrontAxis", "FrontAxisSign"}};
    double metres = setting(settings, "UnitScaleFactor", 1) / 100;
    json_t *columns = json_array();
    for (int i = 0; i < 16; i++) {
        int row = i % 4, column = i / 4;
        bool taken = row < 3 && setting(settings, axes[row][0], row) == column;
        json_array_append_new(columns, json_real(taken ? metres * setting(settings, axes[row][1], 1) : i == 15));
    }
    return columns;
}

/* Exporters often key every node, so a channel counts only if its values change. */
static bool is_moved(const struct aiNodeAnim *channel)
{
    float change = 0;
    for (size_t i = 1; i < channel->mNumPositionKeys; i++) {
        vec3 first = vec3_of(channel->mPositionKeys[0].mValue);
        change = fmaxf(change,
                       length3(minus(vec3_of(channel->mPositionKeys[i].mValue), first)) / (1 + length3(first) / 100));
    }
    for (size_t i = 1; i < channel->mNumScalingKeys; i++) {
        vec3 first = vec3_of(channel->mScalingKeys[0].mValue);
        change = fmaxf(change, length3(minus(vec3_of(channel->mScalingKeys[i].mValue), first)) / length3(first));
    }
    for (size_t i = 1; i < channel->mNumRotationKeys; i++) {
        struct aiQuaternion a = channel->mRotationKeys[0].mValue, b = channel->mRotationKeys[i].mValue;
        change = fmaxf(change, length3((vec3){a.x - b.x, a.y - b.y, a.z - b.z}));
    }
    return change > 1e-4f;
}

static void mark_animated(const struct node_converter *converter)
{
    for (size_t i = 0; i < converter->scene->mNumAnimations; i++)
        for (size_t j = 0; j < converter->scene->mAnimations[i]->mNumChannels; j++) {
            const struct aiNodeAnim *channel = converter->scene->mAnimations[i]->mChannels[j];
            if (is_moved(channel))
                mark_moving(json_object_get(converter->nodes, channel->mNodeName.data));
        }
}

bool convert_with_assimp(struct loader *loader, struct bytes file)
{
    struct document *document = loader->document;
    struct conversion conversion = {.loader = loader, .described = json_object(), .images = json_object()};
    document->root = json_pack("{s{ss ss} si s[{s[i]}]}", "asset", "version", "2.0", "generator",
                               "Lightfarm, with assimp", "scene", 0, "scenes", "nodes", 0);
    if (!conversion_read(&conversion, file))
        return false;
    convert_materials(&conversion);
    const struct aiScene *scene = conversion.scene;
    struct node_converter converter = {document, scene, allocate(scene->mNumMeshes, sizeof(json_t *)), json_object(),
                                       json_object()};
    for (size_t i = 0; i < scene->mNumMeshes; i++)
        converter.primitives[i] = convert_primitive(&conversion, i);
    convert_node(&converter, scene->mRootNode);
    free(converter.primitives);
    mark_animated(&converter);
    if (path_has_extension(document->path, ".fbx"))
        json_object_set_new(gltf_item(document, "nodes", 0), "matrix", fbx_root_matrix(scene->mMetaData));
    if (scene->mNumLights)
        warn(loader->warnings,
             "%s: its %u lamps have no physical units and are left out; `lights` with a `node` puts one back",
             document->path, scene->mNumLights);
    return true;
}
