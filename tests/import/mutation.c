/* Feeds the readers the fuzzers' seeds, whole and then damaged at random. It finds most under the sanitizers. */
#include <string.h>

#include "common/embed.h"
#include "coordinator/import/gltf/gltf.h"
#include "tests/import/imported.h"
#include "tests/import/readers.h"
#include "tests/import/spoil.h"

EMBED(job_seed, "tests/fuzz/seeds/job/every_key.yaml");
EMBED(ies_seed, "tests/fuzz/seeds/ies/washer.ies");
EMBED(gltf_seed, "tests/fuzz/seeds/gltf/every_form.gltf");
EMBED(draco_seed, "tests/fuzz/seeds/gltf/draco.gltf");

enum { ROUNDS = 1000 };

TEST(import, the_seeds_are_sound)
{
    struct job job = {0};
    struct error error = {0};
    CHECK_THAT(job_load(test_write("seed.yaml", job_seed), NULL, 0, &job, &error), "%s", error.message);
    job_free(&job);
    test_write("seed.ies", ies_seed);
    test_write("seed.gltf", gltf_seed);
    CHECK(import_file("seed.gltf", "lights: [{type: point, position: [0, 0, 0], ies: seed.ies}]")->model.triangle_count
          == 9);
}

TEST(import, draco_is_decoded)
{
    test_write("draco.gltf", draco_seed);
    const struct imported *it = import_file("draco.gltf", "");
    CHECK_NEAR(it->model.area, 6, 1e-2);
    CHECK_VECTOR(it->scene.vertex_attributes[0].colour, 1, 0.2f, 0);
    CHECK(!gltf_get(it->document.root, "extensionsRequired"));
}

TEST(import, draco_may_hold_little_more_than_its_accessors_say)
{
    json_t *root = json_loads(draco_seed, 0, NULL), *accessor;
    size_t i;
    json_array_foreach (json_object_get(root, "accessors"), i, accessor)
        gltf_set_size(accessor, "count", 0);
    test_write("draco.gltf", test_keep(json_dumps(root, 0), free));
    json_decref(root);
    CHECK_REFUSED(try_file("draco.gltf", ""), "damaged or too large");
}

static void spoil_bytes(const char *seed, bool (*feed)(struct bytes))
{
    static const char marks[] = "0123456789-.e ,:[]{}*&\"\n\t\xff";
    unsigned short state[3] = {1};
    for (int round = 0; round < ROUNDS; round++) {
        struct bytes text = {duplicate(seed, strlen(seed), 1), strlen(seed)};
        for (size_t changes = 1 + pick(state, 3); changes; changes--) {
            size_t at = pick(state, text.size);
            text.data[at] = marks[pick(state, sizeof marks)];
        }
        text.size -= round % 10 ? 0 : pick(state, text.size);
        CHECK_THAT(feed(text), "round %d", round);
        free(text.data);
    }
}

TEST(import, spoilt_bytes_are_read_soundly_or_refused)
{
    spoil_bytes(job_seed, feed_job);
    spoil_bytes(ies_seed, feed_ies);
    spoil_bytes(gltf_seed, feed_gltf);
}

TEST(import, spoilt_values_are_read_soundly_or_refused)
{
    unsigned short state[3] = {2};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        const char *seed = round % 8 ? gltf_seed : draco_seed;
        char *text = spoil_json((struct bytes){(unsigned char *)seed, strlen(seed)}, state);
        CHECK_THAT(feed_gltf((struct bytes){(unsigned char *)text, strlen(text)}), "round %d", round);
        free(text);
    }
}
