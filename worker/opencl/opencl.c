/* The OpenCL back end: for each device, a thread that keeps waves queued ahead of it. */
#include <pthread.h>
#include <string.h>

#include "common/clock.h"
#include "common/topology.h"
#include "worker/backend.h"
#include "worker/opencl/sounding.h"

enum { FLIGHT_COUNT = 2 * STREAM_COUNT };

/* Between looks at the oldest wave. Waiting for it in the driver would burn a core. */
static const double POLL_SECONDS = 200e-6;

struct feeder {
    const struct workshop *workshop;
    struct residence residence;
    struct depot depot;
    struct stream streams[STREAM_COUNT];
    struct flight flights[FLIGHT_COUNT]; /* a ring */
    uint64_t launched, landed;
    bool lost; /* the device */
    pthread_t thread;
    bool started;
};

struct opencl {
    struct backend backend; /* first */
    const struct workshop *workshop;
    struct feeder *feeders;
    size_t feeder_count;
};

/* The queues must be at rest before the leases that their copies write to go back. */
static void lose_device(struct feeder *feeder, const struct error *failure)
{
    feeder->lost = true;
    inbox_fail(feeder->workshop->inbox, failure);
    for (int i = 0; i < STREAM_COUNT; i++)
        clFinish(feeder->streams[i].queue);
}

static bool launch_next(struct feeder *feeder)
{
    const struct workshop *workshop = feeder->workshop;
    struct flight *flight = &feeder->flights[feeder->launched % FLIGHT_COUNT];
    struct stream *stream = &feeder->streams[feeder->launched % STREAM_COUNT];
    struct portion_size limit = stream_wave_size(&feeder->residence.device);
    uint64_t flying = feeder->launched - feeder->landed;
    if (flying == FLIGHT_COUNT || !inbox_take(workshop->inbox, limit, flying == 0, &flight->portion))
        return false;
    feeder->launched++;
    struct error failure;

    if (!feeder->lost && !flight_launch(flight, stream, workshop->layout, &failure))
        lose_device(feeder, &failure);
    return true;
}

