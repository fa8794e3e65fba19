#include "worker/worker.h"

#include <xxhash.h>

#include "common/lighting/lighting.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/passage.h"
#include "worker/backend.h"

struct worker {
    struct worker_options options;
    struct workshop workshop;
    struct backend *backend;
    bool on_cpu;
    uint64_t shape; /* of the scene that is loaded, or 0 */
};

static bool open_cpu(struct worker *worker, struct error *error)
{
    worker->on_cpu = true;
    worker->shape = 0;
    worker->backend = cpu_backend_create(&worker->workshop, worker->options.threads, error);
    return worker->backend != NULL;
}

/* `error` says what is wrong with the GPU, which has not taken any work. */
static bool fall_back(struct worker *worker, struct error *error)
{
    struct error reason = *error;
    if (worker->on_cpu || worker->options.device != DEVICE_AUTO)
        return false;
    inbox_close(worker->workshop.inbox);
    if (worker->backend)
        worker->backend->destroy(worker->backend);
    inbox_destroy(worker->workshop.inbox);
    worker->workshop.inbox = inbox_create(&worker->options);
    *error = (struct error){0};
    if (!open_cpu(worker, error))
        return false;
    struct worker_description *description = &worker->backend->description;
    snprintf(description->remark, sizeof description->remark, "%.255s", reason.message);
    return true;
}

struct worker *worker_create(const struct worker_options *options, struct error *error)
{
    struct worker *worker = allocate(1, sizeof *worker);
    *worker = (struct worker){.options = *options, .workshop.inbox = inbox_create(options)};
    if (options->device == DEVICE_CPU)
        open_cpu(worker, error);
    else if (!(worker->backend = opencl_backend_create(&worker->workshop, options, error)))
        fall_back(worker, error);
    if (worker->backend)
        return worker;
    worker_destroy(worker);
    return NULL;
}

struct worker_description worker_describe(const struct worker *worker)
{
    return worker->backend->description;
}

/* A hash of all that the trees are built from. */
static uint64_t scene_shape(const struct scene *scene)
{
    uint64_t shape = XXH3_64bits(scene->positions, scene->vertex_count * sizeof *scene->positions);
    shape = XXH3_64bits_withSeed(scene->triangles, scene->triangle_count * sizeof *scene->triangles, shape);
    shape = XXH3_64bits_withSeed(scene->probes, scene->probe_count * sizeof *scene->probes, shape);
    for (const struct surface *surface = scene->surfaces; surface < scene->surfaces + scene->surface_count; surface++) {
        uint32_t kind[] = {surface->flags, surface_may_pass(scene, surface),
                           scene->materials[surface->material].transmission > 0};
        shape = XXH3_64bits_withSeed(kind, sizeof kind, shape);
    }
    return shape;
}

static bool load_world(struct worker *worker, struct error *error)
{
    struct world *world = &worker->workshop.world;
    lighting_free(&world->lighting);
    lighting_build(&world->scene, worker->backend->cache_pays(&world->scene.settings), &world->lighting);
    uint64_t shape = scene_shape(&world->scene);
    bool loaded = worker->backend->load(worker->backend, shape == worker->shape, error);
    worker->shape = loaded ? shape : 0;
    return loaded;
}

bool worker_load_scene(struct worker *worker, const struct scene *scene, struct error *error)
{
    worker->workshop.world.scene = *scene;
    return load_world(worker, error) || (fall_back(worker, error) && load_world(worker, error));
}

bool worker_load_layout(struct worker *worker, const struct layout *layout, struct error *error)
{
    worker->workshop.layout = layout;
    return !worker->backend->load_layout || worker->backend->load_layout(worker->backend, error);
}

void worker_submit(struct worker *worker, struct lease *lease)
{
    inbox_add(worker->workshop.inbox, lease, worker->workshop.world.scene.settings.layers);
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    inbox_close(worker->workshop.inbox);
    if (worker->backend)
        worker->backend->destroy(worker->backend);
    inbox_destroy(worker->workshop.inbox);
    lighting_free(&worker->workshop.world.lighting);
    free(worker);
}

void worker_list_devices(FILE *out)
{
    char name[128];
    cpu_name(name, sizeof name);
    fprintf(out, "cpu     %s, %u threads\n", name, parallel_threads());
    opencl_list_devices(out);
}
