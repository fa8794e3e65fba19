#include "jobs/sketch/sketch.h"

#include <meshoptimizer.h>
#include <stb_image_write.h>
#include <string.h>

#include "common/file.h"
#include "coordinator/import/gltf/gltf.h"

enum { GL_NEAREST = 9728, GL_LINEAR = 9729 };

struct sketch sketch_create(void)
{
    return (struct sketch){{
        .path = text_format("sketch"),
        .root = json_pack("{s{ss} si s[{s[]}]}", "asset", "version", "2.0", "scene", 0, "scenes", "nodes"),
    }};
}

void sketch_free(struct sketch *sketch)
{
    document_free(&sketch->document);
}

bool sketch_save(const struct sketch *sketch, const char *path, struct error *error)
{
    struct bytes glb = {0};
    bool saved = document_to_glb(&sketch->document, &glb, error) && file_write(path, glb.data, glb.size, error);
    free(glb.data);
    return saved;
}

json_t *sketch_item(const struct sketch *sketch, const char *list, int index)
{
    return gltf_item(&sketch->document, list, index);
}

int sketch_push(struct sketch *sketch, const char *list, json_t *item)
{
    return gltf_append(sketch->document.root, list, item);
}

void sketch_extend(struct sketch *sketch, json_t *object, const char *extension, json_t *value)
{
    gltf_extend(sketch->document.root, object, extension, value);
}

/* stb hands over a whole PNG in one call. */
static void append_png(void *context, void *data, int size)
{
    struct sketch *sketch = context;
    json_int_t view = document_append_view(&sketch->document, data, size);
    sketch_push(sketch, "images", json_pack("{sI ss}", "bufferView", view, "mimeType", "image/png"));
}

int sketch_texture(struct sketch *sketch, struct sketch_image image)
{
    int source = (int)gltf_count(&sketch->document, "images");
    stbi_write_png_to_func(append_png, sketch, image.width, image.height, 4, image.pixels, 0);
    int filter = image.smooth ? GL_LINEAR : GL_NEAREST;
    int sampler = sketch_push(sketch, "samplers", json_pack("{si si}", "magFilter", filter, "minFilter", filter));
    return sketch_push(sketch, "textures", json_pack("{si si}", "source", source, "sampler", sampler));
}

int sketch_material(struct sketch *sketch, struct sketch_material material)
{
    json_t *base = json_pack("{s[ffff] si}", "baseColorFactor", material.albedo.x, material.albedo.y, material.albedo.z,
                             material.alpha_mode ? material.alpha : 1, "metallicFactor", 0);
    if (material.texture.pixels)
        json_object_set_new(base, "baseColorTexture",
                            json_pack("{si}", "index", sketch_texture(sketch, material.texture)));
    json_t *item = json_pack("{ss* so ss* sb}", "name", material.name, "pbrMetallicRoughness", base, "alphaMode",
                             material.alpha_mode, "doubleSided", material.double_sided);
    vec3 emission = material.emission;
    float strength = largest(emission);
    if (strength > 0) {
        json_object_set_new(item, "emissiveFactor",
                            gltf_triple((vec3){emission.x / strength, emission.y / strength, emission.z / strength}));
        sketch_extend(sketch, item, "KHR_materials_emissive_strength", json_pack("{sf}", "emissiveStrength", strength));
    }
    if (material.transmission > 0)
        sketch_extend(sketch, item, "KHR_materials_transmission",
                      json_pack("{sf}", "transmissionFactor", material.transmission));
    return sketch_push(sketch, "materials", item);
}

int sketch_floats(struct sketch *sketch, const float *values, size_t count, uint32_t width)
{
    static const char *const types[17] = {[1] = "SCALAR", "VEC2", "VEC3", "VEC4", [16] = "MAT4"};
    json_int_t view = document_append_view(&sketch->document, values, count * width * sizeof *values);
    json_t *accessor = json_pack("{sI sI si ss}", "bufferView", view, "count", (json_int_t)count, "componentType",
                                 COMPONENT_FLOAT, "type", types[width]);
    for (uint32_t column = 0; column < width; column++) {
        float low = 1e38f, high = -1e38f;
        for (size_t i = 0; i < count; i++)
            if (isfinite(values[i * width + column])) {
                low = lesser(low, values[i * width + column]);
                high = greater(high, values[i * width + column]);
            }
        gltf_append(accessor, "min", json_real(low));
        gltf_append(accessor, "max", json_real(high));
    }
    return sketch_push(sketch, "accessors", accessor);
}

static const struct {
    const char *name;
    unsigned needs;
    size_t offset;
    uint32_t width;
} columns[] = {
    {"POSITION", 0, offsetof(struct shape_corner, position), 3},
    {"NORMAL", SHAPE_NORMALS, offsetof(struct shape_corner, normal), 3},
    {"TEXCOORD_0", SHAPE_UVS, offsetof(struct shape_corner, uv), 2},
    {"TEXCOORD_1", SHAPE_LIGHTMAP_UVS, offsetof(struct shape_corner, lightmap_uv), 2},
    {"COLOR_0", SHAPE_COLOURS, offsetof(struct shape_corner, colour), 4},
};

