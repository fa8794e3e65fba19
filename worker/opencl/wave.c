#include "worker/opencl/wave.h"

#include <assert.h>
#include <string.h>

#include "kernels/path.h"

/* Only the device knows how long a queue is, so a kernel over one runs on just enough threads to fill the device. */
static void run_over_queue(struct wave_stream *stream, enum kernel_id kernel, struct launch launch)
{
    enum { GROUPS_PER_UNIT = 16 };
    size_t full_device = (size_t)stream->scene->device.compute_units * GROUPS_PER_UNIT * GROUP_SIZE;
    size_t paths = (size_t)launch.item_count * launch.sample_count;
    stream_run(stream, kernel, launch, paths < full_device ? paths : full_device);
}

static void run_on(struct wave_stream *stream, enum kernel_id kernel, struct launch launch, enum queue_kind queue)
{
    launch.queue = queue;
    if (kernel != KERNEL_ATTENUATE || world_has(stream->world, FEATURE_TRANSLUCENT))
        run_over_queue(stream, kernel, launch);
}

static void trace_shadows(struct wave_stream *stream, struct launch launch, enum queue_kind queue)
{
    run_on(stream, KERNEL_SHADOWS, launch, queue);
    run_on(stream, KERNEL_ATTENUATE, launch, queue);
}

/* Traces the rays that leave the paths' vertices at `launch.bounce`, and shades their hits. */
static void enqueue_bounce(struct wave_stream *stream, struct launch launch)
{
    struct bounce_plan plan = plan_bounce(stream->world, launch.bounce);
    if (plan.continuation == CONTINUATION_CLOSEST_HIT) {
        run_over_queue(stream, KERNEL_TRACE, launch);
        if (plan.shadow_rays)
            run_on(stream, KERNEL_ATTENUATE, launch, QUEUE_LIGHTS);
        run_on(stream, KERNEL_ATTENUATE, launch, QUEUE_PATHS);
        run_over_queue(stream, launch.bounce < stream->tail_bounce ? KERNEL_SHADE : KERNEL_TAIL, launch);
        return;
    }
    if (plan.shadow_rays)
        trace_shadows(stream, launch, QUEUE_LIGHTS);
    if (plan.continuation == CONTINUATION_ANY_HIT)
        trace_shadows(stream, launch, QUEUE_PATHS);
}

/* Enqueues every kernel of a wave. The host does not know when the queues run empty, so it enqueues each bounce up to
 * the one where the tail kernel takes over. */
static void enqueue_paths(struct wave_stream *stream, struct launch launch, uint32_t term_count)
{
    size_t paths = (size_t)launch.item_count * launch.sample_count;
    launch.items_per_path = ((1ull << ITEMS_PER_PATH_BITS) - 1) / launch.sample_count + 1;
    stream_run(stream, KERNEL_ENTRY_POINTS, launch, launch.item_count);
    stream_run(stream, KERNEL_START, launch, (paths + START_ROUNDS - 1) / START_ROUNDS);
    for (; launch.bounce <= stream->world->scene.settings.bounces && launch.bounce <= stream->tail_bounce;
         launch.bounce++)
        enqueue_bounce(stream, launch);
    stream_run(stream, KERNEL_GATHER, launch, (size_t)launch.item_count * term_count * GATHER_LANES);
}

static void upload(struct wave_stream *stream, cl_mem buffer, const void *data, size_t size)
{
    if (size)
        stream_record_status(stream,
                             clEnqueueWriteBuffer(stream->queue, buffer, CL_FALSE, 0, size, data, 0, NULL, NULL));
}

static void download(struct wave_stream *stream, cl_mem buffer, void *data, size_t size, cl_event *done)
{
    stream_record_status(stream, clEnqueueReadBuffer(stream->queue, buffer, CL_FALSE, 0, size, data, 0, NULL, done));
}

/* Grows the buffer of fragments. OpenCL keeps the old one alive while an earlier wave still uses it. */
static bool fit_fragments(struct wave_stream *stream, size_t count, struct error *error)
{
    if (count <= stream->fragment_capacity)
        return true;
    stream->fragment_capacity = 2 * count;
    return replace_buffer(stream->scene, &stream->fragments, NULL, 2 * count * sizeof(struct fragment), error)
           && stream_bind(stream, error);
}

bool wave_enqueue(struct wave_slot *wave, struct wave_stream *stream, struct error *error)
{
    const struct lease_spec *spec = &wave->chunk.spec;
    const struct world *world = stream->world;
    struct staging *staging = &wave->staging;
    assert(spec->item_count <= stream->limit.items && staging->fragment_count <= stream->fragment_capacity);
    assert(spec->kind == LEASE_CULLING || (uint64_t)spec->item_count * spec->sample_count <= stream->limit.paths);
    size_t size = counts_size(world);
    memset(staging->counts, 0, size);
    upload(stream, stream->counts, staging->counts, size);
    upload(stream, stream->items, staging->items, spec->item_count * sizeof *staging->items);
    upload(stream, stream->fragments, staging->fragments, staging->fragment_count * sizeof *staging->fragments);

    struct launch launch = {.capacity = stream->limit.paths,
                            .item_count = spec->item_count,
                            .first_sample = spec->first_sample,
                            .sample_count = spec->sample_count,
                            .probes = spec->kind == LEASE_PROBES,
                            .view = spec->view};
    size_t answer_size = lease_answer_size(spec, world->scene.settings.layers);
    if (spec->kind == LEASE_CULLING)
        stream_run(stream, KERNEL_CULL, launch, spec->item_count);
    else
        enqueue_paths(stream, launch, answer_size / sizeof(vec4) / spec->item_count);

    download(stream, stream->counts, staging->counts, size, NULL);
    download(stream, stream->answer, staging->answer, answer_size, &wave->finished);
    stream_record_status(stream, clFlush(stream->queue));
    return device_check(&stream->scene->device, stream->status, "starting a wave", error);
}

bool wave_launch(struct wave_slot *wave, struct wave_stream *stream, const struct layout *layout, struct error *error)
{
    return staging_fill(&wave->staging, stream, layout, &wave->chunk, error)
           && fit_fragments(stream, wave->staging.fragment_count, error) && wave_enqueue(wave, stream, error);
}

void wave_release(struct wave_slot *wave)
{
    if (wave->finished)
        clReleaseEvent(wave->finished);
    wave->finished = NULL;
}

struct ray_counts wave_read_answer(const struct wave_slot *wave, const struct world *world)
{
    const struct lease_chunk *chunk = &wave->chunk;
    memcpy(chunk->answer, wave->staging.answer, lease_answer_size(&chunk->spec, world->scene.settings.layers));
    struct queue_counts first = wave->staging.counts[QUEUE_LIGHTS];
    struct ray_counts rays = {.cache_hits = first.cache_hits,
                              .steps = (uint64_t)first.step_carries << 32 | first.steps};
    for (uint32_t bounce = 0; bounce <= world->scene.settings.bounces; bounce++) {
        const struct queue_counts *counts = wave->staging.counts + bounce * QUEUE_KINDS;
        rays.shadow += counts[QUEUE_LIGHTS].pushed;
        *(continuation_is_shadow_ray(world, bounce) ? &rays.shadow : &rays.closest) += counts[QUEUE_PATHS].pushed;
    }
    return rays;
}
