/* Validates a glTF tree against a schema once, so that the code that reads it need not check types or indices. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/import/load/loader.h"

enum schema_kind { OBJECT, INDEX, SIZE, NUMBER, NUMBERS, TEXT };

struct schema_rule {
    const char *path; /* keys between slashes; * is each item of a list, and ? each value of an object */
    enum schema_kind kind;
    bool required;
    const char *list;                /* that an INDEX refers to */
    size_t count;                    /* the length of NUMBERS, or the maximum of a SIZE if it is not 0 */
    const struct schema_rule *inner; /* of an OBJECT; ends with a NULL path */
};

#define WITH(...)                                 \
    OBJECT, .inner = (const struct schema_rule[]) \
    {                                             \
        __VA_ARGS__,                              \
        {                                         \
            0                                     \
        }                                         \
    }
#define INTO(items) INDEX, .list = (items)
#define NEEDED .required = true
#define IF_THERE .required = false
#define LAMPS "extensions/KHR_lights_punctual/lights"

static const struct schema_rule texture_use[] = {
    {"index", INTO("textures"), NEEDED},
    {"texCoord", SIZE, IF_THERE},
    {"extensions/KHR_texture_transform", WITH({"offset", NUMBERS, .count = 2}, {"scale", NUMBERS, .count = 2},
                                              {"rotation", NUMBER, IF_THERE}, {"texCoord", SIZE, IF_THERE})},
    {0},
};

static const struct schema_rule material[] = {
    {"pbrMetallicRoughness",
     WITH({"baseColorFactor", NUMBERS, .count = 4}, {"baseColorTexture", OBJECT, .inner = texture_use})},
    {"emissiveFactor", NUMBERS, .count = 3},
    {"emissiveTexture", OBJECT, .inner = texture_use},
    {"alphaMode", TEXT, IF_THERE},
    {"alphaCutoff", NUMBER, IF_THERE},
    {"extensions/KHR_materials_emissive_strength/emissiveStrength", NUMBER, IF_THERE},
    {"extensions/KHR_materials_transmission",
     WITH({"transmissionFactor", NUMBER, IF_THERE}, {"transmissionTexture", OBJECT, .inner = texture_use})},
    {"extensions/KHR_materials_diffuse_transmission",
     WITH({"diffuseTransmissionFactor", NUMBER, IF_THERE}, {"diffuseTransmissionColorFactor", NUMBERS, .count = 3},
          {"diffuseTransmissionTexture", OBJECT, .inner = texture_use},
          {"diffuseTransmissionColorTexture", OBJECT, .inner = texture_use})},
    {"extensions/KHR_materials_pbrSpecularGlossiness",
     WITH({"diffuseFactor", NUMBERS, .count = 4}, {"diffuseTexture", OBJECT, .inner = texture_use})},
    {0},
};

static const struct schema_rule data_place[] = {
    {"bufferView", INTO("bufferViews"), NEEDED},
    {"byteOffset", SIZE, IF_THERE},
    {"componentType", SIZE, IF_THERE},
    {0},
};

static const struct schema_rule accessor[] = {
    {"bufferView", INTO("bufferViews")},
    {"byteOffset", SIZE, IF_THERE},
    {"count", SIZE, NEEDED},
    {"componentType", SIZE, NEEDED},
    {"type", TEXT, NEEDED},
    {"sparse", WITH({"count", SIZE, NEEDED}, {"indices", OBJECT, NEEDED, .inner = data_place},
                    {"values", OBJECT, NEEDED, .inner = data_place})},
    {0},
};

static const struct schema_rule view[] = {
    {"buffer", INTO("buffers"), NEEDED}, {"byteOffset", SIZE, IF_THERE}, {"byteLength", SIZE, NEEDED},
    {"byteStride", SIZE, .count = 256},  {"count", SIZE, IF_THERE},      {0},
};

static const struct schema_rule primitive[] = {
    {"attributes", OBJECT, NEEDED},
    {"attributes/?", INTO("accessors")},
    {"indices", INTO("accessors")},
    {"material", INTO("materials")},
    {"mode", SIZE, .count = 6},
    {"targets/*/?", INTO("accessors")},
    {"extensions/KHR_draco_mesh_compression",
     WITH({"bufferView", INTO("bufferViews"), NEEDED}, {"attributes/?", SIZE, IF_THERE})},
    {0},
};

