#include <string.h>
#include <webp/encode.h>

#include "coordinator/import/gltf/gltf.h"
#include "kernels/material.h"
#include "tests/import/imported.h"

static const uint32_t leaf[] = {0xff0000ff, 0x2000ff00}, brick[] = {0xff0000ff, 0xff00ff00};

/* Adds a quad named "Thing" with a material of that name, which is material 1. */
static struct sketch *thing_sketch(struct sketch_material material)
{
    struct sketch *sketch = floor_sketch();
    material.name = "Thing";
    sketch_add(sketch, "Thing", shape_floor(1, 1), sketch_material(sketch, material));
    return sketch;
}

static struct sketch *textured_sketch(const uint32_t *pixels, const char *alpha_mode)
{
    return thing_sketch((struct sketch_material){
        .albedo = splat(1), .alpha_mode = alpha_mode, .alpha = 1, .texture = {2, 1, .pixels = pixels}});
}

static struct surface_interaction interaction_of_thing(const struct imported *it)
{
    return interaction_at(&it->scene, it->scene.triangles[instance_named(it, "Thing")->first_triangle],
                          (vec2){0.1f, 0.1f});
}

TEST(import, factors_are_read_and_kept_physical)
{
    struct sketch *sketch =
        thing_sketch((struct sketch_material){.emission = {10, 5, 0}, .transmission = 0.25f, .double_sided = true});
    amend(sketch, "materials", 1,
          "{'pbrMetallicRoughness': {'baseColorFactor': [7, 0.5, -1, 0.5], 'metallicFactor': 1}}");
    const struct material *material = material_at(import_sketch(sketch, "emission_scale: 3"), "Thing");
    CHECK_VECTOR(material->albedo, 1, 0.5f, 0);
    CHECK_VECTOR(material->emission, 30, 15, 0);
    CHECK(material->transmission == 0.25f && material->alpha == 1 && material->flags == MATERIAL_DOUBLE_SIDED);
}

TEST(import, specular_glossiness_and_unlit)
{
    struct sketch *sketch = thing_sketch((struct sketch_material){.albedo = splat(0.25f), .emission = splat(1)});
    amend(sketch, "materials", 0,
          "{'extensions': {'KHR_materials_pbrSpecularGlossiness': {'diffuseFactor': [0.1, 0.2, 0.3, 1]}}}");
    amend(sketch, "materials", 1, "{'extensions': {'KHR_materials_unlit': {}}}");
    const struct imported *it = import_sketch(sketch, "");
    CHECK_VECTOR(material_at(it, "Floor")->albedo, 0.1f, 0.2f, 0.3f);
    CHECK(material_at(it, "Thing")->albedo.x == 0.25f && material_at(it, "Thing")->emission.x == 0);
}

TEST(import, alpha_that_lets_nothing_through_is_opaque)
{
    CHECK(material_is_opaque(material_at(import_sketch(textured_sketch(brick, "MASK"), ""), "Thing")));
    CHECK(material_is_opaque(material_at(import_sketch(textured_sketch(brick, "BLEND"), ""), "Thing")));
    CHECK(material_at(import_sketch(textured_sketch(leaf, "BLEND"), ""), "Thing")->flags & MATERIAL_BLEND);
    struct sketch *sketch = textured_sketch(leaf, "MASK");
    CHECK(material_at(import_sketch(sketch, ""), "Thing")->flags & MATERIAL_MASK);
    amend(sketch, "materials", 1, "{'alphaCutoff': 0.1}");
    CHECK(material_is_opaque(material_at(import_sketch(sketch, ""), "Thing")));
}

TEST(import, vertex_colours_tint_and_fade_only_their_own_primitive)
{
    struct sketch *sketch = floor_sketch();
    amend(sketch, "materials", 0, "{'alphaMode': 'BLEND'}");
    struct shape shape = shape_with(shape_floor(1, 1), SHAPE_COLOURS);
    for (size_t i = 0; i < shape.corner_count; i++)
        memcpy(shape.corners[i].colour, (float[]){3, 0.5f, 0, 0.25f}, sizeof(float[4]));
    sketch_add(sketch, "Thing", shape, 0);
    const struct imported *it = import_sketch(sketch, "");
    CHECK_VECTOR(interaction_albedo(&it->scene, interaction_of_thing(it)), 0.5f, 0.25f, 0);
    CHECK_NEAR(interaction_opacity(&it->scene, interaction_of_thing(it)), 0.25, 1e-6);
    CHECK(material_at(it, "Floor")->flags == 0);
    CHECK(material_at(import_sketch(sketch, "materials: [{match: Grey, vertex_colors: false}]"), "Thing")->flags == 0);
}

TEST(import, texture_transform_set_and_wrap)
{
    struct sketch *sketch = textured_sketch(brick, NULL);
    amend_primitive(sketch, 1,
                    test_text("{'attributes': {'TEXCOORD_1': %d}}",
                              sketch_floats(sketch, (float[]){1, 2, 1, 2, 1, 2, 1, 2}, 4, 2)));
    amend(sketch, "materials", 1,
          "{'pbrMetallicRoughness': {'baseColorTexture': {'extensions': {'KHR_texture_transform':"
          "{'texCoord': 1, 'scale': [3, 5], 'rotation': 1.5707963268, 'offset': [100, 200]}}}}}");
    amend(sketch, "samplers", 0, "{'wrapS': 33648, 'wrapT': 33071}");
    const struct imported *it = import_sketch(sketch, "");
    struct surface_interaction interaction = interaction_of_thing(it);
    REQUIRE(interaction.a);
    CHECK_NEAR(interaction.a->uvs[MAP_BASE].x, 110, 1e-4);
    CHECK_NEAR(interaction.a->uvs[MAP_BASE].y, 197, 1e-4);
    CHECK(interaction.material->maps[MAP_BASE].wrap_u == WRAP_MIRROR
          && interaction.material->maps[MAP_BASE].wrap_v == WRAP_CLAMP);
}