int sketch_primitive(struct sketch *sketch, int mesh, struct shape shape, int material)
{
    struct meshopt_Stream streams[COUNT_OF(columns)];
    const char *names[COUNT_OF(columns)];
    size_t stream_count = 0, count = shape.corner_count;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (!(columns[i].needs & ~shape.attributes)) {
            names[stream_count] = columns[i].name;
            streams[stream_count++] = (struct meshopt_Stream){(char *)shape.corners + columns[i].offset,
                                                              columns[i].width * sizeof(float), sizeof *shape.corners};
        }
    uint32_t *indices = allocate(count, sizeof *indices);
    size_t vertex_count = meshopt_generateVertexRemapMulti(indices, NULL, count, count, streams, stream_count);
    json_t *attributes = json_object();
    float *values = allocate(vertex_count, sizeof(vec4));
    for (size_t i = 0; i < stream_count; i++) {
        uint32_t width = streams[i].size / sizeof(float);
        for (size_t corner = 0; corner < count; corner++)
            memcpy(values + indices[corner] * width, (const char *)streams[i].data + corner * streams[i].stride,
                   streams[i].size);
        json_object_set_new(attributes, names[i], json_integer(sketch_floats(sketch, values, vertex_count, width)));
    }
    int index_accessor = accessor_append_corners(&sketch->document, indices, count);
    free(values);
    free(indices);
    free(shape.corners);
    return gltf_append(sketch_item(sketch, "meshes", mesh), "primitives",
                       json_pack("{so si so*}", "attributes", attributes, "indices", index_accessor, "material",
                                 material == NO_MATERIAL ? NULL : json_integer(material)));
}

int sketch_mesh(struct sketch *sketch, struct shape shape, int material)
{
    int mesh = sketch_push(sketch, "meshes", json_object());
    sketch_primitive(sketch, mesh, shape, material);
    return mesh;
}

int sketch_node(struct sketch *sketch, int mesh, struct sketch_node node)
{
    json_t *item = json_pack("{ss* so*}", "name", node.name, "mesh", mesh == NO_MESH ? NULL : json_integer(mesh));
    const double *at = node.translation;
    vec4 turn = node.rotation;
    if (at[0] != 0 || at[1] != 0 || at[2] != 0)
        json_object_set_new(item, "translation", json_pack("[fff]", at[0], at[1], at[2]));
    if (length3(xyz(turn)) > 0)
        json_object_set_new(item, "rotation", json_pack("[ffff]", turn.x, turn.y, turn.z, turn.w));
    if (largest(abs3(node.scale)) > 0)
        json_object_set_new(item, "scale", gltf_triple(node.scale));
    int index = sketch_push(sketch, "nodes", item);
    gltf_append(sketch_item(sketch, "scenes", 0), "nodes", json_integer(index));
    return index;
}

void sketch_adopt(struct sketch *sketch, int parent, int child)
{
    json_t *roots = json_object_get(sketch_item(sketch, "scenes", 0), "nodes");
    for (size_t i = 0; i < json_array_size(roots); i++)
        if (json_integer_value(json_array_get(roots, i)) == child)
            json_array_remove(roots, i);
    gltf_append(sketch_item(sketch, "nodes", parent), "children", json_integer(child));
}

int sketch_add(struct sketch *sketch, const char *name, struct shape shape, int material)
{
    return sketch_node(sketch, sketch_mesh(sketch, shape, material), (struct sketch_node){.name = name});
}

vec4 rotation_about(vec3 axis, float angle)
{
    return with_w(scaled(normalised(axis), sinf(angle / 2)), cosf(angle / 2));
}

vec4 rotation_towards(vec3 direction)
{
    float level = hypotf(direction.x, direction.z);
    vec4 yaw = rotation_about((vec3){0, 1, 0}, level > 0 ? atan2f(-direction.x, -direction.z) : 0);
    vec4 pitch = rotation_about((vec3){1, 0, 0}, atan2f(direction.y, level));
    return (vec4){yaw.w * pitch.x, yaw.y * pitch.w, -yaw.y * pitch.x, yaw.w * pitch.w};
}

static int aimed_node(struct sketch *sketch, const char *name, vec3 at, vec3 direction)
{
    struct sketch_node node = {name, {at.x, at.y, at.z}, .rotation = rotation_towards(direction)};
    return sketch_node(sketch, NO_MESH, node);
}

int sketch_light(struct sketch *sketch, struct sketch_light light)
{
    static const char extension[] = "KHR_lights_punctual";
    json_t *item = json_pack("{ss sf so* so*}", "type", light.type, "intensity", light.intensity, "color",
                             largest(light.colour) > 0 ? gltf_triple(light.colour) : NULL, "range",
                             light.range > 0 ? json_real(light.range) : NULL);
    if (strcmp(light.type, "spot") == 0)
        json_object_set_new(item, "spot",
                            json_pack("{sf sf}", "innerConeAngle", light.inner_angle, "outerConeAngle",
                                      light.outer_angle > 0 ? light.outer_angle : PI / 4));
    json_t *root = sketch->document.root;
    sketch_extend(sketch, root, extension, json_object());
    int index = gltf_append(gltf_extension(root, extension), "lights", item);
    vec3 direction = length3(light.direction) > 0 ? light.direction : (vec3){0, -1, 0};
    int node = aimed_node(sketch, light.name, light.position, direction);
    sketch_extend(sketch, sketch_item(sketch, "nodes", node), extension, json_pack("{si}", "light", index));
    return node;
}

int sketch_camera(struct sketch *sketch, vec3 position, vec3 target, float vertical_fov)
{
    json_t *camera =
        json_pack("{ss s{sf sf}}", "type", "perspective", "perspective", "yfov", vertical_fov, "znear", 0.05);
    int node = aimed_node(sketch, "camera", position, minus(target, position));
    json_object_set_new(sketch_item(sketch, "nodes", node), "camera",
                        json_integer(sketch_push(sketch, "cameras", camera)));
    return node;
}
