/* The CPU back end: a pool of threads. */
#include <pthread.h>
#include <string.h>

#include "common/embree.h"
#include "common/memory.h"
#include "worker/backend.h"
#include "worker/cpu/paths.h"

/* A few milliseconds of work, so that the threads end together. */
static const struct chunk_size PORTION_SIZE = {.paths = 4096, .items = TILE_AREA};

struct cpu_backend {
    struct backend backend; /* first */
    const struct worker_context *context;
    struct cpu_geometry geometry;
    pthread_t *threads;
    unsigned thread_count;
};

static void *work(void *argument)
{
    const struct cpu_backend *cpu = argument;
    const struct worker_context *context = cpu->context;
    struct batch batch = {0};
    struct cpu_wave *wave = cpu_wave_create();
    struct lease_chunk chunk;
    embree_prepare_thread();
    while (lease_queue_take(context->lease_queue, &PORTION_SIZE, true, &chunk)) {
        batch_fill(&batch, context->layout, context->world.scene.settings.seed, chunk.spec.kind, chunk.items,
                   chunk.spec.item_count);
        lease_queue_finish(context->lease_queue, &chunk,
                           cpu_answer_chunk(wave, &context->world, &cpu->geometry, &chunk, &batch));
    }
    batch_free(&batch);
    free(wave);
    return NULL;
}

/* The occluder cache lasts for all of a texel's paths, so it pays even at one shadow ray each. */
static bool cache_pays(const struct settings *settings)
{
    (void)settings;
    return true;
}

static bool build_bvh(struct backend *backend, struct error *error)
{
    struct cpu_backend *cpu = (struct cpu_backend *)backend;
    return cpu_geometry_build(&cpu->context->world.scene, &cpu->geometry, error);
}

static bool load(struct backend *backend, struct error *error)
{
    struct cpu_backend *cpu = (struct cpu_backend *)backend;
    (void)error;
    sun_map_free(&cpu->geometry.sun_map);
    sun_map_build(&cpu->context->world, &cpu->geometry.sun_map);
    return true;
}

static void destroy(struct backend *backend)
{
    struct cpu_backend *cpu = (struct cpu_backend *)backend;
    for (unsigned i = 0; i < cpu->thread_count; i++)
        pthread_join(cpu->threads[i], NULL);
    cpu_geometry_free(&cpu->geometry);
    free(cpu->threads);
    free(cpu);
}

void cpu_name(char *name, size_t size)
{
    char line[256], model[128] = "CPU";
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", model) != 1)
        continue;
    if (file)
        fclose(file);
    snprintf(name, size, "%s", model);
}

struct backend *cpu_backend_create(const struct worker_context *context, unsigned threads, struct error *error)
{
    struct cpu_backend *cpu = allocate(1, sizeof *cpu);
    *cpu = (struct cpu_backend){
        .backend = {{.backend = "cpu", .depth = 3}, cache_pays, cpu_splits_pay, build_bvh, load, NULL, NULL, destroy},
        .context = context,
        .threads = allocate(threads, sizeof *cpu->threads)};
    cpu_name(cpu->backend.description.device, sizeof cpu->backend.description.device);
    int code = 0;
    while (cpu->thread_count < threads
           && (code = pthread_create(&cpu->threads[cpu->thread_count], NULL, work, cpu)) == 0)
        cpu->thread_count++;
    cpu->backend.description.least_paths = (uint64_t)cpu->thread_count * PORTION_SIZE.paths;
    cpu->backend.description.least_items = cpu->thread_count;
    if (cpu->thread_count)
        return &cpu->backend;
    error_set(error, FAULT_SYSTEM, "no thread can be started: %s", strerror(code));
    destroy(&cpu->backend);
    return NULL;
}