TEST(import, webp_is_decoded_and_avif_refused_by_name)
{
    struct sketch *sketch = textured_sketch(leaf, NULL);
    uint8_t *webp;
    size_t size = WebPEncodeLosslessRGBA((const uint8_t *)brick, 2, 1, sizeof brick, &webp);
    amend(sketch, "images", 0,
          test_text("{'bufferView': %lld, 'mimeType': 'image/webp'}",
                    document_append_view(&sketch->document, webp, size)));
    WebPFree(webp);
    amend(sketch, NULL, 0, "{'textures': [{'extensions': {'EXT_texture_webp': {'source': 0}}}]}");
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->scene.pixel_count == 2 && memcmp(it->scene.pixels, brick, sizeof brick) == 0);
    amend(sketch, NULL, 0, "{'textures': [{'extensions': {'EXT_texture_avif': {'source': 0}}}]}");
    CHECK_REFUSED(try_sketch(sketch, ""), "EXT_texture_avif");
    CHECK(import_sketch(sketch, "override_albedo: 0.5")->scene.pixel_count == 0);
}

TEST(import, damaged_and_outsize_images_are_refused)
{
    struct sketch *sketch = textured_sketch(brick, NULL);
    json_t *view = gltf_follow(&sketch->document, "bufferViews", sketch_item(sketch, "images", 0), "bufferView");
    gltf_set_size(view, "byteLength", 45);
    CHECK_REFUSED(try_sketch(sketch, ""), "is damaged");
    view_bytes(&sketch->document, view).data[17] = 1; /* 65,536 more of width */
    CHECK_REFUSED(try_sketch(sketch, ""), "the limit is 16384 a side");
}

TEST(import, material_rules_replace_a_colour_and_keep_its_holes)
{
    const struct imported *it = import_sketch(textured_sketch(leaf, NULL),
                                              "materials:\n"
                                              "- {match: '*', albedo: 0.1, emission: 2}\n"
                                              "- {match: 'Th*', albedo: [0.2, 0.3, 0.4], alpha_mode: mask}\n"
                                              "- {match: Grey, transmission: 0.5, alpha: 0.75}\n- {match: Nothing}");
    CHECK_VECTOR(interaction_albedo(&it->scene, interaction_of_thing(it)), 0.2f, 0.3f, 0.4f);
    CHECK(material_at(it, "Thing")->flags & MATERIAL_MASK && it->scene.pixels[1] == 0x20ffffff);
    const struct material *floor = material_at(it, "Floor");
    CHECK(floor->albedo.x == 0.1f && floor->emission.z == 2 && floor->transmission == 0.5f);
    CHECK(floor->flags == MATERIAL_BLEND && floor->alpha == 0.75f);
    CHECK(it->warnings.count == 1 && warns_of(it, "'Nothing'"));
}

TEST(import, clay_is_opaque_unlit_and_grey)
{
    struct sketch *sketch = thing_sketch((struct sketch_material){
        .emission = splat(4), .alpha_mode = "BLEND", .transmission = 1, .texture = {2, 1, .pixels = leaf}});
    const struct material *clay = material_at(import_sketch(sketch, "override_albedo: 0.25"), "Thing");
    CHECK_VECTOR(clay->albedo, 0.25f, 0.25f, 0.25f);
    CHECK(clay->flags == 0 && clay->transmission == 0 && largest(clay->emission) == 0);
}

TEST(import, no_material_is_white_but_in_blenders_files_its_grey)
{
    struct sketch *sketch = floor_sketch();
    sketch_add(sketch, "Thing", shape_floor(1, 1), NO_MATERIAL);
    CHECK(material_at(import_sketch(sketch, ""), "Thing")->albedo.x == 1);
    amend(sketch, NULL, 0, "{'asset': {'generator': 'Khronos glTF Blender I/O v3.4.50'}}");
    const struct imported *it = import_sketch(sketch, "");
    CHECK(material_at(it, "Thing")->albedo.x == 0.8f && material_at(it, "Floor")->albedo.x == 0.5f);
    CHECK(material_at(import_sketch(sketch, "materials: [{match: default, albedo: 1}]"), "Thing")->albedo.x == 1);
}

TEST(import, suspect_materials_are_named)
{
    const char *sky = "environment: {color: 1}";
    CHECK(import_sketch(textured_sketch(brick, NULL), sky)->warnings.count == 0);
    CHECK(warns_of(import_sketch(textured_sketch(leaf, NULL), sky), "texture has alpha: 'Thing'"));
    CHECK(
        warns_of(import_sketch(thing_sketch((struct sketch_material){.albedo = splat(1)}), sky), "real does: 'Thing'"));

    struct sketch *sketch = thing_sketch((struct sketch_material){.emission = splat(1)});
    amend(sketch, NULL, 0, "{'asset': {'generator': 'Khronos glTF Blender I/O v3.4.50'}}");
    CHECK(!warns_of(import_sketch(sketch, ""), "683"));
    sketch_light(sketch, (struct sketch_light){.type = "point", .intensity = 1});
    CHECK(warns_of(import_sketch(sketch, ""), "683") && !warns_of(import_sketch(sketch, "emission_scale: 1"), "683"));
}
