#include "worker/opencl/flight.h"

#include <string.h>

#include "kernels/shade.h"

/* Stages over a queue run on just enough threads to fill the device, since only it knows how long the queue is. */
static void run_over_queue(struct stream *stream, enum stage stage, struct step step)
{
    enum { GROUPS_PER_UNIT = 16 };
    size_t filling = (size_t)stream->residence->device.compute_units * GROUPS_PER_UNIT * GROUP_SIZE;
    size_t paths = (size_t)step.item_count * step.sample_count;
    stream_run(stream, stage, step, paths < filling ? paths : filling);
}

static void run_on(struct stream *stream, enum stage stage, struct step step, enum queue queue)
{
    step.queue = queue;
    if (stage != STAGE_TINT || world_has(stream->world, FEATURE_TRANSLUCENT))
        run_over_queue(stream, stage, step);
}

static void trace_shadows(struct stream *stream, struct step step, enum queue queue)
{
    run_on(stream, STAGE_SHADOWS, step, queue);
    run_on(stream, STAGE_TINT, step, queue);
}

/* The rays that leave the paths' points number `step.bounce`. */
static void enqueue_bounce(struct stream *stream, struct step step)
{
    const struct world *world = stream->world;
    bool has_lights = step.bounce > 0 && world_has(world, FEATURE_LIGHTS);
    bool goes_on = onward_can_find_light(world, step.bounce);
    if (goes_on && !onward_is_shadow(world, step.bounce)) {
        run_over_queue(stream, STAGE_TRACE, step);
        if (has_lights)
            run_on(stream, STAGE_TINT, step, QUEUE_LIGHTS);
        run_on(stream, STAGE_TINT, step, QUEUE_PATHS);
        run_over_queue(stream, step.bounce < stream->late_bounce ? STAGE_SHADE : STAGE_LATE, step);
        return;
    }
    if (has_lights)
        trace_shadows(stream, step, QUEUE_LIGHTS);
    if (goes_on)
        trace_shadows(stream, step, QUEUE_PATHS);
}

/* The whole wave. Only the device knows when its queues are empty, so each bounce up to the late one is enqueued. */
static void enqueue_paths(struct stream *stream, struct step step, uint32_t term_count)
{
    size_t paths = (size_t)step.item_count * step.sample_count;
    step.items_a_path = ((1ull << ITEMS_A_PATH_BITS) - 1) / step.sample_count + 1;
    stream_run(stream, STAGE_SURROUND, step, step.item_count);
    stream_run(stream, STAGE_EXPAND, step, (paths + EXPANSION_ROUNDS - 1) / EXPANSION_ROUNDS);
    for (; step.bounce <= stream->world->scene.settings.bounces && step.bounce <= stream->late_bounce; step.bounce++)
        enqueue_bounce(stream, step);
    stream_run(stream, STAGE_GATHER, step, (size_t)step.item_count * term_count * GATHER_STRANDS);
}

static void upload(struct stream *stream, cl_mem buffer, const void *data, size_t size)
{
    if (size)
        stream_note(stream, clEnqueueWriteBuffer(stream->queue, buffer, CL_FALSE, 0, size, data, 0, NULL, NULL));
}

static void download(struct stream *stream, cl_mem buffer, void *data, size_t size, cl_event *done)
{
    stream_note(stream, clEnqueueReadBuffer(stream->queue, buffer, CL_FALSE, 0, size, data, 0, NULL, done));
}

/* The wave before keeps the old buffer alive for as long as it needs it. */
static bool fit_fragments(struct stream *stream, size_t count, struct error *error)
{
    if (count <= stream->fragment_capacity)
        return true;
    stream->fragment_capacity = 2 * count;
    return replace_buffer(stream->residence, &stream->fragments, NULL, 2 * count * sizeof(struct fragment), error)
           && stream_bind(stream, error);
}

bool flight_launch(struct flight *flight, struct stream *stream, const struct layout *layout, struct error *error)
{
    const struct lease_terms *terms = &flight->portion.terms;
    const struct world *world = stream->world;
    struct staging *staging = &flight->staging;
    if (!staging_fill(staging, stream, layout, &flight->portion, error)
        || !fit_fragments(stream, staging->fragment_count, error))
        return false;
    size_t size = counts_size(world);
    memset(staging->counts, 0, size);
    upload(stream, stream->counts, staging->counts, size);
    upload(stream, stream->items, staging->items, terms->item_count * sizeof *staging->items);
    upload(stream, stream->fragments, staging->fragments, staging->fragment_count * sizeof *staging->fragments);

    struct step step = {.capacity = stream->limit.paths,
                        .item_count = terms->item_count,
                        .first_sample = terms->first_sample,
                        .sample_count = terms->sample_count,
                        .probes = terms->kind == LEASE_PROBES,
                        .view = terms->view};
    size_t answer_size = lease_answer_size(terms, world->scene.settings.layers);
    if (terms->kind == LEASE_CULLING)
        stream_run(stream, STAGE_CULL, step, terms->item_count);
    else
        enqueue_paths(stream, step, answer_size / sizeof(vec4) / terms->item_count);

    download(stream, stream->counts, staging->counts, size, NULL);
    download(stream, stream->answer, staging->answer, answer_size, &flight->landed);
    stream_note(stream, clFlush(stream->queue));
    return device_check(&stream->residence->device, stream->status, "starting a wave", error);
}

void flight_release(struct flight *flight)
{
    if (flight->landed)
        clReleaseEvent(flight->landed);
    flight->landed = NULL;
}

struct ray_counts flight_unload(const struct flight *flight, const struct world *world)
{
    const struct portion *portion = &flight->portion;
    memcpy(portion->answer, flight->staging.answer, lease_answer_size(&portion->terms, world->scene.settings.layers));
    struct queue_counts first = flight->staging.counts[QUEUE_LIGHTS];
    struct ray_counts rays = {.cache_hits = first.cache_hits,
                              .steps = (uint64_t)first.step_carries << 32 | first.steps};
    for (uint32_t bounce = 0; bounce <= world->scene.settings.bounces; bounce++) {
        const struct queue_counts *counts = flight->staging.counts + bounce * QUEUE_KINDS;
        rays.shadow += counts[QUEUE_LIGHTS].pushed;
        *(onward_is_shadow(world, bounce) ? &rays.shadow : &rays.closest) += counts[QUEUE_PATHS].pushed;
    }
    return rays;
}
