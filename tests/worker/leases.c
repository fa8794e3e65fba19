/* An answer is a function of the job alone. */
#include <string.h>

#include "tests/worker/harness.h"

#define ALL_LAYERS "layers: [directional, shadowmask, occlusion]"

static size_t answer_size(const struct rig *rig, const struct lease *lease)
{
    return lease_answer_size(&lease->spec, rig->scene.settings.layers);
}

static void check_opening(struct rig *rig, enum lease_kind kind, uint32_t samples)
{
    const struct lease *opening = ask(rig, (struct lease_spec){.kind = kind, .sample_count = samples});
    size_t size = answer_size(rig, opening);
    vec4 *sums = test_keep(allocate(size, 1), free);
    for (uint32_t first = 0; first < samples; first += pass_size(first)) {
        struct lease_spec spec = {.kind = kind, .first_sample = first, .sample_count = pass_size(first)};
        const vec4 *pass = ask(rig, spec)->answer;
        for (size_t i = 0; i < size / sizeof *sums; i++)
            sums[i] = plus4(sums[i], pass[i]);
    }
    CHECK(kind == LEASE_TEXELS || (sums->x > 0 && sums->w > 0));
    CHECK_THAT(memcmp(sums, opening->answer, size) == 0, "%u samples at once differ from their passes", samples);
}

TEST_ON_DEVICES(worker, an_opening_lease_has_the_bits_of_its_passes)
{
    struct rig *rig = rig_yard(ALL_LAYERS);
    load_on(rig, device);
    check_opening(rig, LEASE_TEXELS, 2 * FIRST_PASS);
    check_opening(rig, LEASE_TEXELS, 256);
    check_opening(rig, LEASE_PROBES, LARGEST_PASS);
}

/* As a coordinator would: each texel takes the passes that it needs, out of leases for all. */
static void merge_pass(struct rig *rig, struct sums *sums, const struct stopping_rule *rule, uint32_t first)
{
    struct lease *pass = lease_of(rig, (struct lease_spec){.first_sample = first, .sample_count = pass_size(first)}, 0);
    for (uint32_t i = 0; i < sums->count; i++)
        pass->items[i].light_halvings = stopping_light_subsampling(rule, sums, i);
    REQUIRE(rig_ask(rig, pass, &rig->failure));
    for (uint32_t i = 0; i < sums->count; i++)
        if (sums->samples[i] == first && stopping_samples_left(rule, sums, i, pass->items[i].buried))
            sums_add(sums, i, (const vec4 *)pass->answer + (size_t)i * sums->term_count, first + pass_size(first));
    lease_destroy(pass);
}

TEST_ON_DEVICES(worker, a_multi_pass_lease_has_the_bits_of_its_passes)
{
    struct rig *rig = rig_yard(ALL_LAYERS);
    load_on(rig, device);
    struct sums *sums = &rig->pipeline->progress->texels;
    struct stopping_rule rule = stopping_rule_create(1000, 0.02f, 0);
    for (uint32_t first = 0; first < 256; first += pass_size(first))
        merge_pass(rig, sums, &rule, first);

    const struct lease *multipass =
        ask(rig, (struct lease_spec){.sample_count = 32, .multipass_end = 256, .stopping = rule});
    size_t size = (size_t)sums->count * sums->term_count * sizeof *sums->whole;
    const struct texel_outcome *outcomes = (const void *)((const char *)multipass->answer + size);
    uint32_t alike = 0, stopped = 0;
    for (uint32_t i = 0; i < sums->count; i++) {
        alike += outcomes[i].samples == sums->samples[i];
        stopped += outcomes[i].samples < 256;
    }
    CHECK(alike == sums->count && memcmp(multipass->answer, sums->whole, size) == 0);
    CHECK_THAT(stopped > 0 && stopped < sums->count, "%u of %u stopped early", stopped, sums->count);
}

/* Splits a lease into leases of 1, 2, 3... items, which are all out at once. */
static void check_split(struct rig *rig, struct lease_spec spec)
{
    const struct lease *whole = ask(rig, spec);
    size_t item_size = answer_size(rig, whole) / whole->spec.item_count, count = 0;
    struct lease **parts = test_keep(allocate(whole->spec.item_count, sizeof(struct lease *)), free);
    for (uint32_t first = 0; first < whole->spec.item_count; first += spec.item_count) {
        spec.item_count = (uint32_t)fmin(spec.item_count + 1, whole->spec.item_count - first);
        worker_submit(rig->worker, parts[count++] = lease_of(rig, spec, first));
    }
    for (size_t i = 0; i < count; i++)
        sem_wait(&rig->answered);
    uint64_t closest = 0, shadow = 0;
    for (size_t i = 0; i < count; i++) {
        const char *wanted = (const char *)whole->answer + parts[i]->items->index * item_size;
        CHECK(memcmp(parts[i]->answer, wanted, answer_size(rig, parts[i])) == 0);
        closest += parts[i]->rays.closest, shadow += parts[i]->rays.shadow;
        lease_destroy(parts[i]);
    }
    CHECK(closest == whole->rays.closest && shadow == whole->rays.shadow && shadow > 0);
}

TEST_ON_DEVICES(worker, answers_do_not_depend_on_how_items_are_split)
{
    struct rig *rig = rig_yard(ALL_LAYERS "\nshadow_samples: 3");
    load_on(rig, device);
    check_split(rig, (struct lease_spec){.kind = LEASE_TEXELS, .first_sample = 128, .sample_count = 128});
    check_split(rig, (struct lease_spec){.kind = LEASE_TEXELS, .first_sample = 32, .sample_count = 7});
    check_split(rig, (struct lease_spec){.kind = LEASE_PROBES, .sample_count = 1024});
}

TEST(worker, answers_do_not_depend_on_threads)
{
    struct rig *rig = rig_yard(ALL_LAYERS);
    const struct lease *first = NULL;
    for (rig->threads = 1; rig->threads < 8; rig->threads += 3) {
        load_on(rig, "cpu");
        const struct lease *lease = ask_texels(rig, 64);
        first = first ? first : lease;
        CHECK(same_answers(rig, lease, first));
        rig_close(rig);
    }
}

/* The worker that has seen the scene before must agree with a new one, and differ from its own last answer. */
static const struct lease *check_reloaded(struct rig *rig, const char *device, const struct lease *before)
{
    load_on(rig, device);
    const struct lease *reloaded = ask_texels(rig, FIRST_PASS);
    CHECK(!same_answers(rig, reloaded, before));
    rig_close(rig);
    load_on(rig, device);
    CHECK(same_answers(rig, reloaded, ask_texels(rig, FIRST_PASS)));
    return reloaded;
}

TEST_ON_DEVICES(worker, a_changed_scene_is_loaded_as_if_new)
{
    struct rig *rig = rig_yard("");
    struct scene *scene = &rig->scene;
    load_on(rig, device);
    const struct lease *last = ask_texels(rig, FIRST_PASS);

    scene->lights[1].position.x -= 1;
    scene->lights[1].intensity.y *= 3;
    last = check_reloaded(rig, device, last);
    scene->light_count = 1;
    last = check_reloaded(rig, device, last);
    scene->materials[scene->surfaces[2].material].emission = splat(5);
    last = check_reloaded(rig, device, last);
    scene->materials[scene->surfaces[1].material].transmission = 0.5f;
    last = check_reloaded(rig, device, last);
    for (uint32_t i = 0; i < scene->vertex_count; i++)
        scene->positions[i].y *= 1.5f;
    check_reloaded(rig, device, last);
}
