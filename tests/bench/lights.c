/* What a path costs, and how noisy it is, as ever more lamps hang over one floor. Direct light alone, so that nearly
 * all the cost is that of picking a lamp. Each timed run lasts SECONDS or up to twice that. */
#include "common/clock.h"
#include "jobs/sketch/sketch.h"
#include "kernels/random.h"
#include "tests/bench/request.h"
#include "tests/bench/rig.h"

#define USAGE "usage: bench-lights cpu|gpu|opencl SECONDS"

enum { FEWEST_LAMPS = 10, MOST_LAMPS = 100000, NOISE_TEXELS = 4096, NOISE_SAMPLES = 64 };

static const float FLOOR_SIZE = 100;

struct row {
    double load_seconds, path_seconds, noise;
};

static bool prepare_floor(struct request *request, struct rig *rig, struct error *error)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(FLOOR_SIZE, 0), NO_MATERIAL);
    bool saved = request_scratch(request, "floor.glb", error) && sketch_save(&sketch, request->scratch, error);
    sketch_free(&sketch);
    if (!saved)
        return false;
    request_add(request, (const char *[]){"texels_per_unit=2.5", NULL});
    request_direct_light(request);
    return rig_prepare(rig, &(struct job_source){request->scratch, request->overrides, request->override_count}, error);
}

/* The lamps hang at random from 2 to 4 m up, with strengths that differ tenfold. They have no range, so each reaches
 * every texel. */
static void hang_lamps(struct scene *scene, uint32_t count)
{
    scene->lights = reallocate(scene->lights, scene->light_count = count, sizeof *scene->lights);
    for (uint32_t i = 0; i < count; i++) {
        float random[4];
        for (uint32_t j = 0; j < COUNT_OF(random); j++)
            random[j] = to_fraction(hash_pair(hash(i), j));
        scene->lights[i] = (struct light){
            .type = LIGHT_POINT,
            .intensity = splat(powf(10, random[3])),
            .position = {FLOOR_SIZE * (random[0] - 0.5f), 2 + 2 * random[1], FLOOR_SIZE * (random[2] - 0.5f)},
            .direction = {0, -1, 0},
            .across = {1, 0, 0},
            .mask_channel = NONE};
    }
}

/* Two seeds differ by the noise of both. Loading the second is timed, since the kernels are there by then. */
static bool measure(struct rig *rig, enum device_choice device, double seconds, struct row *row, struct error *error)
{
    struct trial timed = {0}, one = trial_scattered(rig, NOISE_TEXELS, NOISE_SAMPLES), other = one;
    bool measured = rig_load(rig, device, error) && rig_calibrate(rig, &timed, seconds, error)
                    && rig_time(rig, &timed, error) && rig_run(rig, &one, error);
    rig->scene.settings.seed++;
    double start = clock_seconds();
    measured = measured && rig_load(rig, device, error);
    double load_seconds = clock_seconds() - start;
    measured = measured && rig_run(rig, &other, error);
    if (measured)
        *row = (struct row){load_seconds, timed.seconds / trial_paths(&timed), trial_error(&one, &other) / sqrt(2)};
    lease_destroy(timed.lease);
    lease_destroy(one.lease);
    lease_destroy(other.lease);
    return measured;
}

static bool print_table(struct rig *rig, enum device_choice device, double seconds, struct error *error)
{
    struct row first = {0}, row;
    for (uint32_t lamps = FEWEST_LAMPS; lamps <= MOST_LAMPS; lamps *= 10) {
        hang_lamps(&rig->scene, lamps);
        if (!measure(rig, device, seconds, &row, error))
            return false;
        if (lamps == FEWEST_LAMPS) {
            first = row;
            printf("%s:\n\n| Lamps | Nanoseconds a path | Against %d lamps | Noise at %d samples | Seconds to load |\n"
                   "| --- | --- | --- | --- | --- |\n",
                   worker_describe(rig->worker).device, FEWEST_LAMPS, NOISE_SAMPLES);
        }
        printf("| %u | %.4g | %.2f | %.1f%% | %.3f |\n", lamps, 1e9 * row.path_seconds,
               row.path_seconds / first.path_seconds, 100 * row.noise, row.load_seconds);
    }
    return true;
}

int main(int count, const char **words)
{
    struct error error;
    struct request request = {0};
    struct rig rig = {0};
    enum device_choice device;
    double seconds = count == 3 ? strtod(words[2], NULL) : 0;
    bool done = (seconds > 0 || fail(&error, USAGE)) && device_named(words[1], &device, &error)
                && prepare_floor(&request, &rig, &error) && print_table(&rig, device, seconds, &error);
    rig_dismantle(&rig);
    request_free(&request);
    return bench_status(done, &error);
}
