/* What an OpenCL device does to save time changes no answer: entering the BVH below its root, the tail kernel, kernels
 * that are specialised for a scene, and the fragment cache. */
#include <string.h>

#include "common/layout_subset.h"
#include "tests/worker/bare_device.h"

/* Two builds of the transport draw the same random numbers, but may round differently. That sends the odd ray to the
 * other side of an edge, so a few texels may differ, each by the light of about one of its paths. */
struct tolerance {
    double differing; /* the share of the lit texels that may differ by more than rounding */
    double worst;     /* the most that any may differ by, as a share of the mean lit texel */
};

static float light_of(const vec4 *sums, uint32_t texel)
{
    const vec4 *row = sums + (size_t)texel * BASIC_TERMS;
    return brightness(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED])));
}

static void check_sums_agree(const struct rig *rig, const vec4 *found, const vec4 *wanted, struct tolerance tolerance)
{
    uint32_t lit = 0, differing = 0;
    double total = 0, worst = 0;
    for (uint32_t i = 0; i < rig->layout.texel_count; i++) {
        double difference = fabsf(light_of(found, i) - light_of(wanted, i));
        lit += light_of(wanted, i) > 0;
        differing += !(difference <= 1e-4 * light_of(wanted, i));
        total += light_of(wanted, i);
        worst = fmax(worst, difference);
    }
    REQUIRE(lit > 50);
    CHECK_THAT(differing <= tolerance.differing * lit, "%u of %u lit texels differ", differing, lit);
    CHECK_THAT(worst <= tolerance.worst * total / lit, "a texel differs by %g of the mean", worst * lit / total);
}

/* The CPU takes none of the device's shortcuts. */
static void check_devices_agree(struct rig *rig, uint32_t samples, struct tolerance tolerance)
{
    load_on(rig, "cpu");
    const struct lease *wanted = ask_texels(rig, samples);
    rig_close(rig);
    load_on(rig, "opencl");
    const struct lease *found = ask_texels(rig, samples);
    check_sums_agree(rig, found->answer, wanted->answer, tolerance);
    CHECK_NEAR((double)found->rays.closest, (double)wanted->rays.closest, 1e-3);
}

/* Crates lean every way and sink into each other, so that horizons cut through BVH leaves, and the lists of entry
 * points fill up. */
TEST(worker, first_rays_find_all_that_stands_over_their_texel)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(3, 0), NO_MATERIAL);
    sketch_add(&sketch, "ball", shape_moved(shape_sphere(0.5f, 24), (vec3){0, 0.45f, 0}), NO_MATERIAL);
    int crate = sketch_mesh(&sketch, shape_box((vec3){-0.3f, -0.01f, -0.2f}, (vec3){0.3f, 0.01f, 0.2f}), NO_MATERIAL);
    for (uint32_t i = 0; i < 80; i++) {
        vec2 place = sobol_2d(sequence_at(1, i), 0), turn = sobol_2d(sequence_at(1, i), 1);
        vec4 rotation = rotation_about(sample_uniform_cone(UP, 2, turn), (float)i);
        sketch_node(&sketch, crate,
                    (struct sketch_node){.translation = {2 * place.x - 1, 0.05, 2 * place.y - 1}, rotation});
    }
    struct rig *rig = rig_sketch(&sketch, "texels_per_unit: 12\nbounces: 0\nenvironment: {color: 1}\n"
                                          "lights: [{type: sun, direction: [1, -0.2, 0], intensity: 3, angle: 30}]");
    check_devices_agree(rig, 64, (struct tolerance){0.002, 0.05});
}

/* Nearly all paths start on the dark plain and end at once, so the tail kernel takes over those in the hut from their
 * second ray on. */