static const struct schema_rule node[] = {
    {"children/*", INTO("nodes")},
    {"mesh", INTO("meshes")},
    {"skin", INTO("skins")},
    {"camera", INTO("cameras")},
    {"matrix", NUMBERS, .count = 16},
    {"translation", NUMBERS, .count = 3},
    {"rotation", NUMBERS, .count = 4},
    {"scale", NUMBERS, .count = 3},
    {"weights/*", NUMBER, IF_THERE},
    {"extensions/KHR_lights_punctual/light", INTO(LAMPS)},
    {"extensions/EXT_mesh_gpu_instancing/attributes/?", INTO("accessors")},
    {0},
};

static const struct schema_rule lamp[] = {
    {"type", TEXT, NEEDED},
    {"color", NUMBERS, .count = 3},
    {"intensity", NUMBER, IF_THERE},
    {"range", NUMBER, IF_THERE},
    {"spot", WITH({"innerConeAngle", NUMBER, IF_THERE}, {"outerConeAngle", NUMBER, IF_THERE})},
    {0},
};

static const struct schema_rule root[] = {
    {"extensionsUsed/*", TEXT, IF_THERE},
    {"extensionsRequired/*", TEXT, IF_THERE},
    {"buffers/*", WITH({"byteLength", SIZE, NEEDED}, {"uri", TEXT, IF_THERE})},
    {"bufferViews/*", OBJECT, .inner = view},
    {"bufferViews/*/extensions/EXT_meshopt_compression", OBJECT, .inner = view},
    {"accessors/*", OBJECT, .inner = accessor},
    {"images/*", WITH({"bufferView", INTO("bufferViews")}, {"uri", TEXT, IF_THERE})},
    {"samplers/*", WITH({"magFilter", SIZE, IF_THERE}, {"wrapS", SIZE, IF_THERE}, {"wrapT", SIZE, IF_THERE})},
    {"textures/*",
     WITH({"source", INTO("images")}, {"sampler", INTO("samplers")}, {"extensions/?/source", INTO("images")})},
    {"materials/*", OBJECT, .inner = material},
    {"meshes/*", WITH({"primitives/*", OBJECT, .inner = primitive}, {"weights/*", NUMBER, IF_THERE})},
    {"skins/*", WITH({"joints/*", INTO("nodes")}, {"inverseBindMatrices", INTO("accessors")})},
    {"animations/*", WITH({"channels/*", WITH({"sampler", SIZE, NEEDED}, {"target/node", INTO("nodes")})},
                          {"samplers/*/output", INTO("accessors"), NEEDED})},
    {LAMPS "/*", OBJECT, .inner = lamp},
    {"nodes/*", OBJECT, .inner = node},
    {"scenes/*/nodes/*", INTO("nodes")},
    {"scene", INTO("scenes")},
    {0},
};

/* A value and its path from the root, for messages. */
struct json_path {
    const struct json_path *parent;
    json_t *value;
    const char *key; /* NULL for a list's item */
    size_t index;    /* an item's index, or the key's length */
};

static void print_steps(FILE *text, const struct json_path *step)
{
    if (!step->parent)
        return;
    print_steps(text, step->parent);
    if (step->key)
        fprintf(text, "/%.*s", (int)step->index, step->key);
    else
        fprintf(text, "/%zu", step->index);
}

static bool refuse(const struct loader *loader, const struct json_path *step, const char *fault)
{
    char place[256] = "";
    FILE *text = fmemopen(place, sizeof place - 1, "w");
    print_steps(text, step);
    fclose(text);
    return loader_fail(loader, "%s %s; export the scene again", place, fault);
}

/* Also converts a whole number that was written as a real, such as 2.0, to an integer. */
static bool is_whole(const struct json_path *step, double end)
{
    double number = json_number_value(step->value);
    if (!json_is_number(step->value) || number < 0 || number >= end || number != floor(number))
        return false;
    if (json_is_integer(step->value) || !step->parent)
        return true;
    if (step->key)
        json_object_setn_new(step->parent->value, step->key, step->index, json_integer((json_int_t)number));
    else
        json_array_set_new(step->parent->value, step->index, json_integer((json_int_t)number));
    return true;
}

