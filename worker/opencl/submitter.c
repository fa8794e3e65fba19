#include "worker/opencl/submitter.h"

#include <assert.h>
#include <string.h>

#include "common/clock.h"
#include "worker/opencl/self_test.h"
#include "worker/opencl/tail_calibration.h"

/* The oldest wave is polled at this interval, because waiting for it in the driver would keep a core busy. */
static const double POLL_SECONDS = 200e-6;

/* The command queues are drained, so that no copy is still under way when the leases go back. */
static void lose_device(struct submitter *submitter, const struct error *failure)
{
    submitter->lost = true;
    lease_queue_fail(submitter->context->lease_queue, failure);
    for (int i = 0; i < STREAM_COUNT; i++)
        clFinish(submitter->streams[i].queue);
}

static bool launch_next(struct submitter *submitter)
{
    const struct worker_context *context = submitter->context;
    struct wave_slot *wave = &submitter->waves[submitter->launched % WAVE_SLOTS];
    struct wave_stream *stream = &submitter->streams[submitter->launched % STREAM_COUNT];
    uint64_t in_flight = submitter->launched - submitter->retired;
    if (in_flight == WAVE_SLOTS
        || !lease_queue_take(context->lease_queue, &stream->limit, in_flight == 0, &wave->chunk))
        return false;
    submitter->launched++;
    struct error failure;
    if (!submitter->lost && !wave_launch(wave, stream, context->layout, &failure))
        lose_device(submitter, &failure);
    return true;
}

static bool retire_oldest(struct submitter *submitter)
{
    struct wave_slot *wave = &submitter->waves[submitter->retired % WAVE_SLOTS];
    if (submitter->retired == submitter->launched)
        return false;
    if (!submitter->lost) {
        cl_int state = CL_COMPLETE;
        cl_int code = clGetEventInfo(wave->finished, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        struct error failure;
        if (state > CL_COMPLETE)
            return false;
        if (!device_check(&submitter->scene.device, code ? code : state, "tracing", &failure))
            lose_device(submitter, &failure);
    }
    wave_release(wave);
    submitter->retired++;
    struct ray_counts rays =
        submitter->lost ? (struct ray_counts){0} : wave_read_answer(wave, &submitter->context->world);
    lease_queue_finish(submitter->context->lease_queue, &wave->chunk, rays);
    return true;
}

/* Launching comes first, because waves often finish together, and the device would run out of work while all their
 * answers were read. With no wave in flight, launch_next waits for work, and gives up only when the queue is closed. */
static void *submit_waves(void *argument)
{
    struct submitter *submitter = argument;
    for (;;) {
        if (launch_next(submitter) || retire_oldest(submitter))
            continue;
        if (submitter->retired == submitter->launched)
            return NULL;
        sleep_seconds(POLL_SECONDS);
    }
}

struct submitter *submitter_create(const struct worker_context *context, struct device device, struct error *error)
{
    struct submitter *submitter = allocate(1, sizeof *submitter);
    submitter->context = context;
    if (device_scene_open(&submitter->scene, device, error))
        return submitter;
    submitter_destroy(submitter);
    return NULL;
}

bool submitter_load_world(struct submitter *submitter, struct error *error)
{
    const struct world *world = &submitter->context->world;
    bool loaded = device_scene_load(&submitter->scene, world, error);
    for (struct wave_stream *stream = submitter->streams; stream < submitter->streams + STREAM_COUNT; stream++)
        loaded = loaded && stream_load(stream, &submitter->scene, &submitter->fragment_cache, world, error)
                 && self_test_sampler(stream, error);
    loaded = loaded && self_test_transport(submitter->streams, error);
    for (int i = 0; i < WAVE_SLOTS; i++)
        loaded = loaded && staging_prepare(&submitter->waves[i].staging, submitter->streams, i == 0, error);
    return loaded;
}

bool submitter_load_cache(struct submitter *submitter, struct error *error)
{
    bool loaded = device_scene_upload_cache(&submitter->scene, &submitter->context->world, error);
    for (int i = 0; i < STREAM_COUNT; i++)
        loaded = loaded && stream_bind(&submitter->streams[i], error);
    return loaded;
}

bool submitter_load_layout(struct submitter *submitter, struct error *error)
{
    const struct layout *layout = submitter->context->layout;
    fragment_cache_fill(&submitter->fragment_cache, layout, submitter->context->charts_hash, submitter->streams,
                        &submitter->waves->staging);
    if (!submitter_load_cache(submitter, error))
        return false;
    uint32_t tail_bounce;
    bool calibrated = calibrate_tail_bounce(submitter->waves, submitter->streams, layout, &tail_bounce, error);
    for (int i = 0; i < STREAM_COUNT; i++)
        submitter->streams[i].tail_bounce = tail_bounce;
    return calibrated;
}

bool submitter_start(struct submitter *submitter, struct error *error)
{
    assert(!submitter->running);
    int code = pthread_create(&submitter->thread, NULL, submit_waves, submitter);
    submitter->running = code == 0;
    return submitter->running || fail_system(error, "no thread can be started: %s", strerror(code));
}

void submitter_join(struct submitter *submitter)
{
    if (submitter->running)
        pthread_join(submitter->thread, NULL);
    submitter->running = false;
    assert(submitter->launched == submitter->retired);
}

void submitter_destroy(struct submitter *submitter)
{
    submitter_join(submitter);
    for (int i = 0; i < WAVE_SLOTS; i++)
        staging_free(&submitter->waves[i].staging);
    for (int i = 0; i < STREAM_COUNT; i++)
        stream_free(&submitter->streams[i]);
    fragment_cache_free(&submitter->fragment_cache);
    device_scene_free(&submitter->scene);
    free(submitter);
}
