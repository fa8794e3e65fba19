/* What an OpenCL device does to save time changes no answer. The CPU has the same random numbers and none of that, so
 * all but the few texels where a ray grazes an edge must agree with it closely. */
#include "tests/worker/harness.h"
#include "worker/opencl/fragment_cache.h"

static float light_of(const struct lease *lease, uint32_t texel)
{
    const vec4 *row = (const vec4 *)lease->answer + (size_t)texel * BASIC_TERMS;
    return brightness(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED])));
}

/* Of the texels that have light on either. */
static void check_devices_agree(struct rig *rig, uint32_t samples, double least_share)
{
    load_on(rig, "cpu");
    const struct lease *wanted = ask_texels(rig, samples);
    rig_close(rig);
    load_on(rig, "opencl");
    const struct lease *found = ask_texels(rig, samples);
    uint32_t lit = 0, alike = 0;
    for (uint32_t i = 0; i < found->spec.item_count; i++) {
        lit += light_of(wanted, i) > 0 || light_of(found, i) > 0;
        alike += fabsf(light_of(found, i) - light_of(wanted, i)) < 1e-4f * light_of(wanted, i);
    }
    CHECK_THAT(lit > 50 && alike >= least_share * lit, "%u of %u lit texels agree", alike, lit);
    CHECK_NEAR((double)found->rays.closest, (double)wanted->rays.closest, 1e-3);
}

/* Crates lean every way and sink into each other, so that horizons cut through leaves and lists fill up. */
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
    check_devices_agree(rig, 64, 0.995);
}

/* Nearly all paths start on the dark plain and end at once, so those in the hut are late from their second ray on. */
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

TEST(worker, late_bounces_bring_what_they_would_stage_by_stage)
{
    check_devices_agree(rig_lonely_hut(splat(5), ""), FIRST_PASS, 0.9);
    check_devices_agree(rig_lonely_hut(splat(0), "bounces: 3"), FIRST_PASS, 0.9);
}

/* With no roulette, nothing reads the texels that the layout only claims to have. */
TEST(worker, a_layout_too_large_for_the_depot_gives_the_same_bits)
{
    struct rig *rig = rig_yard("russian_roulette: false\nbounces: 2");
    load_on(rig, "opencl");
    const struct lease *stocked = ask_texels(rig, FIRST_PASS);
    rig->layout.texel_count = MOST_CACHED_TEXELS + 1;
    load_on(rig, "opencl");
    CHECK(same_answers(rig, stocked, ask(rig, stocked->spec)));
}
