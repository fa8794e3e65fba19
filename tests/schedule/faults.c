/* Tests that no fault of a worker or a message, and no order of work, changes a bit of the sums. */
#include <string.h>

#include "tests/schedule/simulation.h"
#include "tests/support/test.h"

enum { TEXELS = 1500, PROBES = 40 };

static const struct view views[] = {{.position = {100, 700, 0}}, {.position = {600, 1100, 0}}};

static void create(struct simulation *simulation, uint32_t samples, float target_error)
{
    simulation_create(simulation, (uint32_t[]){900, 100, 500}, 3, PROBES);
    simulation->work.samples = samples;
    simulation->work.target_error = target_error;
}

/* One worker, so slow that every pass is a lease of its own. */
static void bake_undisturbed(struct simulation *simulation, uint32_t samples, float target_error)
{
    create(simulation, samples, target_error);
    simulation_add(simulation, 1, (struct device){.speed = 2e4, .depth = 1, .least_paths = 16});
    simulation_begin(simulation, NULL, 0);
    REQUIRE(simulation_run(simulation, 1e4));
}

static bool same_sums(const struct sums *a, const struct sums *b)
{
    bool same = memcmp(a->samples, b->samples, a->count * sizeof *a->samples) == 0;
    for (uint32_t i = 0; i < a->count; i++) {
        size_t first = (size_t)i * a->term_count;
        for (size_t term = first; term < first + a->term_count; term++)
            same &= a->whole[term].x == b->whole[term].x && a->whole[term].w == b->whole[term].w;
        same &= sums_mean(a, i, 0).x == sums_mean(b, i, 0).x;
    }
    return same;
}

static void check_same(const struct simulation *got, const struct simulation *wanted, uint64_t seed)
{
    const struct progress *a = &got->progress, *b = &wanted->progress;
    CHECK_THAT(same_sums(&a->texels, &b->texels) && same_sums(&a->probes, &b->probes), "seed %lu: other sums", seed);
    CHECK_THAT(a->paths == b->paths, "seed %lu: %lu paths counted for %lu", seed, a->paths, b->paths);
    CHECK_THAT(a->bright_path == b->bright_path, "seed %lu: another pilot", seed);
}

/* Counts the multi-pass leases that start a texel, and those that continue from its sums. */
static void check_lease(void *multipass_leases, const struct lease *lease, uint32_t worker)
{
    (void)worker;
    const struct lease_spec *spec = &lease->spec;
    if (multipass_leases)
        ((unsigned *)multipass_leases)[spec->first_sample > 0] += spec->multipass_end > 0;
    bool rising = spec->item_count > 0;
    for (uint32_t i = 1; i < spec->item_count; i++)
        rising &= lease->items[i - 1].index < lease->items[i].index;
    bool opening = spec->first_sample == 0 && whole_samples(spec->sample_count) == spec->sample_count;
    bool one_pass =
        whole_samples(spec->first_sample) == spec->first_sample && spec->sample_count <= pass_size(spec->first_sample);
    REQUIRE(rising && (opening || one_pass));
}

static void add_mixed_workers(struct simulation *simulation, unsigned seed, double least_speed)
{
    simulation->fault_rates =
        (struct fault_rates){.loss = 0.01, .delay = 0.05, .duplicate = 0.1, .false_alarm = 0.05, seed};
    simulation->latency = 1e-3;
    simulation->watch = check_lease;
    for (unsigned i = 0, count = 1 + rand_r(&seed) % 12; i < count; i++) {
        struct device device = {.speed = least_speed * (1 + rand_r(&seed) % 100),
                                .depth = 1 + rand_r(&seed) % 3,
                                .least_paths = 1 + rand_r(&seed) % 5000,
                                .joins = rand_r(&seed) % 100 / 100.0,
                                .dies = i && rand_r(&seed) % 3 == 0 ? rand_r(&seed) % 300 / 100.0 : 0,
                                .freezes = rand_r(&seed) % 200 / 100.0};
        device.thaws = rand_r(&seed) % 3 ? 0 : device.freezes + 8;
        simulation_add(simulation, 1, device);
    }
}

