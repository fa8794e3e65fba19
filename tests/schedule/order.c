/* Tests the order of work, and how busy the workers are kept. All times are simulated. */
#include "tests/schedule/simulation.h"
#include "tests/support/test.h"

static const struct device gpu = {.speed = 5e8, .depth = 3, .least_paths = 1 << 20};
static const struct device cpu = {.speed = 5e6, .depth = 2, .least_paths = 1 << 14};

struct range {
    uint32_t least, most;
};

static struct range samples_in(const struct simulation *simulation, uint32_t first, uint32_t end)
{
    struct range range = {UINT32_MAX, 0};
    for (const uint32_t *at = simulation->progress.texels.samples + first; first < end; first++, at++)
        range = (struct range){*at < range.least ? *at : range.least, *at > range.most ? *at : range.most};
    return range;
}

static void create(struct simulation *simulation, const uint32_t *pages, size_t page_count, uint32_t samples)
{
    simulation_create(simulation, pages, page_count, 0);
    simulation->work.samples = samples;
    simulation->latency = 2e-3;
}

TEST(schedule, a_bake_stopped_at_any_moment_is_evenly_lit)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){50000, 300, 20000}, 3, 1 << 16);
    simulation_add(&simulation, 3, cpu);
    simulation_begin(&simulation, NULL, 0);
    for (int second = 1; second < 30; second++) {
        simulation_run(&simulation, second);
        struct range range = samples_in(&simulation, 0, 70300);
        CHECK_THAT(range.least && range.most <= 4 * range.least, "%u to %u samples", range.least, range.most);
    }
    simulation_free(&simulation);
}

/* The first texels begin with a short pass, as a GPU's do while its speed is unknown, and so fall behind. */
TEST(schedule, texels_converge_in_the_order_of_their_numbers)
{
    enum { TEXELS = 4000000 };
    struct simulation simulation;
    create(&simulation, (uint32_t[]){TEXELS}, 1, 16);
    for (int i = 0; i < STOP_QUANTILES; i++)
        simulation.stops[i] = 1024;
    simulation_add(&simulation, 1, gpu);
    simulation_begin(&simulation, NULL, 0);
    while (simulation.progress.paths < TEXELS)
        simulation_run(&simulation, simulation.now + 0.001);
    simulation.work.samples = 1024;
    simulation.work.target_error = 0.01f;
    simulation_begin(&simulation, NULL, 0);
    while (simulation.progress.paths < 0.9 * 1024 * TEXELS)
        simulation_run(&simulation, simulation.now + 0.01);
    uint32_t count = work_queue_final_texels(&simulation.schedule.queue);
    CHECK_THAT(count > TEXELS / 2 && count < TEXELS, "the first %u are finished", count);
    simulation_free(&simulation);
}

/* The view sees the last thousand texels, which are the last to be surveyed. */
TEST(schedule, texels_are_traced_as_soon_as_they_are_surveyed_and_no_sooner)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){4000}, 1, 4096);
    simulation_add(&simulation, 2, cpu);
    simulation.survey.pending = 3000;
    simulation_begin(&simulation, (struct view[]){{.position = {3000, 4000, 0}}}, 1);
    CHECK(!simulation_run(&simulation, 10));
    CHECK(samples_in(&simulation, 0, 1000).least == 4096 && samples_in(&simulation, 1000, 4000).most == 0);
    simulation.survey.pending = 0;
    CHECK(work_queue_follow_survey(&simulation.schedule.queue));
    simulation_run(&simulation, simulation.now + 0.2);
    CHECK(samples_in(&simulation, 3000, 4000).most > 0 && samples_in(&simulation, 1000, 3000).most == 0);
    CHECK(simulation_run(&simulation, 100));
    simulation_free(&simulation);
}

/* Runs in small steps until the range is finished, and checks that the rest has not been touched by then. */
static void check_goes_next(struct simulation *simulation, uint32_t first, uint32_t end, uint32_t rest, uint32_t last)
{
    while (samples_in(simulation, first, end).least < simulation->work.samples) {
        REQUIRE(samples_in(simulation, rest, last).most == 0 && simulation->now < 100);
        simulation_run(simulation, simulation->now + 0.01);
    }
}

TEST(schedule, priority_ranks_above_visibility)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){4000}, 1, 4096);
    simulation_add(&simulation, 4, cpu);
    simulation.work.priority_order = (struct priority_order){allocate(4000, sizeof(uint32_t)), .last = 1};
    for (uint32_t texel = 0; texel < 2000; texel++)
        simulation.work.priority_order.of_texels[texel] = 1;
    simulation_begin(&simulation, (struct view[]){{.position = {1000, 2000, 0}}, {.position = {3000, 4000, 0}}}, 2);
    for (uint32_t first = 3000; first > 0; first -= 1000)
        check_goes_next(&simulation, first, first + 1000, 0, first);
    CHECK(simulation_run(&simulation, 100));
    simulation_free(&simulation);
}