static bool land_oldest(struct feeder *feeder)
{
    struct flight *flight = &feeder->flights[feeder->landed % FLIGHT_COUNT];
    if (feeder->landed == feeder->launched)
        return false;
    if (!feeder->lost) {
        cl_int state = CL_COMPLETE;
        cl_int code = clGetEventInfo(flight->landed, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        struct error failure;
        if (state > CL_COMPLETE)
            return false;
        if (!device_check(&feeder->residence.device, code ? code : state, "tracing", &failure))
            lose_device(feeder, &failure);
    }
    flight_release(flight);
    feeder->landed++;
    struct ray_counts rays = feeder->lost ? (struct ray_counts){0} : flight_unload(flight, &feeder->workshop->world);
    inbox_finish(feeder->workshop->inbox, &flight->portion, rays);
    return true;
}

/* Launching comes first, since waves often land together and unloading them all takes long enough for the device to run
 * dry. With nothing in flight, launch_next waits for work, and gives up only when the inbox is closed. */
static void *feed(void *argument)
{
    struct feeder *feeder = argument;
    for (;;) {
        if (launch_next(feeder) || land_oldest(feeder))
            continue;
        if (feeder->landed == feeder->launched)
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
    struct opencl *opencl = (struct opencl *)backend;
    struct tree tree = {0};
    bool loaded = tree_build(&opencl->workshop->world.scene, &tree, error);
    for (size_t i = 0; i < opencl->feeder_count; i++)
        loaded = loaded && residence_load_tree(&opencl->feeders[i].residence, &tree, error);
    tree_free(&tree);
    return loaded;
}

static bool load(struct backend *backend, struct error *error)
{
    struct opencl *opencl = (struct opencl *)backend;
    const struct world *world = &opencl->workshop->world;
    bool loaded = true;
    for (struct feeder *feeder = opencl->feeders; feeder < opencl->feeders + opencl->feeder_count; feeder++) {
        loaded = loaded && residence_load(&feeder->residence, world, error);
        for (int i = 0; i < STREAM_COUNT; i++)
            loaded = loaded && stream_load(&feeder->streams[i], &feeder->residence, &feeder->depot, world, error);
        for (int i = 0; i < FLIGHT_COUNT; i++)
            loaded = loaded && staging_prepare(&feeder->flights[i].staging, feeder->streams, i == 0, error);
    }
    return loaded;
}

static bool settle_feeder(struct feeder *feeder, struct error *error)
{
    const struct layout *layout = feeder->workshop->layout;
    depot_stock(&feeder->depot, layout, feeder->streams, &feeder->flights->staging);
    for (int i = 0; i < STREAM_COUNT; i++)
        if (!stream_bind(&feeder->streams[i], error))
            return false;
    uint32_t late_bounce;
    bool sounded = sound_late_bounce(feeder->flights, feeder->streams, layout, &late_bounce, error);
    for (int i = 0; i < STREAM_COUNT; i++)
        feeder->streams[i].late_bounce = late_bounce;
    return sounded;
}

static bool load_layout(struct backend *backend, struct error *error)
{
    struct opencl *opencl = (struct opencl *)backend;
    bool settled = true;
    for (size_t i = 0; i < opencl->feeder_count; i++)
        settled = settled && settle_feeder(&opencl->feeders[i], error);
    return settled;
}

static void destroy(struct backend *backend)
{
    struct opencl *opencl = (struct opencl *)backend;
    for (struct feeder *feeder = opencl->feeders; feeder < opencl->feeders + opencl->feeder_count; feeder++) {
        if (feeder->started)
            pthread_join(feeder->thread, NULL);
        for (int i = 0; i < FLIGHT_COUNT; i++)
            staging_free(&feeder->flights[i].staging);
        for (int i = 0; i < STREAM_COUNT; i++)
            stream_free(&feeder->streams[i]);
        depot_free(&feeder->depot);
        residence_free(&feeder->residence);
    }
    free(opencl->feeders);
    free(opencl);
}

static bool start_feeder(struct feeder *feeder, struct error *error)
{
    int code = pthread_create(&feeder->thread, NULL, feed, feeder);
    feeder->started = code == 0;
    return feeder->started || fail_system(error, "no thread can be started: %s", strerror(code));
}

static struct worker_description describe(const struct device *devices, size_t count)
{
    struct worker_description description = {.backend = "opencl",
                                             .depth = (uint32_t)count * (FLIGHT_COUNT + 1),
                                             .least_paths = stream_wave_size(devices).paths / STREAM_COUNT};
    if (count == 1)
        snprintf(description.device, sizeof description.device, "%.127s", devices->name);
    else
        snprintf(description.device, sizeof description.device, "%.96s and %zu more", devices->name, count - 1);
    return description;
}

struct backend *opencl_backend_create(const struct workshop *workshop, const struct worker_options *options,
                                      struct error *error)
{
    size_t count;
    struct device *devices = devices_choose(options, &count, error);
    if (!devices)
        return NULL;
    topology_move_near(devices->pci_address);
    struct opencl *opencl = allocate(1, sizeof *opencl);
    *opencl = (struct opencl){{describe(devices, count), cache_pays, build_bvh, load, load_layout, destroy},
                              workshop,
                              allocate(count, sizeof *opencl->feeders),
                              count};
    bool opened = true;
    for (size_t i = 0; i < count; i++) {
        opencl->feeders[i].workshop = workshop;
        opened = opened && residence_open(&opencl->feeders[i].residence, devices[i], error);
    }
    free(devices);
    for (size_t i = 0; i < count; i++)
        opened = opened && start_feeder(&opencl->feeders[i], error);
    if (opened)
        return &opencl->backend;
    inbox_close(workshop->inbox);
    destroy(&opencl->backend);
    return NULL;
}
