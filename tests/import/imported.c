#include "tests/import/imported.h"

#include <string.h>

#include "common/file.h"
#include "common/scene.h"
#include "coordinator/import/gltf/rgba_image.h"
#include "coordinator/import/scene_file.h"
#include "tests/import/readers.h"

static void release_sketch(void *sketch)
{
    sketch_free(sketch);
    free(sketch);
}

struct sketch *floor_sketch(void)
{
    struct sketch *sketch = test_keep(allocate(1, sizeof *sketch), release_sketch);
    *sketch = sketch_create();
    sketch_add(sketch, "Floor", shape_floor(4, 0),
               sketch_material(sketch, (struct sketch_material){"Grey", .albedo = splat(0.5f)}));
    return sketch;
}

json_t *json_of(const char *text)
{
    char *quoted = test_keep(text_format("%s", text), free);
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    json_t *value = json_loads(quoted, JSON_DECODE_ANY, NULL);
    REQUIRE(value);
    return value;
}

static void merge(json_t *into, const char *text)
{
    json_t *more = json_of(text);
    CHECK(json_object_update_recursive(into, more) == 0);
    json_decref(more);
}

void amend(struct sketch *sketch, const char *list, int index, const char *text)
{
    merge(list ? sketch_item(sketch, list, index) : sketch->document.root, text);
}

void amend_primitive(struct sketch *sketch, int mesh, const char *text)
{
    merge(json_array_get(json_object_get(sketch_item(sketch, "meshes", mesh), "primitives"), 0), text);
}

const char *write_bytes(const char *name, const void *data, size_t size)
{
    struct error error;
    const char *path = test_path(name);
    REQUIRE(folder_make(test_keep(path_beside(path, "."), free), &error) && file_write(path, data, size, &error));
    return path;
}

const char *write_png(const char *name, uint32_t width, uint32_t height, const uint32_t *pixels)
{
    struct bytes png = rgba_image_to_png(&(struct rgba_image){width, height, (uint32_t *)pixels});
    return write_bytes(name, test_keep(png.data, free), png.size);
}

static void release_imported(void *thing)
{
    struct imported *imported = thing;
    free(imported->texture_cache.images);
    light_sources_free(&imported->sources);
    scene_free(&imported->scene);
    model_free(&imported->model);
    document_free(&imported->document);
    job_free(&imported->job);
    warnings_free(&imported->warnings);
    free(imported);
}

const struct imported *try_file(const char *name, const char *keys)
{
    struct imported *it = test_keep(allocate(1, sizeof *it), release_imported);
    it->warnings.quiet = true;
    const char *path = test_write("job.yaml", test_text("scene: %s\n%s\n", name, keys));
    if (job_load(path, NULL, 0, &it->job, &it->error)
        && document_load(it->job.scene_path, &it->document, &it->warnings, &it->error)
        && model_build(&it->document, &it->job, &it->model, &it->warnings, &it->error)
        && flatten_surfaces(&it->document, &it->model, &it->job, &it->scene, &it->texture_cache, &it->warnings,
                            &it->error)
        && flatten_lights(&it->document, &it->model, &it->job, &it->scene, &it->sources, &it->texture_cache,
                          &it->warnings, &it->error))
        CHECK(scene_is_sound(&it->scene));
    return it;
}

const struct imported *try_sketch(const struct sketch *sketch, const char *keys)
{
    struct error error;
    REQUIRE(sketch_save(sketch, test_path("scene.glb"), &error));
    return try_file("scene.glb", keys);
}

static const struct imported *accepted(const struct imported *imported)
{
    if (!CHECK_THAT(!imported->error.fault, "%s", imported->error.message))
        test_abandon();
    return imported;
}

const struct imported *import_file(const char *name, const char *keys)
{
    return accepted(try_file(name, keys));
}

const struct imported *import_sketch(const struct sketch *sketch, const char *keys)
{
    return accepted(try_sketch(sketch, keys));
}

const struct instance *instance_named(const struct imported *imported, const char *name)
{
    for (size_t i = 0; i < imported->model.instance_count; i++)
        if (strcmp(imported->model.instances[i].name, name) == 0)
            return &imported->model.instances[i];
    return NULL;
}

const struct surface *surface_named(const struct imported *imported, const char *name)
{
    const struct instance *instance = instance_named(imported, name);
    REQUIRE(instance);
    return &imported->scene.surfaces[instance - imported->model.instances];
}

const struct material *material_at(const struct imported *imported, const char *name)
{
    return &imported->scene.materials[surface_named(imported, name)->material];
}

vec3 corner_at(const struct imported *imported, uint32_t triangle, int corner)
{
    REQUIRE(triangle < imported->scene.triangle_count);
    const double *origin = imported->model.origin;
    return plus(imported->scene.positions[imported->scene.triangles[triangle].corners[corner]],
                (vec3){origin[0], origin[1], origin[2]});
}

vec3 front_of(const struct imported *imported, uint32_t triangle)
{
    vec3 first = corner_at(imported, triangle, 0);
    return normalised(
        cross3(minus(corner_at(imported, triangle, 1), first), minus(corner_at(imported, triangle, 2), first)));
}

bool warns_of(const struct imported *imported, const char *text)
{
    for (size_t i = 0; i < imported->warnings.count; i++)
        if (strstr(imported->warnings.texts[i], text))
            return true;
    return false;
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return !size || memcmp(a, b, size) == 0;
}

bool same_scene(const struct imported *a, const struct imported *b)
{
    bool same = same_bytes(&a->scene.settings, &b->scene.settings, sizeof(struct settings))
                && same_bytes(&a->scene.sky, &b->scene.sky, sizeof(struct sky));
#define COMPARE(type, name, count)                  \
    same = same && a->scene.count == b->scene.count \
           && same_bytes(a->scene.name, b->scene.name, a->scene.count * sizeof(type));
    SCENE_ARRAYS(COMPARE)
#undef COMPARE
    return same;
}

bool check_refused(const struct error *error, const char *text, const char *file, int line)
{
    return test_check(error->fault == FAULT_INPUT && strstr(error->message, text), file, line,
                      "wanted a refusal with \"%s\", and got \"%s\"", text, error->message);
}

bool check_vector(vec3 got, vec3 wanted, const char *file, int line)
{
    return test_check(length3(minus(got, wanted)) <= 1e-3f * greater(1, length3(wanted)), file, line,
                      "got %g %g %g, not %g %g %g", got.x, got.y, got.z, wanted.x, wanted.y, wanted.z);
}

const char *fbx_with_mesh(const char *settings, const char *geometry)
{
    return test_text("; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\n"
                     "GlobalSettings: {\nProperties70: {\n%s}\n}\n"
                     "Objects: {\nGeometry: 1, \"Geometry::\", \"Mesh\" {\n%s}\n"
                     "Model: 2, \"Model::Slab\", \"Mesh\" {\nVersion: 232\n}\n}\n"
                     "Connections: {\nC: \"OO\",2,0\nC: \"OO\",1,2\n}\n",
                     settings, geometry);
}
