/* OBJ, FBX and PLY. */
#include <string.h>

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/scene_file.h"
#include "kernels/material.h"
#include "tests/import/imported.h"

#define TRIANGLE "v 0 0 0\nv 0 0 2\nv 1 0 0\nvt 0 0\nvt 0 1\nvt 1 0\n"

static const struct imported *try_obj(const char *library, const char *text)
{
    write_bytes(library, text, strlen(text));
    test_write("scene.obj", test_text("mtllib %s\n" TRIANGLE "o Thing\nusemtl paint\nf 1/1 2/2 3/3\n", library));
    return try_file("scene.obj", "");
}

TEST(import, obj_materials_glow_and_fade)
{
    const struct imported *it =
        try_obj("scene.mtl", "\xef\xbb\xbfnewmtl paint\r\nKd 0.1 0.2 0.3\r\nKe 17 12 4\r\nd 0.25\r\n");
    const struct material *material = material_at(it, "Thing");
    CHECK_VECTOR(material->albedo, 0.1f, 0.2f, 0.3f);
    CHECK_VECTOR(material->emission, 17, 12, 4);
    CHECK(material->alpha == 0.25f && material->flags == MATERIAL_BLEND && it->document.source_count == 2);
    CHECK_VECTOR(front_of(it, 0), 0, 1, 0);
}

TEST(import, obj_textures_with_backslashes_and_an_opacity_map)
{
    write_png("art/my maps/colour.png", 1, 2, (uint32_t[]){0xff0000ff, 0xff00ff00});
    write_png("art/holes.png", 1, 2, (uint32_t[]){0xffffffff, 0xff333333});
    const struct imported *it =
        try_obj("art/all.mtl", "newmtl paint\nKd 0 0 0\nmap_Kd my maps\\Colour.png\nmap_d holes.png\n");
    REQUIRE(it->scene.triangle_count == 1);
    struct surface_interaction low = interaction_at(&it->scene, it->scene.triangles[0], (vec2){0.25f, 0.1f});
    CHECK_VECTOR(interaction_albedo(&it->scene, low), 0, 1, 0);
    CHECK_NEAR(interaction_opacity(&it->scene, low), 0.2, 1e-3);
    CHECK_REFUSED(try_obj("scene.mtl", "newmtl paint\nmap_Kd gone.png\n"), "gone.png");
    CHECK_REFUSED(try_obj("scene.mtl", "newmtl paint\nmap_Kd art/holes.png\nmap_d lost.png\n"), "lost.png");
}

TEST(import, obj_reads_no_library_that_is_not_one)
{
    CHECK_REFUSED(try_obj("diary.txt", "newmtl secret\nnewmtl paint\nKd 1 0 0\n"), "diary.txt");
    const struct imported *it = import_file("scene.obj", "override_albedo: 0.5");
    CHECK(warns_of(it, "no .mtl file describes: 'paint'"));
    for (size_t i = 0; i < it->document.source_count; i++)
        CHECK(!strstr(it->document.sources[i], "diary"));
    CHECK(!strstr(test_keep(json_dumps(it->document.root, 0), free), "secret"));
}

TEST(import, a_missing_library_stops_only_a_bake_that_needs_it)
{
    test_write("scene.obj", "mtllib gone.mtl\n" TRIANGLE "o Thing\nusemtl paint\nf 1 2 3\n");
    CHECK_REFUSED(try_file("scene.obj", ""), "material 'paint' needs 'gone.mtl'");
    const struct imported *it = import_file("scene.obj", "materials: [{match: paint, albedo: 0.25}]");
    CHECK_VECTOR(material_at(it, "Thing")->albedo, 0.25f, 0.25f, 0.25f);
    test_write("scene.obj", "mtllib gone.mtl\n" TRIANGLE "o Thing\nf 1 2 3\n");
    CHECK_VECTOR(material_at(import_file("scene.obj", ""), "Thing")->albedo, 0.6f, 0.6f, 0.6f);
}

TEST(import, libraries_as_people_type_and_name_them)
{
    test_write("other.mtl", "newmtl other\nKd 0 1 0\n");
    test_write("my paints.mtl", "  newmtl my paint \n\tKd 0.25 # grey\n\tKe 2\n");
    static const char *const lists[] = {"my paints.mtl \t", "\"my paints.mtl\"", "other.mtl my paints.mtl"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        test_write("typed.obj", test_text("mtllib %s\n" TRIANGLE "o Thing\nusemtl my paint\nf 1 2 3\n", lists[i]));
        const struct imported *it = import_file("typed.obj", "");
        CHECK_VECTOR(material_at(it, "Thing")->albedo, 0.25f, 0.25f, 0.25f);
        CHECK_VECTOR(material_at(it, "Thing")->emission, 2, 2, 2);
        CHECK(!warns_of(it, "describes"));
    }
    CHECK_REFUSED(try_obj("scene.mtl", "version https://git-lfs.github.com/spec/v1\n"), "scene.mtl");
    CHECK(warns_of(try_obj("scene.mtl", "newmtl varnish\n"), "describes: 'paint'"));
}

