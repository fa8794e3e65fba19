/* Joins and leaves the farm, and loads scenes into it. run.c has the loop of a run. */
#include <assert.h>

#include "common/launcher.h"
#include "common/parallel.h"
#include "common/timeline.h"
#include "common/topology.h"
#include "coordinator/farm/state.h"

int farm_rank(void)
{
    int rank = launcher_rank();
    return rank > 0 ? rank : 0;
}

static void *work(void *context)
{
    struct farm *farm = context;
    if (CPU_COUNT(&farm->share))
        sched_setaffinity(0, sizeof farm->share, &farm->share);
    remote_serve(farm->messages, farm->options);
    memory_trim();
    return NULL;
}

/* Unless its threads are limited, rank 0 already runs tasks on all the processors that it may use. */
static bool adds_processors(const struct rank_info *rank_info, const struct farm_options *options)
{
    const cpu_set_t *cpus = rank_info->host_payloads;
    cpu_set_t both;
    CPU_OR(&both, &cpus[0], &cpus[rank_info->host_rank]);
    return rank_info->first_on_host != 0 || options->threads || !CPU_EQUAL(&both, &cpus[0]);
}

/* Only the worker is bound to the rank's share. Before and after tracing, rank 0 uses all the host's processors. */
static void assign_cpus(struct farm *farm, const struct farm_options *options)
{
    const struct rank_info *rank_info = messages_rank_info(farm->messages);
    farm->share = topology_share(rank_info->host_payloads, rank_info->host_rank, rank_info->host_ranks);
    unsigned processors = CPU_COUNT(&farm->share), threads = options->threads ? options->threads : processors;
    farm->options = (struct worker_options){.device = options->device,
                                            .threads = threads ? threads : 1,
                                            .gpu_mebibytes = options->gpu_mebibytes,
                                            .host_rank = rank_info->host_rank,
                                            .host_ranks = rank_info->host_ranks,
                                            .compiler_program = "/proc/self/exe",
                                            .uses_device = &farm->uses_device,
                                            .early_bvh = &farm->early_bvh};
    farm->takes_tasks = adds_processors(rank_info, options);
    if (threads > processors)
        CPU_ZERO(&farm->share);
    parallel_set_threads(rank_info->rank ? farm->options.threads : options->threads);
}