static bool is_numbers(const json_t *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!json_is_number(json_array_get(list, i)))
            return false;
    return json_array_size(list) == count;
}

static bool check_all(const struct loader *loader, const struct json_path *step, const struct schema_rule *rules);

static bool check_value(const struct loader *loader, const struct json_path *step, const struct schema_rule *rule)
{
    switch (rule->kind) {
    case OBJECT:
        return json_is_object(step->value) ? check_all(loader, step, rule->inner)
                                           : refuse(loader, step, "is not an object");
    case INDEX:
        return is_whole(step, (double)gltf_count(loader->document, rule->list))
               || refuse(loader, step, "refers to something that the file does not have");
    case SIZE:
        return is_whole(step, 1.0 + (rule->count ? (double)rule->count : UINT32_MAX))
               || refuse(loader, step, "is not a whole number in its range");
    case NUMBER:
        return json_is_number(step->value) || refuse(loader, step, "is not a number");
    case NUMBERS:
        return is_numbers(step->value, rule->count) || refuse(loader, step, "is not a list of the right numbers");
    default:
        return json_is_string(step->value) || refuse(loader, step, "is not text");
    }
}

static bool check_along(const struct loader *loader, const struct json_path *step, const char *path,
                        const struct schema_rule *rule);

static bool check_each(const struct loader *loader, const struct json_path *step, const char *rest,
                       const struct schema_rule *rule)
{
    size_t index;
    const char *key;
    json_t *value;
    json_array_foreach (step->value, index, value)
        if (!check_along(loader, &(struct json_path){step, value, NULL, index}, rest, rule))
            return false;
    json_object_keylen_foreach (step->value, key, index, value)
        if (!check_along(loader, &(struct json_path){step, value, key, index}, rest, rule))
            return false;
    return true;
}

static bool check_along(const struct loader *loader, const struct json_path *step, const char *path,
                        const struct schema_rule *rule)
{
    if (!*path)
        return check_value(loader, step, rule);
    size_t length = strcspn(path, "/");
    const char *rest = path + length + (path[length] != 0);
    if (json_typeof(step->value) != (*path == '*' ? JSON_ARRAY : JSON_OBJECT))
        return refuse(loader, step, *path == '*' ? "is not a list" : "is not an object");
    if (*path == '*' || *path == '?')
        return check_each(loader, step, rest, rule);
    struct json_path next = {step, json_object_getn(step->value, path, length), path, length};
    if (next.value && !json_is_null(next.value))
        return check_along(loader, &next, rest, rule);
    json_object_deln(step->value, path, length);
    return !rule->required || *rest || refuse(loader, &next, "is missing");
}

static bool check_all(const struct loader *loader, const struct json_path *step, const struct schema_rule *rules)
{
    for (const struct schema_rule *rule = rules; rule && rule->path; rule++)
        if (!check_along(loader, step, rule->path, rule))
            return false;
    return true;
}

/* These are the extensions that are read, and those that do not affect the light. An image that cannot be decoded is
 * refused later, if the bake needs it. */
static bool is_known_extension(const char *name)
{
    static const char *const beginnings[] = {"EXT_mesh_gpu_instancing",
                                             "EXT_meshopt_compression",
                                             "EXT_texture_avif",
                                             "EXT_texture_webp",
                                             "KHR_animation_pointer",
                                             "KHR_draco_mesh_compression",
                                             "KHR_lights_punctual",
                                             "KHR_materials_",
                                             "KHR_mesh_quantization",
                                             "KHR_node_visibility",
                                             "KHR_texture_basisu",
                                             "KHR_texture_transform",
                                             "KHR_xmp",
                                             "MOZ_lightmap",
                                             "MSFT_texture_dds"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

bool gltf_validate(struct loader *loader)
{
    json_t *tree = loader->document->root, *name;
    if (strncmp(gltf_text(tree, "asset/version", ""), "2.", 2) != 0)
        return loader_fail(loader, "is not glTF 2.0, by its asset's version; export it as that");
    size_t i;
    json_array_foreach (json_object_get(tree, "extensionsRequired"), i, name)
        if (json_is_string(name) && !is_known_extension(json_string_value(name)))
            return loader_fail(loader,
                               "needs the extension %s, which Lightfarm cannot read; export the scene without it",
                               json_string_value(name));
    return check_all(loader, &(struct json_path){.value = tree}, root);
}
