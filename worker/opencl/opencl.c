/* The OpenCL back end: for each device, a thread that keeps waves queued ahead of it. */
#include <pthread.h>
#include <string.h>

#include "common/clock.h"
#include "common/topology.h"
#include "worker/backend.h"
#include "worker/opencl/tail_calibration.h"

enum { WAVE_SLOTS = 2 * STREAM_COUNT };

/* Between looks at the oldest wave. Waiting for it in the driver would burn a core. */
static const double POLL_SECONDS = 200e-6;

struct submitter {
    const struct worker_context *context;
    struct device_scene scene;
    struct fragment_cache fragment_cache;
    struct wave_stream streams[STREAM_COUNT];
    struct wave_slot waves[WAVE_SLOTS]; /* a ring */
    uint64_t launched, retired;
    bool lost; /* the device */
    pthread_t thread;
    bool started;
};

struct opencl_backend {
    struct backend backend; /* first */
    const struct worker_context *context;
    struct submitter *submitters;
    size_t submitter_count;
};

/* The queues must be at rest before the leases that their copies write to go back. */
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
    struct chunk_size limit = stream_wave_size(&submitter->scene.device);
    uint64_t in_flight = submitter->launched - submitter->retired;
    if (in_flight == WAVE_SLOTS || !lease_queue_take(context->lease_queue, limit, in_flight == 0, &wave->chunk))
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

/* Launching comes first, since waves often land together and unloading them all takes long enough for the device to run
 * dry. With nothing in flight, launch_next waits for work, and gives up only when the inbox is closed. */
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

/* A lane's cache lasts for one path, so it needs several rays to pay. */
static bool cache_pays(const struct settings *settings)
{
    return settings->shadow_samples > 1;
}

static bool build_bvh(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    struct device_bvh bvh = {0};
    bool loaded = device_bvh_build(&opencl->context->world.scene, &bvh, error);
    for (size_t i = 0; i < opencl->submitter_count; i++)
        loaded = loaded && device_scene_load_bvh(&opencl->submitters[i].scene, &bvh, error);
    device_bvh_free(&bvh);
    return loaded;
}

static bool load(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    const struct world *world = &opencl->context->world;
    bool loaded = true;
    for (struct submitter *submitter = opencl->submitters; submitter < opencl->submitters + opencl->submitter_count;
         submitter++) {
        loaded = loaded && device_scene_load(&submitter->scene, world, error);
        for (int i = 0; i < STREAM_COUNT; i++)
            loaded =
                loaded
                && stream_load(&submitter->streams[i], &submitter->scene, &submitter->fragment_cache, world, error);
        for (int i = 0; i < WAVE_SLOTS; i++)
            loaded = loaded && staging_prepare(&submitter->waves[i].staging, submitter->streams, i == 0, error);
    }
    return loaded;
}

static bool load_layout_on(struct submitter *submitter, struct error *error)
{
    const struct layout *layout = submitter->context->layout;
    fragment_cache_fill(&submitter->fragment_cache, layout, submitter->streams, &submitter->waves->staging);
    for (int i = 0; i < STREAM_COUNT; i++)
        if (!stream_bind(&submitter->streams[i], error))
            return false;
    uint32_t tail_bounce;
    bool calibrated = calibrate_tail_bounce(submitter->waves, submitter->streams, layout, &tail_bounce, error);
    for (int i = 0; i < STREAM_COUNT; i++)
        submitter->streams[i].tail_bounce = tail_bounce;
    return calibrated;
}

static bool load_layout(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    bool settled = true;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        settled = settled && load_layout_on(&opencl->submitters[i], error);
    return settled;
}

static void destroy(struct backend *backend)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    for (struct submitter *submitter = opencl->submitters; submitter < opencl->submitters + opencl->submitter_count;
         submitter++) {
        if (submitter->started)
            pthread_join(submitter->thread, NULL);
        for (int i = 0; i < WAVE_SLOTS; i++)
            staging_free(&submitter->waves[i].staging);
        for (int i = 0; i < STREAM_COUNT; i++)
            stream_free(&submitter->streams[i]);
        fragment_cache_free(&submitter->fragment_cache);
        device_scene_free(&submitter->scene);
    }
    free(opencl->submitters);
    free(opencl);
}

static bool start_submitter(struct submitter *submitter, struct error *error)
{
    int code = pthread_create(&submitter->thread, NULL, submit_waves, submitter);
    submitter->started = code == 0;
    return submitter->started || fail_system(error, "no thread can be started: %s", strerror(code));
}

static struct worker_description describe(const struct device *devices, size_t count)
{
    struct worker_description description = {.backend = "opencl",
                                             .depth = (uint32_t)count * (WAVE_SLOTS + 1),
                                             .least_paths = stream_wave_size(devices).paths / STREAM_COUNT};
    if (count == 1)
        snprintf(description.device, sizeof description.device, "%.127s", devices->name);
    else
        snprintf(description.device, sizeof description.device, "%.96s and %zu more", devices->name, count - 1);
    return description;
}

struct backend *opencl_backend_create(const struct worker_context *context, const struct worker_options *options,
                                      struct error *error)
{
    size_t count;
    struct device *devices = devices_choose(options, &count, error);
    if (!devices)
        return NULL;
    topology_move_near(devices->pci_address);
    struct opencl_backend *opencl = allocate(1, sizeof *opencl);
    *opencl = (struct opencl_backend){{describe(devices, count), cache_pays, build_bvh, load, load_layout, destroy},
                                      context,
                                      allocate(count, sizeof *opencl->submitters),
                                      count};
    bool opened = true;
    for (size_t i = 0; i < count; i++) {
        opencl->submitters[i].context = context;
        opened = opened && device_scene_open(&opencl->submitters[i].scene, devices[i], error);
    }
    free(devices);
    for (size_t i = 0; i < count; i++)
        opened = opened && start_submitter(&opencl->submitters[i], error);
    if (opened)
        return &opencl->backend;
    lease_queue_close(context->lease_queue);
    destroy(&opencl->backend);
    return NULL;
}
