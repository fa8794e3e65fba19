/* What a scene may bring in from other files, and what it may not. */
#include <stb/stb_image_write.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/import/gltf/gltf.h"
#include "tests/import/imported.h"

#define SECRET "correct horse battery staple"

static const uint32_t red = 0xff0000ff;

/* A triangle's positions, followed by private bytes that the scene does not use. */
static const struct {
    float positions[9];
    char rest[sizeof SECRET];
} buffer = {{0, 0, 0, 0, 0, 2, 1, 0, 0}, SECRET};

static const struct imported *try_buffer(const char *uri)
{
    json_t *root = json_of(
        test_text("{'asset': {'version': '2.0'}, 'nodes': [{'mesh': 0}], 'meshes': [{'primitives': [{'attributes': "
                  "{'POSITION': 0}}]}],"
                  "'accessors': [{'bufferView': 0, 'componentType': 5126, 'type': 'VEC3', 'count': 3}],"
                  "'bufferViews': [{'buffer': 1, 'byteLength': 64}, {'buffer': 1, 'byteLength': 64}], 'images': "
                  "[{'bufferView': 1}],"
                  "'buffers': [{'byteLength': 1, 'uri': 'data:;base64,AA=='}, {'byteLength': 64, 'uri': '%s'}]}",
                  uri));
    const char *text = test_text("\xef\xbb\xbf%s", (char *)test_keep(json_dumps(root, 0), free));
    json_decref(root);
    write_bytes("level/scene.gltf", text, strlen(text));
    return try_file("level/scene.gltf", "");
}

static bool holds_secret(const struct imported *it)
{
    return memmem(it->document.binary.data, it->document.binary.size, "horse", 5);
}

TEST(import, a_buffer_gives_only_the_bytes_that_are_used)
{
    const char *path = write_bytes("level/my data/50%.bin", &buffer, sizeof buffer);
    static const char *const spellings[] = {"my%20data/50%25.bin", "my data/50%.bin", "My Data\\\\50%25.BIN"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct imported *it = try_buffer(spellings[i]);
        REQUIRE(it->model.area == 1 && it->document.source_count == 2);
        CHECK(!holds_secret(it) && strcmp(it->document.sources[1], path) == 0);
    }
}

TEST(import, a_buffer_must_be_the_scenes_own)
{
    const char *notes = write_bytes("level/notes.txt", &buffer, sizeof buffer);
    const char *outside = write_bytes("private.bin", &buffer, sizeof buffer);
    write_bytes("level/short.bin", &buffer, 40);
    REQUIRE(symlink(notes, test_path("level/link.bin")) == 0 && symlink("..", test_path("level/up")) == 0);
    const char *const strangers[] = {"notes.txt", "../private.bin", "%2e%2e/private.bin",
                                     outside,     "link.bin",       "up/private.bin"};
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        CHECK_REFUSED(try_buffer(strangers[i]), "must be a .bin file in the scene's folder");
    CHECK_REFUSED(try_buffer("https://example.invalid/a.bin"), "fetches nothing");
    CHECK_REFUSED(try_buffer("gone.bin"), "gone.bin is missing");
    CHECK_REFUSED(try_buffer("short.bin"), "has 40 of its 64 bytes");
}

static const struct imported *try_image(const char *uri, const char *use)
{
    struct sketch *sketch = floor_sketch();
    amend(sketch, NULL, 0, test_text("{'images': [{'uri': '%s'}], 'textures': [{'source': 0}]}", uri));
    amend(sketch, "materials", 0, use);
    struct error error;
    REQUIRE(sketch_save(sketch, write_bytes("level/scene.glb", "", 0), &error));
    return try_file("level/scene.glb", "");
}

static const char as_colour[] = "{'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}";
static const char as_normals[] = "{'normalTexture': {'index': 0}}";

TEST(import, images_are_found_where_projects_keep_them)
{
    const char *shared = write_png("art/red.png", 1, 1, &red);
    write_png("level/maps/near.png", 1, 1, &red);
    REQUIRE(stbi_write_tga(test_path("level/old.tga"), 1, 1, 4, &red));
    const char *const uris[] = {"../art/red.png", shared, "C:/Users/someone/maps/near.png", "old.tga"};
    for (size_t i = 0; i < COUNT_OF(uris); i++) {
        const struct imported *it = try_image(uris[i], as_colour);
        REQUIRE(it->scene.pixel_count == 1);
        const json_t *image = gltf_item(&it->document, "images", 0);
        CHECK(it->scene.pixels[0] == red && !gltf_get(image, "uri")
              && strcmp(gltf_text(image, "mimeType", ""), "image/png") == 0);
        CHECK(warns_of(it, "outside its folder") == (i < 2));
    }
}

TEST(import, what_is_no_image_stays_out_and_stops_only_a_bake_that_needs_it)
{
    test_write("notes.png", SECRET);
    static const char *const uris[] = {"../notes.png", "gone.png", "https://example.invalid/a.png", "."};
    for (size_t i = 0; i < COUNT_OF(uris); i++) {
        CHECK_REFUSED(try_image(uris[i], as_colour), uris[i]);
        const struct imported *it = try_image(uris[i], as_normals);
        CHECK(!it->error.fault && !holds_secret(it) && warns_of(it, "an image is left out"));
    }
}

TEST(import, a_document_survives_the_archive_with_all_it_had)
{
    struct sketch *sketch = floor_sketch();
    amend(sketch, NULL, 0,
          "{'extras': {'note': 'kept', 'third': 0.3333333333333333}, 'extensions': {'ACME_wind': {'speed': 3}}}");
    const struct imported *it = import_sketch(sketch, "");
    struct bytes glb, original = test_read(test_path("scene.glb"));
    struct error error;
    REQUIRE(document_to_glb(&it->document, &glb, &error));
    CHECK(glb.size == original.size && memcmp(glb.data, original.data, glb.size) == 0);
    free(glb.data);
}

TEST(import, an_integer_of_any_length_in_extras)
{
    struct sketch *sketch = floor_sketch();
    amend(sketch, "nodes", 0, "{'extras': {'hash': 1111111111111111111}}");
    const struct imported *plain = import_sketch(sketch, "");
    struct bytes file = test_read(test_path("scene.glb"));
    char *digits = memmem(file.data, file.size, "h\":1111", 7);
    REQUIRE(digits);
    memcpy(digits, (char[]){'"', ':', '9'}, 3);
    write_bytes("long.glb", file.data, file.size);
    CHECK(same_scene(plain, import_file("long.glb", "")));
}

TEST(import, files_that_are_not_whole_scenes)
{
    import_sketch(floor_sketch(), "");
    struct bytes whole = test_read(test_path("scene.glb"));
    write_bytes("cut.glb", whole.data, whole.size - 40);
    CHECK_REFUSED(try_file("cut.glb", ""), "cut.glb: ends after");
    test_write("empty.glb", "");
    CHECK_REFUSED(try_file("empty.glb", ""), "is empty");
    test_write("pointer.fbx", "version https://git-lfs.github.com/spec/v1\n");
    CHECK_REFUSED(try_file("pointer.fbx", ""), "git lfs pull");
    test_write("level.blend", "BLENDER-v304");
    CHECK_REFUSED(try_file("level.blend", ""), ".glb, .gltf, .obj, .fbx or .ply");
    CHECK_REFUSED(try_file("nowhere.glb", ""), "nowhere.glb");
}
