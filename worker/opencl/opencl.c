/* The OpenCL back end: all the devices of one rank. A device that fails while it is opened or loaded is left out, and
 * the back end fails only if none is left. */
#include <assert.h>
#include <string.h>

#include "common/parallel.h"
#include "common/topology.h"
#include "worker/opencl/submitter.h"

struct opencl_backend {
    struct backend backend; /* first, so that a pointer to either is a pointer to both */
    const struct worker_context *context;
    struct submitter **submitters; /* owned; one for each device in use */
    size_t submitter_count;
    struct error *failures; /* owned; for each device, why the latest step failed on it, if it did */
};

static void describe_devices(struct opencl_backend *opencl)
{
    struct worker_description *description = &opencl->backend.description;
    const struct device *first = &opencl->submitters[0]->scene.device;
    size_t count = opencl->submitter_count;
    description->depth = (uint32_t)count * (WAVE_SLOTS + 1);
    description->least_paths =
        stream_wave_size(&opencl->submitters[0]->scene, &opencl->context->world).paths / STREAM_COUNT;
    if (count == 1)
        snprintf(description->device, sizeof description->device, "%.127s", first->name);
    else
        snprintf(description->device, sizeof description->device, "%.96s and %zu more", first->name, count - 1);
}

/* Only the first line is kept, since a compiler's log may follow it. */
static void add_remark(struct worker_description *description, const struct error *failure)
{
    size_t used = strlen(description->remark);
    snprintf(description->remark + used, sizeof description->remark - used, "%s%.*s", used ? "; " : "",
             (int)strcspn(failure->message, "\n"), failure->message);
}

/* Keeps the devices that have no failure, and starts their threads. There must be one, and no thread may be running. */
static bool start_working_devices(struct opencl_backend *opencl, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < opencl->submitter_count; i++) {
        if (!opencl->failures[i].fault) {
            opencl->submitters[kept++] = opencl->submitters[i];
            continue;
        }
        add_remark(&opencl->backend.description, &opencl->failures[i]);
        if (opencl->submitters[i])
            submitter_destroy(opencl->submitters[i]);
    }
    assert(kept > 0);
    opencl->submitter_count = kept;
    describe_devices(opencl);
    bool started = true;
    for (size_t i = 0; i < kept; i++)
        started = started && submitter_start(opencl->submitters[i], error);
    return started;
}

/* Counts the devices on which the latest step failed. If that is all of them, `error` gets the first one's reason. */
static size_t count_failures(const struct opencl_backend *opencl, struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        count += opencl->failures[i].fault != FAULT_NONE;
    if (count == opencl->submitter_count)
        *error = opencl->failures[0];
    return count;
}

/* Ends a step of loading. Closing the lease queue is what stops a thread, so the others stop too, and are started
 * again. They lose nothing, since no lease is out during a load. */
static bool drop_failed_devices(struct opencl_backend *opencl, struct error *error)
{
    size_t failed = count_failures(opencl, error);
    if (failed == 0 || failed == opencl->submitter_count)
        return failed == 0;
    lease_queue_close(opencl->context->lease_queue);
    for (size_t i = 0; i < opencl->submitter_count; i++)
        submitter_join(opencl->submitters[i]);
    lease_queue_reopen(opencl->context->lease_queue);
    return start_working_devices(opencl, error);
}

static struct error *cleared_failure(struct opencl_backend *opencl, size_t device)
{
    opencl->failures[device].fault = FAULT_NONE;
    return &opencl->failures[device];
}

/* On a device the occluder cache lasts for one path, so it saves time only if that path casts several shadow rays. */
static bool cache_pays(const struct settings *settings)
{
    return settings->shadow_samples > 1;
}

/* Other devices of the same model then find the kernels in the cache. */
static void *compile_ahead(void *context)
{
    const struct opencl_backend *opencl = context;
    device_scene_compile_ahead(&opencl->submitters[0]->scene, &opencl->context->world);
    return NULL;
}

/* Spatial splits may double a BVH, which has about one node for each triangle. */
static bool device_has_room_for_splits(const struct device *device, const struct scene *scene)
{
    uint64_t most = 2 * ((uint64_t)scene->triangle_count + scene->prototype_triangle_count);
    return most * sizeof(struct exact_node) <= device->largest_buffer
           && most * (sizeof(struct exact_node) + sizeof(struct leaf_triangle)) <= device->allowance / 2;
}

static bool build_bvh(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    struct device_bvh bvh = {0};
    struct async_task compiling = async_start(compile_ahead, opencl);
    struct scene scene = opencl->context->world.scene;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        if (!device_has_room_for_splits(&opencl->submitters[i]->scene.device, &scene))
            scene.forecast.paths = 1; /* too few to repay them */
    bool built = early_bvh_take(opencl->context->early_bvh, &scene, &bvh) || device_bvh_build(&scene, &bvh, error);
    for (size_t i = 0; built && i < opencl->submitter_count; i++)
        device_scene_load_bvh(&opencl->submitters[i]->scene, &bvh, cleared_failure(opencl, i));
    device_bvh_free(&bvh);
    async_wait(&compiling);
    return built && drop_failed_devices(opencl, error);
}

static bool load(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        submitter_load_world(opencl->submitters[i], cleared_failure(opencl, i));
    return drop_failed_devices(opencl, error);
}

static bool load_layout(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        submitter_load_layout(opencl->submitters[i], cleared_failure(opencl, i));
    return drop_failed_devices(opencl, error);
}

static bool load_cache(struct backend *backend, struct error *error)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        submitter_load_cache(opencl->submitters[i], cleared_failure(opencl, i));
    return drop_failed_devices(opencl, error);
}

static void destroy(struct backend *backend)
{
    struct opencl_backend *opencl = (struct opencl_backend *)backend;
    for (size_t i = 0; i < opencl->submitter_count; i++)
        if (opencl->submitters[i])
            submitter_destroy(opencl->submitters[i]);
    free(opencl->submitters);
    free(opencl->failures);
    free(opencl);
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
    *opencl = (struct opencl_backend){
        .backend =
            {{.backend = "opencl"}, cache_pays, device_splits_pay, build_bvh, load, load_layout, load_cache, destroy},
        .context = context,
        .submitters = allocate(count, sizeof(struct submitter *)),
        .submitter_count = count,
        .failures = allocate(count, sizeof *opencl->failures)};
    for (size_t i = 0; i < count; i++)
        opencl->submitters[i] = submitter_create(context, devices[i], &opencl->failures[i]);
    free(devices);
    if (count_failures(opencl, error) < count && start_working_devices(opencl, error))
        return &opencl->backend;
    lease_queue_close(context->lease_queue);
    destroy(&opencl->backend);
    return NULL;
}