struct farm *farm_join(const struct farm_options *options, struct error *error)
{
    setenv("HWLOC_COMPONENTS", "-opencl,-gl", false); /* These would needlessly load drivers and open displays. */
    cpu_set_t cpus = topology_allowed_cpus();
    struct messages *messages = messages_open(&cpus, sizeof cpus, error);
    if (!messages)
        return NULL;
    struct farm *farm = allocate(1, sizeof *farm);
    *farm = (struct farm){.messages = messages,
                          .early_bvh = EARLY_BVH_NONE,
                          .turnstile = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    assign_cpus(farm, options);

    const struct rank_info *rank_info = messages_rank_info(messages);
    if (rank_info->rank != 0)
        return farm;
    registry_create(&farm->registry, rank_info->ranks);
    farm->has_worker = pthread_create(&farm->own_worker, NULL, work, farm) == 0;
    if (farm->has_worker)
        return farm;
    farm_leave(farm, FAULT_SYSTEM);
    error_set(error, FAULT_SYSTEM, "cannot start a thread; raise the limit on processes (ulimit -u)");
    return NULL;
}

static void *serve_tasks(void *context)
{
    const struct farm *farm = context;
    task_server_run(farm->messages, farm->takes_tasks ? farm->options.threads : 0);
    return NULL;
}

void farm_serve(struct farm *farm)
{
    pthread_t task_server;
    if (CPU_COUNT(&farm->share))
        sched_setaffinity(0, sizeof farm->share, &farm->share);
    bool serves_tasks = pthread_create(&task_server, NULL, serve_tasks, farm) == 0;
    work(farm);
    if (serves_tasks)
        pthread_join(task_server, NULL);
}

bool farm_uses_device(const struct farm *farm)
{
    return farm->uses_device;
}

struct messages *farm_helpers(const struct farm *farm)
{
    return farm->messages;
}

static void broadcast_arrays(struct farm *farm, struct message message)
{
    TIMELINE_NOTE(EVENT_BROADCAST, message.kind, (double)message_packed_size(message));
    messages_broadcast(farm->messages, message);
}

static struct scene scene_for_a_worker(const struct farm *farm, struct scene scene, struct forecast forecast)
{
    scene.forecast = forecast;
    scene.forecast.paths /= (float)messages_rank_info(farm->messages)->ranks;
    return scene;
}

void farm_load_scene(struct farm *farm, const struct scene *scene, struct forecast forecast)
{
    assert(farm->has_worker && !farm->retired);
    farm->loaded = true;
    broadcast_arrays(farm,
                     (struct message){.kind = MESSAGE_SCENE, .scene = scene_for_a_worker(farm, *scene, forecast)});
}

/* A CPU worker shares the occluders' BVH, or else has processors that are busy anyway. */
void farm_expect_scene(struct farm *farm, const struct scene *scene, struct forecast forecast)
{
    struct scene expected = scene_for_a_worker(farm, *scene, forecast);
    if (farm->uses_device)
        early_bvh_begin(&farm->early_bvh, &expected);
}

void farm_forget_expected_scene(struct farm *farm)
{
    early_bvh_drop(&farm->early_bvh);
}

void farm_load_guide(struct farm *farm, const struct guide *guide)
{
    assert(farm->loaded);
    broadcast_arrays(farm, (struct message){.kind = MESSAGE_GUIDE, .guide = *guide});
}

void farm_load_layout(struct farm *farm, const struct layout *layout)
{
    assert(farm->loaded && !farm->has_layout);
    farm->has_layout = true;
    registry_begin_run(&farm->registry);
    broadcast_arrays(farm, (struct message){.kind = MESSAGE_LAYOUT, .run = farm->registry.run, .layout = *layout});
}

void farm_announce_layout(struct farm *farm, const struct layout *whole)
{
    farm_load_layout(farm, whole);
    farm->has_layout = false;
}

/* Handles one message between runs. Returns false if none arrived in time. */
static bool handle_next_message(struct farm *farm, double seconds)
{
    struct message message;
    if (!messages_receive(farm->messages, ROLE_COORDINATOR, seconds, &message))
        return false;
    farm->loaded &= message.kind != MESSAGE_UNLOADED || message.rank != 0;
    registry_handle_message(&farm->registry, &message, NULL);
    message_release(&message);
    return true;
}

/* Other ranks are shut down only at the very end, since a launcher may take their exit for the end of the job. */
void farm_retire(struct farm *farm)
{
    messages_broadcast(farm->messages, (struct message){.kind = MESSAGE_UNLOAD});
    messages_send(farm->messages, (struct message){.kind = MESSAGE_SHUTDOWN});
    farm->retired = true;
}

static void await_own_worker(struct farm *farm)
{
    if (farm->has_worker)
        pthread_join(farm->own_worker, NULL);
    farm->has_worker = farm->loaded = false;
}

/* Other ranks have their own copies of the scene, so only this rank's worker is waited for. */
void farm_unload(struct farm *farm)
{
    farm->has_layout = false;
    if (farm->retired)
        await_own_worker(farm);
    if (farm->loaded)
        messages_broadcast(farm->messages, (struct message){.kind = MESSAGE_UNLOAD});
    while (farm->loaded)
        handle_next_message(farm, 60);
}

void farm_leave(struct farm *farm, int status)
{
    if (!farm)
        return;
    if (messages_rank_info(farm->messages)->rank == 0) {
        /* News of the devices is of no use to a user whose bake has failed before its first run. */
        while (farm->registry.run && handle_next_message(farm, 0))
            continue;
        messages_broadcast(farm->messages, (struct message){.kind = MESSAGE_SHUTDOWN});
        await_own_worker(farm);
    }
    messages_close(farm->messages, status);
    registry_free(&farm->registry);
    free(farm);
}

void farm_abandon(struct farm *farm, int status)
{
    messages_broadcast(farm->messages, (struct message){.kind = MESSAGE_SHUTDOWN});
    messages_end(farm->messages, status);
}

void farm_wake(struct farm *farm)
{
    messages_send(farm->messages, (struct message){.kind = MESSAGE_WAKE});
}

void farm_set_view(struct farm *farm, const struct job_view *view)
{
    farm_lock(farm);
    farm->view = view ? *view : (struct job_view){0};
    farm->has_view = view != NULL;
    farm->view_changed = true;
    farm_unlock(farm);
    farm_wake(farm);
}

/* A version has the run's number in its high bits and the count of merges in its low bits. One from an earlier run
 * counts as 0. */
enum { MERGE_BITS = 40 };

bool farm_visit_changes(struct farm *farm, uint64_t *version, void (*visit)(void *context, size_t tile), void *context)
{
    farm_lock(farm);
    bool running = farm->layout != NULL;
    uint64_t run = running ? farm->registry.run : 0, start = run << MERGE_BITS;
    uint64_t since = *version > start ? *version - start : 0;
    if (running)
        *version = start + farm->queue->merges;
    for (size_t tile = 0; farm->layout && farm->registry.run == run && tile < farm->layout->tile_count; tile++)
        if (work_queue_tile_changed(farm->queue, &farm->layout->tiles[tile], since)) {
            visit(context, tile);
            farm_unlock(farm);
            farm_lock(farm);
        }
    farm_unlock(farm);
    return running;
}
