#include "tests/worker/harness.h"

#include <string.h>

static void release_rig(void *rig)
{
    rig_dismantle(rig);
    free(rig);
}

static void release_lease(void *lease)
{
    lease_destroy(lease);
}

struct rig *rig_sketch(struct sketch *sketch, const char *keys)
{
    struct error error;
    struct rig *rig = test_keep(allocate(1, sizeof *rig), release_rig);
    struct job_source source = {.path = test_job(test_scene(sketch, "scene.glb"), keys)};
    require_success(rig_prepare(rig, &source, &error), &error);
    return rig;
}

struct rig *rig_yard(const char *keys)
{
    struct sketch sketch = sketch_create();
    int clay = sketch_material(&sketch, (struct sketch_material){.albedo = {0.7f, 0.5f, 0.3f}});
    int glass = sketch_material(&sketch, (struct sketch_material){.albedo = {0.4f, 0.9f, 0.6f}, .transmission = 0.8f});
    sketch_add(&sketch, "floor", shape_floor(4, 0), clay);
    sketch_add(&sketch, "wall", shape_box((vec3){-1.5f, 0, -1}, (vec3){-1.3f, 1, 1}), clay);
    sketch_add(&sketch, "ball", shape_moved(shape_sphere(0.4f, 12), (vec3){0.5f, 0.5f, -0.8f}), clay);
    sketch_add(&sketch, "pane", shape_quad((vec3){0, 0, 1}, (vec3){1, 0, 0}, (vec3){0, 1, 0}), glass);
    return rig_sketch(&sketch, test_text("texels_per_unit: 5\nenvironment: {color: [1, 2, 3]}\nlights:\n"
                                         "- {type: sun, direction: [1, -1, 0.3], intensity: 20, angle: 20}\n"
                                         "- {type: point, position: [1, 1.5, 0], radius: 0.2, intensity: 10}\n"
                                         "probes: {positions: [[0, 1, 0], [-1, 0.3, 0], [1, 0.5, 1.5]]}\n%s",
                                         keys));
}

void load_on(struct rig *rig, const char *device)
{
    struct error error;
    enum device_choice choice;
    require_success(device_named(device, &choice, &error) && rig_load(rig, choice, &error), &error);
}

struct lease *lease_of(const struct rig *rig, struct lease_spec spec, uint32_t first)
{
    bool probes = spec.kind == LEASE_PROBES;
    if (!spec.item_count)
        spec.item_count = (probes ? rig->scene.probe_count : rig->layout.texel_count) - first;
    struct lease *lease = allocate(1, sizeof *lease);
    *lease = (struct lease){.spec = spec, .items = allocate(spec.item_count, sizeof *lease->items)};
    for (uint32_t i = 0; i < spec.item_count; i++)
        lease->items[i] = probes ? (struct lease_item){.index = first + i}
                                 : lease_item_of_texel(first + i, rig->pipeline->survey->validities[first + i]);
    return lease;
}

struct lease *kept_lease_of(const struct rig *rig, struct lease_spec spec)
{
    return test_keep(lease_of(rig, spec, 0), release_lease);
}

const struct lease *ask(struct rig *rig, struct lease_spec spec)
{
    struct error error;
    struct lease *lease = kept_lease_of(rig, spec);
    require_success(rig_ask(rig, lease, &error), &error);
    return lease;
}

const struct lease *ask_texels(struct rig *rig, uint32_t samples)
{
    return ask(rig, (struct lease_spec){.kind = LEASE_TEXELS, .sample_count = samples});
}

bool same_answers(const struct rig *rig, const struct lease *one, const struct lease *other)
{
    return memcmp(one->answer, other->answer, lease_answer_size(&one->spec, rig->scene.settings.layers)) == 0;
}
