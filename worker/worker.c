#include "worker/worker.h"

#include <assert.h>
#include <xxhash.h>

#include "common/lighting/lighting.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "common/stage_clock.h"
#include "kernels/any_hit.h"
#include "kernels/coplanar.h"
#include "worker/backend.h"

/* A GPU that keeps failing is tried only so many times for one geometry, since each try discards the CPU's BVH. */
enum { MOST_FALLBACKS = 3 };

struct worker {
    struct worker_options options;
    struct worker_context context;
    struct backend *backend; /* NULL if no device would open */
    bool on_cpu;
    bool failed;            /* whether the latest scene or layout failed to load */
    bool is_fresh;          /* whether it has been given no scene yet */
    unsigned fallbacks;     /* from a GPU to the CPU, since the geometry last changed */
    bool has_splits;        /* whether the BVH has spatial splits */
    uint64_t geometry_hash; /* of the scene that is loaded, or 0 */
};

static void report_device_use(const struct worker *worker)
{
    if (worker->options.uses_device)
        *worker->options.uses_device = worker->backend && !worker->on_cpu;
}

static bool open_cpu(struct worker *worker, struct error *error)
{
    worker->on_cpu = true;
    report_device_use(worker);
    worker->backend = cpu_backend_create(&worker->context, worker->options.threads, error);
    return worker->backend != NULL;
}

static void close_device(struct worker *worker)
{
    lease_queue_close(worker->context.lease_queue);
    if (worker->backend)
        worker->backend->destroy(worker->backend);
    lease_queue_destroy(worker->context.lease_queue);
    worker->backend = NULL;
    worker->on_cpu = false;
    worker->geometry_hash = 0;
}

/* Replaces a GPU, which has taken no work, by the CPU if the options allow. On entry `error` says what is wrong with
 * the GPU. */
static bool fall_back(struct worker *worker, struct error *error)
{
    struct error reason = *error;
    if (worker->on_cpu || worker->options.device != DEVICE_AUTO)
        return false;
    close_device(worker);
    worker->context.lease_queue = lease_queue_create(&worker->options);
    worker->fallbacks++;
    *error = (struct error){0};
    if (!open_cpu(worker, error))
        return false;
    struct worker_description *description = &worker->backend->description;
    snprintf(description->remark, sizeof description->remark, "%.255s", reason.message);
    return true;
}

static bool open_device(struct worker *worker, struct error *error)
{
    worker->context.lease_queue = lease_queue_create(&worker->options);
    if (worker->options.device == DEVICE_CPU)
        return open_cpu(worker, error);
    TIMED(TIMED_DEVICE, worker->backend = opencl_backend_create(&worker->context, &worker->options, error));
    report_device_use(worker);
    return worker->backend || fall_back(worker, error);
}

struct worker *worker_create(const struct worker_options *options, struct error *error)
{
    struct worker *worker = allocate(1, sizeof *worker);
    *worker = (struct worker){.options = *options, .context.early_bvh = options->early_bvh, .is_fresh = true};
    if (open_device(worker, error))
        return worker;
    worker_destroy(worker);
    return NULL;
}

struct worker_description worker_describe(const struct worker *worker)
{
    return worker->backend ? worker->backend->description : (struct worker_description){0};
}

uint64_t geometry_hash_of(const struct scene *scene)
{
    uint64_t geometry_hash = scene_shape_hash(scene);
    for (const struct surface *surface = scene->surfaces; surface < scene->surfaces + scene->surface_count; surface++) {
        uint32_t kind[] = {surface->flags, surface_may_pass(scene, surface),
                           scene->materials[surface->material].transmission > 0,
                           coplanar_ranks(scene, surface - scene->surfaces)};
        geometry_hash = XXH3_64bits_withSeed(kind, sizeof kind, geometry_hash);
    }
    return geometry_hash;
}

static bool load_geometry_and_lights(struct worker *worker, uint64_t geometry_hash, struct error *error)
{
    struct world *world = &worker->context.world;
    lighting_free(&world->lighting);
    lighting_build(&world->scene, worker->backend->cache_pays(&world->scene.settings), &world->lighting);
    stage_clock_start(TIMED_BVH);
    bool splits = worker->backend->splits_pay(&world->scene);
    bool is_kept = geometry_hash == worker->geometry_hash && worker->has_splits >= splits;
    bool loaded = is_kept || worker->backend->build_bvh(worker->backend, error);
    worker->has_splits = is_kept ? worker->has_splits : splits;
    stage_clock_stop(TIMED_BVH);
    worker->geometry_hash = loaded ? geometry_hash : 0;
    return loaded;
}