TEST(schedule, the_page_with_most_visible_texels_goes_first)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){90000, 30000}, 2, 4096);
    simulation_add(&simulation, 1, cpu);
    simulation_begin(&simulation, &(struct view){.position = {80000, 120000, 0}}, 1);
    simulation_run(&simulation, 5);
    CHECK(samples_in(&simulation, 90000, 120000).least >= 256);
    CHECK(samples_in(&simulation, 0, 90000).most == 0);
    simulation_free(&simulation);
}

TEST(schedule, work_follows_the_view)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){300000}, 1, 1 << 20);
    simulation_add(&simulation, 1, gpu);
    simulation_begin(&simulation, &(struct view){.position = {0, 1000, 0}}, 1);
    simulation_run(&simulation, 1);
    CHECK(simulation_efficiency(&simulation) > 0.9); /* though so little is in view */
    work_queue_set_views(&simulation.schedule.queue, &(struct view){.position = {200000, 300000, 0}}, 1);
    uint64_t merges = simulation.schedule.queue.merges;
    simulation_run(&simulation, 1.5);
    CHECK(samples_in(&simulation, 200000, 300000).least > 0);
    CHECK(samples_in(&simulation, 1000, 200000).most == 0);
    const struct work_queue *queue = &simulation.schedule.queue;
    CHECK(work_queue_tile_changed(queue, &(struct tile){.first_texel = 250000, .texel_count = 9}, merges));
    CHECK(!work_queue_tile_changed(queue, &(struct tile){.first_texel = 150000, .texel_count = 9}, merges));
    simulation_free(&simulation);
}

TEST(schedule, what_a_view_sees_is_found_once)
{
    struct simulation simulation;
    const struct view view = {.position = {1000, 2000, 0}};
    create(&simulation, (uint32_t[]){4000}, 1, 1 << 20);
    simulation_add(&simulation, 1, cpu);
    simulation_begin(&simulation, &view, 1);
    simulation_run(&simulation, 1e-3);
    simulation_begin(&simulation, &view, 1); /* with the culling cut short */
    simulation_run(&simulation, 1);
    CHECK(samples_in(&simulation, 1000, 2000).least > 0 && samples_in(&simulation, 2000, 4000).most == 0);
    simulation_begin(&simulation, &view, 1);
    work_queue_set_views(&simulation.schedule.queue, &view, 1);
    CHECK(simulation.culling.undecided == 0 && view_culling_is_visible(&simulation.culling, 1500));
    simulation_free(&simulation);
}

TEST(schedule, only_unfinished_texels_are_culled)
{
    struct simulation simulation;
    const struct view view = {.position = {500, 2000, 0}};
    create(&simulation, (uint32_t[]){4000}, 1, 1 << 20);
    simulation_add(&simulation, 1, cpu);
    for (int i = 0; i < 1000; i++)
        simulation.progress.texels.samples[i] = 1 << 20;
    simulation_begin(&simulation, &view, 1);
    CHECK(simulation.culling.undecided == 3000);
    simulation_run(&simulation, 1);
    CHECK(samples_in(&simulation, 1000, 2000).least > 0 && samples_in(&simulation, 2000, 4000).most == 0);
    simulation.work.samples = 1 << 21;
    simulation_begin(&simulation, &view, 1);
    CHECK(simulation.culling.undecided == 4000);
    simulation_free(&simulation);
}

static void check_efficiency(struct simulation *simulation, const struct view *view, double least)
{
    simulation_begin(simulation, view, view != NULL);
    CHECK(simulation_run(simulation, 1000));
    double efficiency = simulation_efficiency(simulation);
    CHECK_THAT(efficiency > least, "%.3f efficient over %.2f s", efficiency, simulation->now);
    simulation_free(simulation);
}

static void check_follows_at_once(void *context, const struct lease *lease, uint32_t worker)
{
    const struct simulation *simulation = context;
    if (lease->spec.kind == LEASE_TEXELS && lease->items[0].index == 50000 && lease->spec.first_sample == 0)
        CHECK(simulation->schedule.workers[worker].lease_count > 1);
}

TEST(schedule, a_lone_worker_does_not_run_dry_between_tiers)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){100000}, 1, 4096);
    simulation_add(&simulation, 1, gpu);
    simulation.watch = check_follows_at_once;
    simulation.context = &simulation;
    simulation_begin(&simulation, &(struct view){.position = {0, 50000, 0}}, 1);
    while (samples_in(&simulation, 0, 50000).least < 4096) {
        REQUIRE(samples_in(&simulation, 50000, 100000).most == 0);
        simulation_run(&simulation, simulation.now + 1e-3);
    }
    CHECK(simulation_run(&simulation, 100));
    simulation_free(&simulation);
}

TEST(schedule, one_huge_page_and_a_hundred_tiny_ones_keep_all_busy)
{
    uint32_t pages[101] = {200000};
    for (size_t i = 1; i < COUNT_OF(pages); i++)
        pages[i] = 16;
    struct simulation simulation;
    create(&simulation, pages, COUNT_OF(pages), 2048);
    simulation_add(&simulation, 16, cpu);
    check_efficiency(&simulation, &(struct view){.position = {0, 1e6f, 0}}, 0.95);
}

