#include "tests/export/exported.h"

#include <stb_image.h>
#include <stdarg.h>
#include <string.h>

#include "common/file.h"
#include "coordinator/import/scene_file.h"

static void run_verb(const char *command, const struct baked *baked, const char *output, const char *const *flags)
{
    const char *words[24] = {LIGHTFARM, command, baked->archive, "-o", output};
    for (size_t i = 0; flags[i]; i++)
        words[5 + i] = flags[i];
    REQUIRE(CHECK_STATUS(command_wait(command_start(words)), 0));
}

static void release_json(void *json)
{
    json_decref(json);
}

static void release_document(void *document)
{
    document_free(document);
    free(document);
}

json_t *read_json(const char *path)
{
    json_t *json = json_load_file(path, 0, NULL);
    REQUIRE(json);
    return test_keep(json, release_json);
}

const struct document *read_glb(const char *path)
{
    struct error error;
    struct document *document = test_keep(allocate(1, sizeof *document), release_document);
    REQUIRE(CHECK_THAT(document_from_glb(path, test_read(path), document, &error), "%s", error.message));
    return document;
}

const struct exported *export_with(const struct baked *baked, const char *folder, const char *const *flags)
{
    struct exported *exported = test_keep(allocate(1, sizeof *exported), free);
    exported->folder = test_path(folder);
    run_verb("export", baked, exported->folder, flags);
    exported->manifest = read_json(test_text("%s/lightmaps.json", exported->folder));
    exported->scene = *read_glb(test_text("%s/scene.glb", exported->folder));
    return exported;
}

struct exr_image render_with(const struct baked *baked, const char *const *flags)
{
    run_verb("render", baked, test_path("picture.exr"), flags);
    return read_image(test_path("picture.exr"));
}

struct exr_image read_image(const char *path)
{
    struct error error;
    struct exr_image image = {0};
    if (path_has_extension(path, ".exr")) {
        REQUIRE(exr_read(path, test_read(path), 3, 1 << 24, &image, &error));
    } else {
        int width, height, stored, channels = path_has_extension(path, ".png") ? 4 : 3;
        stbi_ldr_to_hdr_gamma(1);
        float *values = stbi_loadf(path, &width, &height, &stored, channels);
        REQUIRE(values);
        image = (struct exr_image){width, height, channels, values};
    }
    test_keep(image.values, free);
    return image;
}

vec3 image_pixel(struct exr_image image, uint32_t x, uint32_t y)
{
    REQUIRE(x < image.width && y < image.height);
    const float *pixel = image.values + ((size_t)y * image.width + x) * image.channels;
    return (vec3){pixel[0], pixel[1], pixel[2]};
}

json_t *json_at(const json_t *root, const char *format, ...)
{
    char path[256], *rest = path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    json_t *value = (json_t *)root;
    for (char *step; (step = strsep(&rest, "/"));)
        value = json_is_array(value) ? json_array_get(value, atoi(step)) : json_object_get(value, step);
    return value;
}

json_t *exported_primitive(const struct exported *exported, size_t instance)
{
    json_t *entry = json_at(exported->manifest, "instances/%zu", instance);
    json_t *mesh =
        gltf_follow(&exported->scene, "meshes", gltf_follow(&exported->scene, "nodes", entry, "node"), "mesh");
    return json_at(mesh, "primitives/%zu", gltf_size(entry, "primitive"));
}

struct corner_values corner_values(const struct document *scene, const json_t *primitive, const char *path)
{
    struct error error;
    struct elements indices, elements;
    REQUIRE(CHECK_THAT(json_at(primitive, "%s", path), "the primitive has no %s", path));
    REQUIRE(accessor_read(scene, gltf_size(primitive, "indices"), &indices, &error));
    REQUIRE(accessor_read(scene, NUMBER_AT(primitive, "%s", path), &elements, &error));
    float(*values)[4] = test_keep(allocate(indices.count, sizeof(vec4)), free);
    for (size_t i = 0; i < indices.count; i++)
        for (uint32_t component = 0; component < elements.width; component++)
            values[i][component] = elements_value(&elements, elements_value(&indices, i, 0), component);
    free(indices.bytes.data);
    free(elements.bytes.data);
    return (struct corner_values){(vec4 *)values, indices.count};
}

static json_int_t add_bytes(struct sketch *sketch, const uint8_t *values, uint32_t width, bool normalized)
{
    json_t *accessor =
        json_pack("{si so sb}", "componentType", COMPONENT_UNSIGNED_BYTE, "type",
                  width == 1 ? json_string("SCALAR") : json_sprintf("VEC%u", width), "normalized", normalized);
    struct elements elements = {{(uint8_t *)values, 4 * width}, 4, width, COMPONENT_UNSIGNED_BYTE, normalized};
    accessor_store(&sketch->document, accessor, &elements);
    return sketch_push(sketch, "accessors", accessor);
}