TEST(import, obj_opacity_wins_over_transparency)
{
    static const struct {
        const char *lines;
        float alpha;
    } cases[] = {{"Tr 0.25", 0.75f}, {"Tr 1.000", 1}, {"d 0.25\nTr 0.25", 0.25f}, {"Tr 0.25\nd 0.25", 0.25f}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *library = test_text("newmtl other\nd 1\nnewmtl paint\n%s\n", cases[i].lines);
        CHECK(material_at(try_obj("scene.mtl", library), "Thing")->alpha == cases[i].alpha);
    }
}

TEST(import, obj_as_people_type_it)
{
    test_write("typed.OBJ",
               "\xef\xbb\xbfv 0 0 0\r\n  v 0 0 2\r\n\tv 1 0 2\r\nv 1 0 1\r\nv 2 0 1\r\nv 2 0 0\r\nl 1 2\r\n"
               "f 3 4 5 6 1 2 # an L");
    CHECK(import_file("typed.OBJ", "")->model.area == 3);
    test_write("broken.obj", TRIANGLE "f 1 2 9\n");
    CHECK_REFUSED(try_file("broken.obj", ""), "broken.obj");
}

#define NBSP "\u00a0"

TEST(import, obj_and_mtl_as_pasted_from_a_page_are_the_same_scene)
{
    test_write("scene.mtl", "newmtl voil\u00e0\nKd 0.5 0.25 1\nd 0.5\nnewmtl last\nKe 9\n");
    test_write("scene.obj", "mtllib scene.mtl\nv 0 0 0\nv 0 0 2\nv 0.5 0 0\nusemtl voil\u00e0\nf 1 2 3\n");
    const struct imported *clean = import_file("scene.obj", "");
    CHECK_VECTOR(clean->scene.materials[0].albedo, 0.5f, 0.25f, 1);
    static const char *const scenes[] = {
        "mtllib" NBSP "scene.mtl" NBSP "\nv" NBSP "0" NBSP "0 0\n" NBSP "v 0 0 2\nv 0.5\xa0 0 0\nusemtl" NBSP
        "voil\u00e0" NBSP "\nf 1" NBSP "2 3\n",
        "# C:\\scans\\\nv 0 0 0# first\nv 0, 0, 2\nv .5 0 0\nusemtl voil\u00e0\nf +1 \\\r\n 02 3\nmtllib scene.mtl\n",
        "MTLLIB scene.mtl\rV 0 0 0 1\rV 0 0 4 2\rV 0,5 0 0\rvt 0\rUseMtl voil\u00e0\rF 1 2 3"};
    test_write("scene.mtl", "NewMtl" NBSP "voil\u00e0" NBSP "\nKD" NBSP
                            "0,5 .25 1# blue\ndecal a.png\nd -halo 0.5\nnewmtl last\nKe 9\n");
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        test_write("scene.obj", scenes[i]);
        CHECK_THAT(same_scene(import_file("scene.obj", ""), clean), "case %zu", i);
    }
    test_write("other.mtl", "newmtl red paint\nKd 1 0 0\n");
    test_write("scene.obj", "mtllib other.mtl\no Thing\n" TRIANGLE "usemtl red" NBSP "paint\nf 1 2 3\n");
    CHECK_VECTOR(material_at(import_file("scene.obj", ""), "Thing")->albedo, 1, 0, 0);
    test_write("scene.obj", "mtllib scene.mtl\no Bare\n" TRIANGLE "f 1 2 3\no Thing\nusemtl last\nf 1 2 3\n");
    CHECK_VECTOR(material_at(import_file("scene.obj", ""), "Bare")->emission, 0, 0, 0);
}

TEST(import, a_line_that_cannot_be_read_is_named)
{
    test_write("scene.obj", "v 0 0 0\r\n\r\nv \u22121 0 0\n" TRIANGLE "f 1 2 3\n");
    CHECK_REFUSED(try_file("scene.obj", ""), "scene.obj: line 3: '\u22121' is not a number");
    test_write("scene.obj", "v 0 0\n" TRIANGLE "f 1 2 3\n");
    CHECK_REFUSED(try_file("scene.obj", ""), "line 1: 'v' has too few numbers");
    test_write("scene.obj", TRIANGLE "f 0 1 2\n");
    CHECK_REFUSED(try_file("scene.obj", ""), "line 7: '0' is not a corner");
    CHECK_REFUSED(try_obj("scene.mtl", "newmtl paint\nKd 50% 0 0\n"), "scene.mtl: line 2: '50%' is not a number");
    write_bytes("scene.mtl", "newmtl paint\0\nKd 1", 18);
    CHECK_REFUSED(try_file("scene.obj", ""), "scene.mtl: is not text");
}

