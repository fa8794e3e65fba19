#include "tests/worker/bare_device.h"

#include "common/lighting/lighting.h"
#include "tests/support/command.h"

static void release_device(void *argument)
{
    struct bare_device *device = argument;
    if (device->submitter)
        submitter_destroy(device->submitter);
    lighting_free(&device->context.world.lighting);
    free(device);
}

struct bare_device *bare_device_load(const struct rig *rig, enum program_kind kind)
{
    struct error error;
    size_t count;
    struct device *found =
        test_keep(devices_choose(&(struct worker_options){.device = DEVICE_OPENCL, .compiler_program = LIGHTFARM},
                                 &count, &error),
                  free);
    require_success(found != NULL, &error);
    struct bare_device *device = test_keep(allocate(1, sizeof *device), release_device);
    device->context = (struct worker_context){.world.scene = rig->scene, .layout = &rig->layout};
    lighting_build(&rig->scene, false, &device->context.world.lighting);
    struct submitter *submitter = device->submitter = submitter_create(&device->context, *found, &error);
    require_success(submitter != NULL, &error);
    submitter->scene.device.gpu = kind == SPECIALISED_PROGRAM; /* Once it is open, this chooses only the program. */

    struct device_bvh bvh = {0};
    bool loaded = device_bvh_build(&rig->scene, &bvh, &error) && device_scene_load_bvh(&submitter->scene, &bvh, &error);
    device_bvh_free(&bvh);
    require_success(loaded && submitter_load_world(submitter, &error) && submitter_load_layout(submitter, &error),
                    &error);
    return device;
}

/* The host enqueues no kernel for the bounces after the tail's first. */
static uint64_t count_tail_rays(const struct wave_stream *stream, const struct queue_counts *counts)
{
    uint64_t rays = 0;
    for (uint32_t bounce = 0; bounce <= stream->world->scene.settings.bounces; bounce++)
        if (bounce > stream->tail_bounce)
            rays += counts[bounce * QUEUE_KINDS + QUEUE_PATHS].pushed;
    return rays;
}

struct bare_answer bare_device_trace(struct bare_device *device, const struct rig *rig, uint32_t samples)
{
    struct wave_stream *stream = device->submitter->streams;
    struct wave_slot *wave = device->submitter->waves;
    struct lease *lease = kept_lease_of(rig, (struct lease_spec){.kind = LEASE_TEXELS, .sample_count = samples});
    uint32_t count = lease->spec.item_count;
    vec4 *sums = lease->answer = allocate(count, sizeof(vec4[BASIC_TERMS]));
    struct bare_answer answer = {sums, 0};
    struct error error;
    for (uint32_t first = 0; first < count; first += stream->limit.items) {
        wave->chunk = (struct lease_chunk){
            .spec = lease->spec, .items = lease->items + first, .answer = sums + (size_t)first * BASIC_TERMS};
        wave->chunk.spec.item_count = count - first < stream->limit.items ? count - first : stream->limit.items;
        require_success(wave_launch(wave, stream, &rig->layout, &error), &error);
        REQUIRE(clWaitForEvents(1, &wave->finished) == CL_SUCCESS);
        wave_release(wave);
        wave_read_answer(wave, stream->world);
        answer.tail_rays += count_tail_rays(stream, wave->staging.counts);
    }
    return answer;
}
