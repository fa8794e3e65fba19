/* A device that gives wrong light is refused, and one that fails does not cost a rank its others. */
#include <string.h>

#include "kernels/random.h"
#include "tests/mocks/mocks.h"
#include "tests/worker/bare_device.h"
#include "tests/worker/shells.h"
#include "worker/opencl/self_test.h"

/* The general program reads its features from the world, and so runs the code that a GPU would for each set. The rig
 * has probes, so its pool has every column. */
static void check_feature_sets(const struct rig *rig, bool quantised)
{
    enum { LOW_FEATURES = 2 * FEATURE_TRANSLUCENT }; /* Every set of these is tried: the lights and the materials. */
    struct bare_device *device = bare_device_load(rig, GENERAL_PROGRAM);
    REQUIRE(device->submitter->scene.quantised == quantised && rig->scene.probe_count);
    for (uint32_t low = 0; low < LOW_FEATURES; low++) {
        struct error error = {0};
        uint32_t features = low | hash(2 * low + quantised) * LOW_FEATURES;
        device->context.world.lighting.summary.features = features;
        CHECK_THAT(self_test_transport(device->submitter->streams, &error), "features %#x: %s", features,
                   error.message);
    }
}

TEST(worker, the_self_test_passes_under_any_features_and_either_kind_of_node)
{
    for (enum nodes nodes = GRID_NODES; nodes <= EXACT_NODES; nodes++) {
        struct rig *rig = rig_shell((struct shell){24, 250, .radii = {1, 3, 0.5f}, .distance = 20}, nodes);
        rig->scene.settings.russian_roulette = true,
        rig->scene.settings.bounces = 4; /* The tail kernel is tested too. */
        check_feature_sets(rig, nodes == GRID_NODES);
    }
}

/* With the sun and the pane, a bake uses every kernel that traces or shades. */
static const char *sunny_job(void)
{
    struct sketch sketch = sketch_create();
    int glass = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f), .transmission = 1});
    sketch_add(&sketch, "floor", shape_floor(1, 0), NO_MATERIAL);
    sketch_add(&sketch, "pane", shape_floor(1, -1), glass);
    return test_job(test_scene(&sketch, "floor.glb"), "samples: 16\ntexels_per_unit: 4\nenvironment: {color: 1}\n"
                                                      "lights: [{type: sun, direction: [0, -1, 0], intensity: 2}]");
}

/* `devices` are PoCL's. */
static const struct command *bake_with_fault(const char *job, const char *fault, const char *devices,
                                             const char *archive)
{
    const char *mark = test_write(fault, "");
    const struct command *bake =
        RUN("env", WITH_MOCK("faulty_device"), test_text("DEVICE_FAULTS=%s", test_path("")),
            test_text("POCL_DEVICES=%s", devices), LIGHTFARM, "bake", job, "-o", archive, "--device", "opencl");
    REQUIRE(remove(mark) == 0);
    return bake;
}

TEST(worker, a_broken_kernel_is_refused)
{
    static const char *const faults[] = {"blind-find_entry_points", "blind-trace_rays", "blind-trace_shadows",
                                         "blind-trace_tail",        "idle-shade_hits",  "idle-attenuate_rays",
                                         "idle-gather_sums",        "idle-test_sampler"};
    const char *job = sunny_job();
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const struct command *bake = bake_with_fault(job, faults[i], "pthread", test_path(test_text("%zu.h5", i)));
        CHECK_THAT(bake->status == FAULT_SYSTEM, "with %s the status is %d", faults[i], bake->status);
        CHECK_SAYS(bake, "gave wrong answers in its self-test");
    }
}

TEST(worker, a_device_that_fails_is_left_out_and_the_other_goes_on)
{
    static const char *const cases[][2] = {{"closed", "while being opened"},
                                           {"full", "ran out of memory"},
                                           {"uncompiled", "cannot compile the kernels"},
                                           {"idle-shade_hits", "gave wrong answers in its self-test"},
                                           {"stalled", "while tracing"}};
    const char *job = sunny_job();
    const struct baked *sound = bake_job(job, "opencl");
    CHECK_NEAR(baked_grey(sound, splat(0), UP), PI + 2, 0.01);
    test_write("first", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *archive = test_path(test_text("%zu.h5", i));
        const struct command *bake = bake_with_fault(job, cases[i][0], "pthread pthread", archive);
        REQUIRE(CHECK_STATUS(bake, 0));
        CHECK_SAYS(bake, "goes on without one of its devices");
        CHECK_SAYS(bake, cases[i][1]);
        CHECK(strcmp(info_digest(info_of(archive)), info_digest(sound->info)) == 0);
    }
}