static void prefer_every_third(struct simulation *simulation)
{
    simulation->work.priority_order =
        (struct priority_order){allocate(TEXELS, sizeof(uint32_t)), .of_probes = 1, .last = 1};
    for (uint32_t texel = 0; texel < TEXELS; texel++)
        simulation->work.priority_order.of_texels[texel] = texel % 3 > 0;
}

static void check_random_faults(float target_error, double least_speed, unsigned seeds, unsigned multipass_leases[2])
{
    struct simulation wanted, got;
    bake_undisturbed(&wanted, 1000, target_error);
    for (unsigned seed = 1; seed <= seeds; seed++) {
        create(&got, 1000, target_error);
        add_mixed_workers(&got, seed, least_speed);
        got.context = multipass_leases;
        if (seed % 2)
            prefer_every_third(&got);
        simulation_begin(&got, views, seed % 3);
        if (!simulation_run(&got, seed % 7 * 0.3) && seed % 5 == 0)
            simulation_begin(&got, NULL, 0); /* stopped and resumed */
        else
            work_queue_set_views(&got.schedule.queue, &views[1], seed % 4 == 0);
        CHECK_THAT(simulation_run(&got, 1e4), "seed %u never finished", seed);
        check_same(&got, &wanted, seed);
        simulation_free(&got);
    }
    simulation_free(&wanted);
}

TEST(schedule, random_faults_change_no_bit)
{
    unsigned multipass_leases[2] = {0};
    check_random_faults(0, 1e4, 200, multipass_leases);
    check_random_faults(0.03f, 1e4, 200, multipass_leases);
    CHECK(multipass_leases[0] + multipass_leases[1] == 0);
}

TEST(schedule, multipass_leases_change_no_bit)
{
    unsigned multipass_leases[2] = {0};
    check_random_faults(0, 1e8, 50, multipass_leases);
    check_random_faults(0.03f, 1e8, 150, multipass_leases);
    CHECK_THAT(multipass_leases[0] > 100 && multipass_leases[1] > 100, "only %u and %u multi-pass leases",
               multipass_leases[0], multipass_leases[1]);
}

static void check_raised_samples(double least_speed, unsigned multipass_leases[2])
{
    struct simulation wanted, got;
    bake_undisturbed(&wanted, 3000, 0.02f);
    create(&got, 0, 0.02f);
    add_mixed_workers(&got, 7, least_speed);
    got.context = multipass_leases;
    const uint32_t steps[] = {1, 5, 16, 100, 110, 64, 256, 700, 3000};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        got.work.samples = steps[i];
        simulation_begin(&got, NULL, 0);
        CHECK(got.progress.complete == (steps[i] == 64)); /* asking for less keeps what is there */
        REQUIRE(simulation_run(&got, 1e5));
    }
    check_same(&got, &wanted, 7);
    simulation_free(&got);
    simulation_free(&wanted);
}

/* On the fast farm, multi-pass leases replace the tails that earlier runs left. */
TEST(schedule, raised_samples_end_where_asking_at_first_does)
{
    unsigned multipass_leases[2] = {0};
    check_raised_samples(1e4, multipass_leases);
    check_raised_samples(1e9, multipass_leases);
    CHECK(multipass_leases[1] > 0);
}

TEST(schedule, passes_stop_doubling_at_the_largest)
{
    struct simulation simulation;
    simulation_create(&simulation, (uint32_t[]){10}, 1, 1);
    simulation.work.samples = 5 * LARGEST_PASS + 3;
    simulation.watch = check_lease;
    simulation_add(&simulation, 2, (struct device){.speed = 1e9, .depth = 3, .least_paths = 1 << 22});
    simulation_begin(&simulation, NULL, 0);
    CHECK(simulation_run(&simulation, 10));
    CHECK(simulation.progress.paths == 11 * (5ull * LARGEST_PASS + 3));
    CHECK(simulation.progress.rays.closest == simulation.progress.paths);
    CHECK_NEAR(sums_mean(&simulation.progress.texels, 3, 0).x, 1, 0.1);
    simulation_free(&simulation);
}