/* The albedo and the opacity at a UV, as an OBJ has them, of a material with these maps. */
static vec4 mapped(const char *maps, float u, float v)
{
    const struct imported *it = try_obj("scene.mtl", test_text("newmtl paint\n%s\n", maps));
    REQUIRE(it->scene.triangle_count == 1);
    struct surface_interaction interaction = interaction_at(&it->scene, it->scene.triangles[0], (vec2){v, u});
    return with_w(interaction_albedo(&it->scene, interaction), interaction_opacity(&it->scene, interaction));
}

TEST(import, mtl_maps_are_scaled_moved_clamped_and_adjusted)
{
    uint32_t pixels[16 * 16]; /* red on the right, and green at the top */
    for (int i = 0; i < 16 * 16; i++)
        pixels[i] = 0xff000000 | (i % 16 < 8 ? 0 : 0xff) | (i / 16 < 8 ? 0xff00 : 0);
    write_png("4 parts.png", 16, 16, pixels);
    static const struct {
        const char *maps;
        float u, v;
        vec4 wanted;
    } cases[] = {
        {"map_Kd -bm 1 -blendu on 4 parts.png", 0.3f, 0.3f, {0, 0, 0, 1}},
        {"map_Kd -s 2 \"4 parts.png\"", 0.3f, 0.3f, {1, 0, 0, 1}},
        {"map_Kd 4 parts.png -s 1 2.5", 0.3f, 0.3f, {0, 1, 0, 1}},
        {"map_Kd -o -0.5 0.25 0 -s 1 0.5 1 4 parts.png", 0.2f, 0.7f, {1, 1, 0, 1}},
        {"map_Kd -s 4 4 1 -clamp on 4 parts.png", 0.3f, 0.3f, {1, 1, 0, 1}},
        {"map_Kd -mm 1 -1 4 parts.png", 0.7f, 0.2f, {0, 1, 1, 1}},
        {"map_d -imfchan g -mm 0.2 0.4 4 parts.png", 0.2f, 0.7f, {0.6f, 0.6f, 0.6f, 0.6f}},
        {"map_Kd -s 2 2 1 4 parts.png\nmap_d -imfchan r -s 3 1 1 4 parts.png", 0.4f, 0.1f, {1, 0, 0, 0}},
        {"map_Kd -s 2 2 1 4 parts.png\nmap_d -imfchan r -s 3 1 1 4 parts.png", 0.6f, 0.35f, {0, 1, 0, 1}},
        {"map_Kd -s 1.73 1 1 4 parts.png\nmap_d -clamp on -imfchan r -s 4 1 1 4 parts.png", 0.8f, 0.1f, {0, 0, 0, 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        vec4 got = mapped(cases[i].maps, cases[i].u, cases[i].v);
        CHECK_THAT(length3(minus(xyz(got), xyz(cases[i].wanted))) + fabsf(got.w - cases[i].wanted.w) < 0.01f,
                   "%s gives %g %g %g %g", cases[i].maps, got.x, got.y, got.z, got.w);
    }
}

TEST(import, each_library_has_its_own_folder_of_images)
{
    write_png("a/map.png", 1, 1, (uint32_t[]){0xff0000ff});
    write_png("b/map.png", 1, 1, (uint32_t[]){0xff00ff00});
    test_write("a/a.mtl", "newmtl a\nmap_Kd map.png\n");
    test_write("b/b.mtl", "newmtl b\nmap_Kd map.png\n");
    test_write("scene.obj",
               TRIANGLE "mtllib a/a.mtl\nusemtl a\nf 1/1 2/2 3/3\nmtllib b/b.mtl\nusemtl b\nf 1/1 2/2 3/3\n");
    const struct scene *scene = &import_file("scene.obj", "")->scene;
    CHECK_VECTOR(interaction_albedo(scene, interaction_at(scene, scene->triangles[0], (vec2){0})), 1, 0, 0);
    CHECK_VECTOR(interaction_albedo(scene, interaction_at(scene, scene->triangles[1], (vec2){0})), 0, 1, 0);
}

static const char *ply_header(const char *format, const char *more)
{
    return test_text("ply\nformat %s 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n%s"
                     "element face 1\nproperty list uchar uchar vertex_indices\nend_header\n",
                     format, more);
}

TEST(import, ply_colours_are_srgb)
{
    const char *header = ply_header("ascii", "property uchar red\nproperty uchar green\nproperty uchar blue\n");
    test_write("scan.ply", test_text("%s0 0 0 255 188 0\n0 0 2 255 188 0\n1 0 0 255 188 0\n3 0 1 2", header));
    const struct imported *it = import_file("scan.ply", "");
    CHECK_VECTOR(interaction_albedo(&it->scene, interaction_at(&it->scene, it->scene.triangles[0], (vec2){0})), 1,
                 0.5029f, 0);
    test_write("scan.ply", test_text("%s0 0 0 255 188 0\n0 0 2 255 188 0\n", header));
    CHECK_REFUSED(try_file("scan.ply", ""), "less than its header says");
}

TEST(import, a_binary_ply_may_start_with_any_byte)
{
    const char *header = ply_header("binary_little_endian", "");
    unsigned char file[512], *body = mempcpy(file, header, strlen(header));
    unsigned char *end = mempcpy(mempcpy(body, (float[]){0, 0, 0, 0, 0, 2, 1, 0, 0}, 36), "\3\0\1\2", 4);
    body[0] = '\n';
    write_bytes("scan.ply", file, end - file);
    CHECK_NEAR(import_file("scan.ply", "")->model.area, 1, 1e-6);
    write_bytes("scan.ply", file, end - file - 1);
    CHECK_REFUSED(try_file("scan.ply", ""), "less than its header says");
}

TEST(import, fbx_comes_in_metres_with_y_up)
{
    test_write(
        "room.fbx",
        fbx_with_mesh("P: \"UpAxis\", \"int\", \"Integer\", \"\",2\nP: \"FrontAxis\", \"int\", \"Integer\", \"\",1\n"
                      "P: \"FrontAxisSign\", \"int\", \"Integer\", \"\",-1\n"
                      "P: \"UnitScaleFactor\", \"double\", \"Number\", \"\",10\n",
                      "Vertices: *9 {\na: 0,0,30,10,0,30,0,20,30\n}\nPolygonVertexIndex: *3 {\na: 0,1,-3\n}\n"));
    const struct imported *it = import_file("room.fbx", "");
    CHECK(instance_named(it, "Slab"));
    CHECK_VECTOR(corner_at(it, 0, 2), 0, 3, -2);
    CHECK_VECTOR(front_of(it, 0), 0, 1, 0);
    test_write("room.fbx", "Kaydara FBX Binary  ");
    CHECK_REFUSED(try_file("room.fbx", ""), "room.fbx");
}

TEST(import, fbx_textures_are_scaled_and_moved)
{
    write_png("map.png", 1, 1, (uint32_t[]){0xff0000ff});
    test_write(
        "room.fbx",
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\nObjects: {\n"
        "Geometry: 1, \"Geometry::\", \"Mesh\" {\nVertices: *9 {\na: 0,0,0,0,0,90,90,0,0\n}\n"
        "PolygonVertexIndex: *3 {\na: 0,1,-3\n}\n"
        "LayerElementMaterial: 0 {\nMappingInformationType: \"AllSame\"\nReferenceInformationType: \"IndexToDirect\"\n"
        "Materials: *1 {\na: 0\n}\n}\nLayer: 0 {\nLayerElement: {\nType: \"LayerElementMaterial\"\nTypedIndex: "
        "0\n}\n}\n"
        "}\nModel: 2, \"Model::Slab\", \"Mesh\" {\nVersion: 232\n}\n"
        "Material: 3, \"Material::Paint\", \"\" {\nShadingModel: \"lambert\"\n}\n"
        "Texture: 4, \"Texture::Map\", \"\" {\nRelativeFilename: \"map.png\"\n"
        "ModelUVScaling: 2,3\nModelUVTranslation: 0.5,0.25\n}\n}\n"
        "Connections: {\nC: \"OO\",2,0\nC: \"OO\",1,2\nC: \"OO\",3,2\nC: \"OP\",4,3,\"DiffuseColor\"\n}\n");
    struct document document = {0};
    CHECK(document_load(test_path("room.fbx"), &document, &(struct warnings){0}, &(struct error){0}));
    const json_t *use = gltf_get(gltf_item(&document, "materials", 0), "pbrMetallicRoughness/baseColorTexture");
    double scale[2] = {0}, offset[2] = {0};
    gltf_numbers(use, "extensions/KHR_texture_transform/scale", scale, 2);
    gltf_numbers(use, "extensions/KHR_texture_transform/offset", offset, 2);
    CHECK(scale[0] == 2 && scale[1] == 3 && offset[0] == 0.5 && offset[1] == 1 - 3 - 0.25); /* glTF's v runs down */
    document_free(&document);
}