TEST(schedule, slow_workers_never_hold_up_a_fast_one)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){200000}, 1, 8192);
    simulation_add(&simulation, 8, cpu);
    simulation_add(&simulation, 1, (struct device){.speed = 1e3, .depth = 2, .least_paths = 1 << 20});
    simulation_add(&simulation, 1, gpu);
    check_efficiency(&simulation, NULL, 0.95);
}

TEST(schedule, a_silent_death_costs_only_its_own_share)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){100000}, 1, 4096);
    simulation_add(&simulation, 10, cpu);
    simulation.devices[3].dies = 1;
    check_efficiency(&simulation, NULL, 0.88);
}

TEST(schedule, two_thousand_workers_are_kept_busy)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){500000}, 1, 1 << 16);
    simulation_add(&simulation, 2000, cpu);
    check_efficiency(&simulation, NULL, 0.9);
}

static void check_fills_sixteen_threads(void *context, const struct lease *lease, uint32_t worker)
{
    (void)context, (void)worker;
    REQUIRE(lease->spec.item_count >= 16);
}

TEST(schedule, short_leases_of_long_passes_have_a_texel_for_each_thread)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){160}, 1, 1 << 18);
    simulation_add(&simulation, 1, (struct device){.speed = 1e7, .depth = 3, .least_paths = 1, .least_items = 16});
    simulation.watch = check_fills_sixteen_threads;
    simulation_begin(&simulation, NULL, 0);
    schedule_expect_steering(&simulation.schedule);
    simulation.schedule.lease_seconds = 1e-6;
    CHECK(simulation_run(&simulation, 100));
    simulation_free(&simulation);
}

static void check_takes_under_a_second(void *context, const struct lease *lease, uint32_t worker)
{
    const struct simulation *simulation = context;
    REQUIRE((double)lease->spec.item_count * (lease_end(&lease->spec) - lease->spec.first_sample)
            < simulation->devices[worker].speed);
}

TEST(schedule, a_fast_farm_answers_for_several_passes_at_once)
{
    enum { TEXELS = 1000000 };
    struct simulation simulation;
    create(&simulation, (uint32_t[]){TEXELS}, 1, 65536);
    simulation.work.target_error = 0.01f;
    simulation_add(&simulation, 64, (struct device){.speed = 1e9, .depth = 3, .least_paths = 1 << 16});
    simulation_begin(&simulation, NULL, 0);
    CHECK(simulation_run(&simulation, 100));
    double rows = (double)simulation.bytes_in / (BASIC_TERMS * sizeof(vec4)) / TEXELS; /* over 5 passes each */
    CHECK_THAT(rows < 3, "%.1f rows a texel", rows);
    simulation_free(&simulation);
}

/* Returns the share of the first 128 samples' time that goes into paths, on a GPU that can begin 11 million texels a
 * second. At 16 samples a lease, that holds it to a fifth of its speed. */
static double efficiency_of_first_passes(bool steered)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){12000000}, 1, 128);
    simulation_add(&simulation, 1,
                   (struct device){.speed = 7.7e8, .texel_seconds = 7e-8, .depth = 9, .least_paths = 1 << 22});
    simulation_begin(&simulation, NULL, 0);
    if (steered)
        schedule_expect_steering(&simulation.schedule);
    CHECK(simulation_run(&simulation, 100));
    double efficiency = simulation_efficiency(&simulation);
    simulation_free(&simulation);
    return efficiency;
}

TEST(schedule, a_gpu_begins_with_long_passes_unless_a_user_is_watching)
{
    double alone = efficiency_of_first_passes(false), watched = efficiency_of_first_passes(true);
    CHECK_THAT(alone > 0.65 && watched < 0.5, "%.2f, and %.2f when watched", alone, watched);
}

TEST(schedule, no_lease_takes_a_second)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){100000}, 1, 1 << 17);
    simulation_add(&simulation, 1, gpu);
    simulation_add(&simulation, 2, (struct device){.speed = 2e5, .depth = 2, .least_paths = 1 << 12});
    simulation.watch = check_takes_under_a_second;
    simulation.context = &simulation;
    check_efficiency(&simulation, NULL, 0.95);
}

TEST(schedule, a_multipass_lease_is_sized_to_its_worker)
{
    struct simulation simulation;
    create(&simulation, (uint32_t[]){100000}, 1, 1 << 20);
    simulation.work.target_error = 0.01f;
    simulation.progress.bright_path = 1;
    simulation_begin(&simulation, NULL, 0);
    struct lease_size size = {
        .max_work = 5e6, .min_work = 1e6, .max_multipass_work = 2e7, .share = 1, .farm_speed = 1e12};
    struct lease_task task;
    REQUIRE(work_queue_take(&simulation.schedule.queue, &size, &task));
    CHECK(task.spec.multipass_end > task.spec.sample_count);
    CHECK((double)task.spec.item_count * task.spec.multipass_end <= size.max_multipass_work);
    free(task.items.at);
    simulation_free(&simulation);
}
