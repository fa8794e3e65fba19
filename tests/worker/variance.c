/* Compares the error that a worker reports with the spread between seeds. */
#include "tests/worker/harness.h"

enum { SEEDS = 12 };

/* Of one term of one item, over the seeds. */
struct moments {
    double sum, squares, estimate;
};

/* The estimated standard error over the true one, for all texels together. */
static void find_overstatement(struct rig *rig, const char *device, uint32_t samples, double ratios[BASIC_TERMS])
{
    uint32_t count = rig->layout.texel_count * BASIC_TERMS;
    struct moments *moments = test_keep(allocate(count, sizeof *moments), free);
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        rig->scene.settings.seed = seed;
        load_on(rig, device);
        const vec4 *spec = ask_texels(rig, samples)->answer;
        for (uint32_t i = 0; i < count; i++) {
            double light = brightness(xyz(spec[i]));
            moments[i].sum += light;
            moments[i].squares += light * light;
            moments[i].estimate += spec[i].w / SEEDS;
        }
    }
    for (uint32_t term = 0; term < BASIC_TERMS; term++) {
        double estimate = 0, truth = 0;
        for (uint32_t i = term; i < count; i += BASIC_TERMS) {
            estimate += moments[i].estimate;
            truth += (moments[i].squares - moments[i].sum * moments[i].sum / SEEDS) / (SEEDS - 1);
        }
        ratios[term] = sqrt(estimate / truth);
    }
}

/* The measure itself is good to a few percent. */
TEST_ON_DEVICES(worker, the_estimated_error_is_honest)
{
    struct rig *rig = rig_yard("bounces: 2");
    for (uint32_t samples = FIRST_PASS; samples <= 256; samples *= 4) {
        double ratios[BASIC_TERMS];
        find_overstatement(rig, device, samples, ratios);
        for (uint32_t term = 0; term < BASIC_TERMS; term++)
            CHECK_THAT(ratios[term] > 0.95 && ratios[term] < 2.1, "at %u samples, term %u claims %.2f times its error",
                       samples, term, ratios[term]);
    }
}