static struct rig *rig_lonely_hut(vec3 glow, const char *keys)
{
    struct sketch sketch = sketch_create();
    int white = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.8f)});
    int glass = sketch_material(&sketch, (struct sketch_material){.albedo = {0.4f, 0.9f, 0.6f}, .transmission = 0.8f});
    int lamp = sketch_material(&sketch, (struct sketch_material){.emission = glow});
    sketch_add(&sketch, "plain", shape_floor(40, 2), NO_MATERIAL);
    sketch_add(&sketch, "hut", shape_flipped(shape_box(splat(-0.5f), splat(0.5f))), white);
    sketch_add(&sketch, "pane", shape_quad(splat(-0.3f), (vec3){0.6f, 0, 0}, (vec3){0, 0.6f, 0}), glass);
    sketch_add(&sketch, "lamp", shape_floor(0.3f, -0.4f), lamp);
    return rig_sketch(
        &sketch,
        test_text("texels_per_unit: 5\nlights: [{type: point, position: [0, 0.2, 0], intensity: 1}]\n%s", keys));
}

static void check_tail_kernel(struct rig *rig)
{
    struct bare_device *device = bare_device_load(rig, GENERAL_PROGRAM);
    struct bare_answer with_tail = bare_device_trace(device, rig, FIRST_PASS);
    CHECK_THAT(with_tail.tail_rays > 100, "the tail kernel traced only %u rays", (unsigned)with_tail.tail_rays);
    device->submitter->streams->tail_bounce = NONE;
    check_sums_agree(rig, with_tail.sums, bare_device_trace(device, rig, FIRST_PASS).sums,
                     (struct tolerance){0.01, 0.2});
    check_devices_agree(rig, FIRST_PASS, (struct tolerance){0.01, 0.2});
}

TEST(worker, the_tail_kernel_brings_what_a_kernel_for_each_stage_would)
{
    check_tail_kernel(rig_lonely_hut(splat(5), ""));
    check_tail_kernel(rig_lonely_hut(splat(0), "bounces: 3"));
}

/* The yard has about half of the features, so the specialised program both keeps code and leaves code out. */
TEST(worker, kernels_that_are_specialised_for_a_scene_agree_with_the_general_ones)
{
    const struct rig *rig = rig_yard("");
    struct bare_device *general = bare_device_load(rig, GENERAL_PROGRAM);
    struct bare_device *specialised = bare_device_load(rig, SPECIALISED_PROGRAM);
    CHECK(strstr(specialised->submitter->scene.programs.flags, "-DFIXED_FEATURES="));
    CHECK(!strstr(general->submitter->scene.programs.flags, "-DFIXED_FEATURES="));
    check_sums_agree(rig, bare_device_trace(specialised, rig, 64).sums, bare_device_trace(general, rig, 64).sums,
                     (struct tolerance){0.002, 0.05});
}

/* Without Russian roulette there is no calibration wave, so nothing reads the texels that the layout only claims to
 * have. */
TEST(worker, a_layout_too_large_for_the_fragment_cache_gives_the_same_bits)
{
    struct rig *rig = rig_yard("russian_roulette: false\nbounces: 2");
    load_on(rig, "opencl");
    const struct lease *cached = ask_texels(rig, FIRST_PASS);
    rig->layout.texel_count = MOST_CACHED_TEXELS + 1;
    load_on(rig, "opencl");
    CHECK(same_answers(rig, cached, ask(rig, cached->spec)));
}

TEST(worker, a_subset_of_the_cached_layout_gives_the_same_bits_as_its_own_upload)
{
    struct rig *rig = rig_yard("russian_roulette: false\nbounces: 2");
    const struct layout whole = rig->layout;
    uint8_t *wanted = test_keep(allocate(whole.texel_count, 1), free);
    for (uint32_t i = 0; i < whole.texel_count; i++)
        wanted[i] = i % 3 == 1;
    struct layout subset = rig->layout = layout_subset(&whole, wanted);
    load_on(rig, "opencl");
    const struct lease *uploaded = ask_texels(rig, FIRST_PASS);
    rig->layout = whole;
    load_on(rig, "opencl");
    rig->layout = subset;
    load_on(rig, "opencl");
    CHECK(same_answers(rig, uploaded, ask(rig, uploaded->spec)));
    rig->layout = whole;
    layout_subset_free(&subset);
}
