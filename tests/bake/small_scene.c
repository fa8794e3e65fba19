#include "tests/bake/small_scene.h"

#include "common/clock.h"

#include <glob.h>

const char *small_scene(const char *name, float candela)
{
    struct sketch sketch = sketch_create();
    int grey = sketch_material(&sketch, (struct sketch_material){"Grey", .albedo = splat(0.6f)});
    sketch_add(&sketch, "Floor", shape_floor(2, 0), grey);
    int crate = sketch_mesh(&sketch, shape_box((vec3){-0.2f, 0, -0.2f}, (vec3){0.2f, 0.4f, 0.2f}), grey);
    sketch_node(&sketch, crate, (struct sketch_node){"Crate", .translation = {-0.5, 0, -0.5}});
    sketch_node(&sketch, crate, (struct sketch_node){"Other", {0.5, 0, -0.5}, .scale = {-1, 1.5f, 1}});
    sketch_light(&sketch, (struct sketch_light){"point", candela, .position = {0, 1, 0.5f}});
    return test_scene(&sketch, name);
}

const char *small_job(const char *keys)
{
    const char *scene = test_exists(test_path("yard.glb")) ? test_path("yard.glb") : small_scene("yard.glb", 10);
    return test_job(scene, test_text("texels_per_unit: 8\n%s", keys));
}

json_t *undisturbed_info(const char *job)
{
    const char *archive = test_text("%s.undisturbed.h5", job);
    CHECK_STATUS(BAKE(job, archive), 0);
    return info_of(archive);
}

double latest_paths(const json_t *info)
{
    const json_t *workers = json_object_get(info, "workers");
    double paths = 0;
    for (size_t i = 0; i < json_array_size(workers); i++)
        paths += info_number(json_array_get(workers, i), "paths");
    return paths;
}

bool same_irradiance(const struct baked *a, const struct baked *b)
{
    bool same = a->bake.lightmaps.page_count == b->bake.lightmaps.page_count;
    for (size_t i = 0; same && i < a->bake.lightmaps.page_count; i++) {
        const struct lightmap *first = &a->bake.lightmaps.pages[i], *second = &b->bake.lightmaps.pages[i];
        size_t size = sizeof(vec3) * first->width * first->height;
        same = memcmp((void *)first->irradiance, (void *)second->irradiance, size) == 0;
    }
    return same;
}

bool file_holds(const char *path, struct bytes bytes)
{
    struct bytes held = test_read(path);
    return held.size == bytes.size && memcmp(held.data, bytes.data, bytes.size) == 0;
}

bool litter_is_left(void)
{
    glob_t found;
    bool left = glob(test_path("*.{lock,part}"), GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return left;
}

void await_rests(struct command *bake, unsigned wanted)
{
    for (unsigned rests = 0; rests < wanted; sleep_seconds(0.005)) {
        REQUIRE(command_running(bake) && clock_seconds() < bake->deadline);
        command_await_text(bake, "watching");
        rests = 0;
        for (const char *at = bake->err; (at = strstr(at + 1, "watching"));)
            rests++;
    }
}
