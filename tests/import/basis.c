/* Basis Universal textures. The suite slow_basis needs `basisu` on the PATH. */
#include <string.h>

#include "tests/export/exported.h"
#include "tests/import/imported.h"

#define WITHOUT_BASISU "env", "PATH=/nonexistent", LIGHTFARM

/* A floor whose colour is this KTX2 file, and which has no fallback. */
static const char *basis_scene(struct bytes ktx2)
{
    struct sketch sketch = sketch_create();
    struct sketch_material paint = {"Paint", splat(1), .alpha_mode = "MASK", .alpha = 1,
                                    .texture = {1, 1, &(uint32_t){0}}};
    sketch_add(&sketch, "Floor", shape_floor(2, 0), sketch_material(&sketch, paint));
    amend(&sketch, "images", 0,
          test_text("{'bufferView': %lld, 'mimeType': 'image/ktx2'}",
                    document_append_view(&sketch.document, ktx2.data, ktx2.size)));
    amend(&sketch, NULL, 0,
          "{'textures': [{'extensions': {'KHR_texture_basisu': {'source': 0}}}], 'extensionsRequired': "
          "['KHR_texture_basisu']}");
    return test_scene(&sketch, "scene.glb");
}

static struct bytes bare_header(uint32_t width)
{
    const uint32_t words[20] = {0x58544bab, 0xbb303220, 0x0a1a0a0d, 0, 1, width, 4, 0, 0, 1, 1, 1};
    return (struct bytes){test_keep(duplicate(words, 1, sizeof words), free), sizeof words};
}

TEST(import, a_basis_texture_without_basisu_says_how_to_get_it)
{
    const char *scene = basis_scene(bare_header(4));
    struct command *check = RUN(WITHOUT_BASISU, "check", scene);
    CHECK(check->status == FAULT_INPUT);
    CHECK_SAYS(check, "of material 'Paint': is in Basis Universal (KHR_texture_basisu)");
    CHECK_SAYS(check, "github.com/BinomialLLC/basis_universal");
    CHECK_STATUS(RUN(WITHOUT_BASISU, "check", scene, "--set", "override_albedo=0.5", "--set", "texels_per_unit=1"), 0);
    CHECK_SAYS(RUN(WITHOUT_BASISU, "check", basis_scene(bare_header(20000))), "is 20000 x 4 pixels");
}

enum { WIDTH = 16, HEIGHT = 8 };

/* Orange over blue, with the right half clear unless it is to be opaque. */
static uint32_t wanted_pixel(int i, bool opaque)
{
    return (i / WIDTH < HEIGHT / 2 ? 0x2080e0 : 0xc04020) | (opaque || i % WIDTH < WIDTH / 2 ? 0xff000000 : 0);
}

static struct bytes encode(const char *codec, const char *mipmaps, bool opaque)
{
    uint32_t pixels[WIDTH * HEIGHT];
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        pixels[i] = wanted_pixel(i, opaque);
    const char *png = write_png("source.png", WIDTH, HEIGHT, pixels), *ktx2 = test_path("source.ktx2");
    REQUIRE(CHECK_STATUS(RUN("basisu", "-ktx2", codec, mipmaps, "-output_file", ktx2, png), 0));
    return test_read(ktx2);
}

TEST(slow_basis, both_codecs_give_their_colours_and_alpha)
{
    for (int variant = 0; variant < 8; variant++) { /* -no_multithreading stands in for a flag that is left out. */
        basis_scene(encode(variant & 1 ? "-uastc" : "-no_multithreading",
                           variant & 2 ? "-mipmap" : "-no_multithreading", variant & 4));
        const struct scene *scene = &import_file("scene.glb", "")->scene;
        REQUIRE(scene->pixel_count == WIDTH * HEIGHT);
        int worst[4] = {0};
        for (int i = 0; i < WIDTH * HEIGHT * 4; i++) {
            int shift = 8 * (i % 4), got = scene->pixels[i / 4] >> shift & 255,
                wanted = wanted_pixel(i / 4, variant & 4) >> shift & 255;
            worst[i % 4] = abs(got - wanted) > worst[i % 4] ? abs(got - wanted) : worst[i % 4];
        }
        CHECK_THAT(worst[0] <= 8 && worst[1] <= 8 && worst[2] <= 8 && worst[3] == 0, "variant %d is off by %d %d %d %d",
                   variant, worst[0], worst[1], worst[2], worst[3]);
    }
    basis_scene(bare_header(4));
    CHECK_REFUSED(try_file("scene.glb", ""), "`basisu -unpack` fails on it");
}

TEST(slow_basis, the_archive_needs_no_basisu)
{
    const char *job = test_job(basis_scene(encode("-uastc", "-mipmap", true)), "environment: {color: 1}");
    const char *archive = bake_job(job, "cpu")->archive, *picture = test_path("picture.exr");
    REQUIRE(CHECK_STATUS(
        RUN(WITHOUT_BASISU, "render", archive, "-o", picture, "--camera", "0,1,0:0,0,0:90", "--size", "16x16"), 0));
    struct exr_image image = read_image(picture);
    float reddest = 0;
    for (uint32_t i = 0; i < 16 * 16; i++)
        reddest = greater(reddest, image_pixel(image, i % 16, i / 16).x);
    CHECK_NEAR(reddest, 0.745, 0.03); /* the orange's red, under a sky of 1 nit */
    CHECK_STATUS(RUN(WITHOUT_BASISU, "export", archive, "-o", test_path("out")), 0);
    struct bytes glb = test_read(test_path("out/scene.glb"));
    CHECK(memmem(glb.data, glb.size, "KTX 20", 6) && !memmem(glb.data, glb.size, "\x89PNG", 4));
    CHECK(!memmem(glb.data, glb.size, "image/png", 9));
}