static bool load_guided_world(struct worker *worker, struct error *error)
{
    lighting_use_guide(&worker->context.world.lighting, &worker->context.world.guide);
    return worker->backend->load(worker->backend, error);
}

/* What failed for the last scene may work for this one: the device may have been reset, or short of memory. */
static bool needs_reopening(const struct worker *worker)
{
    bool has_fallen_back = worker->on_cpu && worker->options.device == DEVICE_AUTO;
    return worker->failed || lease_queue_has_failed(worker->context.lease_queue)
           || (has_fallen_back && !worker->is_fresh && worker->fallbacks < MOST_FALLBACKS
               && opencl_has_device(&worker->options));
}

/* The pieces depend only on the geometry and the charts, which all light groups share. */
static void empty_cache(struct light_cache *cache, bool keeps_pieces)
{
    cache->cache_entry_count = 0;
    if (!keeps_pieces)
        light_cache_free(cache);
}

bool worker_load_scene(struct worker *worker, const struct scene *scene, struct error *error)
{
    uint64_t geometry_hash = geometry_hash_of(scene);
    if (!worker->is_fresh && geometry_hash != worker->geometry_hash)
        worker->fallbacks = 0;
    if (needs_reopening(worker)) {
        close_device(worker);
        open_device(worker, error);
    }
    worker->is_fresh = false;
    worker->context.world.scene = *scene;
    empty_cache(&worker->context.world.cache, scene->settings.cached && geometry_hash == worker->geometry_hash);
    bool loaded = worker->backend
                  && (load_geometry_and_lights(worker, geometry_hash, error)
                      || (fall_back(worker, error) && load_geometry_and_lights(worker, geometry_hash, error)));
    worker->failed = !loaded;
    return loaded;
}

bool worker_load_guide(struct worker *worker, const struct guide *guide, struct error *error)
{
    uint64_t geometry_hash = worker->geometry_hash;
    worker->context.world.guide = *guide;
    bool loaded = load_guided_world(worker, error)
                  || (fall_back(worker, error) && load_geometry_and_lights(worker, geometry_hash, error)
                      && load_guided_world(worker, error));
    worker->failed = !loaded;
    return loaded;
}

bool worker_load_layout(struct worker *worker, const struct layout *layout, struct error *error)
{
    assert(worker->backend);
    struct world *world = &worker->context.world;
    worker->context.layout = layout;
    worker->context.charts_hash =
        XXH3_64bits_withSeed(layout->uv_triangles, layout->uv_triangle_count * sizeof *layout->uv_triangles,
                             XXH3_64bits(layout->pages, layout->page_count * sizeof *layout->pages));
    uint64_t key = worker->context.charts_hash ^ worker->geometry_hash;
    empty_cache(&world->cache, key == world->cache.pieces_key);
    if (world_has(world, FEATURE_LIGHT_CACHE) && !world->cache.pieces_key) {
        world->cache = light_cache_create(&world->scene, layout);
        world->cache.pieces_key = key;
    }
    worker->failed = worker->backend->load_layout && !worker->backend->load_layout(worker->backend, error);
    return !worker->failed;
}

bool worker_load_cache_phase(struct worker *worker, struct cache_update update, struct error *error)
{
    light_cache_add_phase(&worker->context.world.cache, update);
    worker->failed = worker->backend->load_cache && !worker->backend->load_cache(worker->backend, error);
    return !worker->failed;
}

void worker_submit(struct worker *worker, struct lease *lease)
{
    assert(worker->backend && !worker->failed);
    lease_queue_add(worker->context.lease_queue, lease, worker->context.world.scene.settings.layers);
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    close_device(worker);
    lighting_free(&worker->context.world.lighting);
    light_cache_free(&worker->context.world.cache);
    free(worker);
}

void worker_list_devices(FILE *out)
{
    char name[128];
    cpu_name(name, sizeof name);
    fprintf(out, "cpu     %s, %u threads\n", name, parallel_threads());
    opencl_list_devices(out);
}