/* A strip from (0, 0) to (4, 1) in x and z. Its red, its second u and its morph's rise are all x / 4. */
static json_t *strip(struct sketch *sketch, int material)
{
    const float positions[] = {0, 0, 0, 0, 0, 1, 4, 0, 0, 4, 0, 1}, uvs[] = {0, 0, 0, 1, 1, 0, 1, 1};
    const float rises[] = {0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0};
    json_int_t colours = add_bytes(sketch, (uint8_t[]){0, 9, 9, 0, 9, 9, 255, 9, 9, 255, 9, 9}, 3, true);
    json_int_t labels = add_bytes(sketch, (uint8_t[]){10, 10, 20, 20}, 1, false);
    int uv_accessor = sketch_floats(sketch, uvs, 4, 2);
    return json_pack("{s{si si si sI sI} s[{si}] si si s{si}}", "attributes", "POSITION",
                     sketch_floats(sketch, positions, 4, 3), "TEXCOORD_0", uv_accessor, "TEXCOORD_1", uv_accessor,
                     "COLOR_0", colours, "_LABEL", labels, "targets", "POSITION", sketch_floats(sketch, rises, 4, 3),
                     "mode", 5, "material", material, "extras", "indices", 77);
}

struct sketch sketch_of_everything(void)
{
    struct sketch sketch = sketch_create();
    const uint32_t pixels[] = {0xff808080, 0xffc0c0c0};
    int material = sketch_material(
        &sketch, (struct sketch_material){"second set", splat(0.5f), splat(2), .texture = {2, 1, pixels, false}});
    gltf_set_size(json_at(sketch.document.root, "materials/0/pbrMetallicRoughness/baseColorTexture"), "texCoord", 1);
    json_t *wire = json_pack("{s{si} s[{si}] si}", "attributes", "POSITION",
                             sketch_floats(&sketch, (float[]){0, 1, 0, 1, 2, 3}, 2, 3), "targets", "POSITION",
                             sketch_floats(&sketch, (float[6]){0}, 2, 3), "mode", 1);
    int mesh = sketch_push(&sketch, "meshes",
                           json_pack("{ss s[oo]}", "name", "strip", "primitives", wire, strip(&sketch, material)));
    int floor = sketch_node(&sketch, mesh, (struct sketch_node){.name = "floor"});
    int parent = sketch_node(&sketch, NO_MESH, (struct sketch_node){.name = "parent"});
    json_object_set_new(sketch_item(&sketch, "nodes", floor), "extras", json_pack("{ss}", "sound", "gravel"));
    sketch_adopt(&sketch, parent, floor);
    sketch_light(&sketch, (struct sketch_light){"point", 400, {1, 1, 0.3f}, .name = "bulb"});
    sketch_camera(&sketch, (vec3){2, 3, 3}, (vec3){2, 0, 0}, 1);
    return sketch;
}

static void quantize_normals(struct document *document, const json_t *primitive)
{
    struct elements normals;
    json_t *accessor = gltf_follow(document, "accessors", primitive, "attributes/NORMAL");
    REQUIRE(
        accessor_read(document, (json_int_t)gltf_size(primitive, "attributes/NORMAL"), &normals, &(struct error){0}));
    int8_t *bytes = test_keep(allocate(normals.count, 3), free);
    for (size_t i = 0; i < 3 * normals.count; i++)
        bytes[i] = (int8_t)lround(127 * elements_value(&normals, i / 3, i % 3));
    free(normals.bytes.data);
    gltf_merge(accessor, json_pack("{si sb}", "componentType", COMPONENT_BYTE, "normalized", true));
    accessor_store(
        document, accessor,
        &(struct elements){{(unsigned char *)bytes, 3 * normals.count}, normals.count, 3, COMPONENT_BYTE, true});
}

struct sketch sketch_packed(void)
{
    struct sketch sketch = sketch_create();
    int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f)});
    sketch_extend(&sketch, sketch_item(&sketch, "materials", grey), "KHR_materials_specular",
                  json_pack("{sf}", "specularFactor", 0.0));
    sketch_add(&sketch, "Lit", shape_sphere(1, 32), grey);
    sketch_add(&sketch, "Unlit", shape_moved(shape_sphere(0.3f, 32), (vec3){-0.75f, -1.05f, -1.5f}), grey);
    for (int mesh = 0; mesh < 2; mesh++)
        quantize_normals(&sketch.document, json_at(sketch.document.root, "meshes/%d/primitives/0", mesh));
    gltf_append(sketch.document.root, "extensionsUsed", json_string(QUANTIZATION));
    gltf_append(sketch.document.root, "extensionsUsed", json_string(MESHOPT));
    gltf_append(sketch.document.root, "extensionsRequired", json_string(QUANTIZATION));
    return sketch;
}
