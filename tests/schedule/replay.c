#include "tests/schedule/replay.h"

#include <assert.h>

#include "common/relay.h"
#include "common/tasks/tasks.h"
#include "tests/schedule/simulation.h"

struct replay {
    const struct farm_model *farm; /* NULL if the recorded times are only added up */
    struct command_times times;    /* `whole` is the simulated time */
    double recorded;               /* the recorded time that corresponds to it */
    bool traced;
    bool overlaps;     /* whether the next stage is a survey that runs beside the tracing */
    double survey_end; /* of such a one */

    double lane_free_at[LANE_COUNT], lane_delays[LANE_COUNT]; /* how much later each last began than it really did */
    const struct recorded_event *lane_done[LANE_COUNT];       /* the end of the latest work that each was given */

    int *sources;                            /* from relay_tree */
    double *worker_free_at, *server_free_at; /* for each host's worker, and for its task server */
    double link_free_at;                     /* rank 0's, for broadcasts */
};

static void spend(struct replay *replay, double *part, double seconds)
{
    *part += seconds;
    replay->times.whole += seconds;
}

static double *alone_part(struct replay *replay)
{
    return replay->traced ? &replay->times.alone_after : &replay->times.alone_before;
}

/* Rank 0 works alone up to a recorded time. */
static void advance_to(struct replay *replay, double recorded)
{
    spend(replay, alone_part(replay), recorded - replay->recorded);
    replay->recorded = recorded;
}

/* Returns the next event of a kind whose first number is `number`, or NULL. */
static const struct recorded_event *next_about(const struct recorded_event *event, enum timeline_event kind,
                                               double number)
{
    while ((event = recorded_next(event, kind)) && event->numbers[0] != number)
        continue;
    return event;
}

/* Returns how long after a broadcast begins a host has all of it. In the tree, each rank sends a piece to two others
 * before the next. */
static double delivery_seconds(const struct replay *replay, unsigned host, double size)
{
    const struct farm_model *farm = replay->farm;
    if (!relay_is_sooner(replay->sources, (int)farm->hosts, (uint64_t)size))
        return (farm->hosts - 1) * size / farm->bytes_per_second + farm->latency;
    double seconds = 2 * size / farm->bytes_per_second + 3 * farm->latency;
    for (int rank = replay->sources[host]; rank; rank = replay->sources[rank])
        seconds += 2 * fmin(size, RELAY_PIECE) / farm->bytes_per_second + farm->latency;
    return seconds;
}

/* The guide is sent from its own lane. Rank 0 first packs the arrays, on all its threads. */
static void broadcast(struct replay *replay, const struct recorded_event *event)
{
    const struct farm_model *farm = replay->farm;
    const struct recorded_event *loaded = next_about(event, EVENT_LOADED, event->numbers[0]);
    enum message_kind kind = (enum message_kind)event->numbers[0];
    double size = event->numbers[1], sent = event->time + replay->lane_delays[LANE_GUIDE];
    double packing = farm->hosts > 1 ? size / farm->copied_bytes_per_second / farm->threads : 0;
    if (kind != MESSAGE_GUIDE) {
        advance_to(replay, event->time);
        sent = replay->times.whole;
        spend(replay, alone_part(replay), packing);
    }
    double begun = fmax(sent + packing, replay->link_free_at);
    for (unsigned host = 0; host < farm->hosts; host++) {
        double arrival = host ? begun + delivery_seconds(replay, host, size) : sent;
        replay->worker_free_at[host] = fmax(replay->worker_free_at[host], arrival) + (loaded ? loaded->numbers[1] : 0);
        replay->server_free_at[host] = fmax(replay->server_free_at[host], arrival);
        if (kind == MESSAGE_SCENE)
            replay->server_free_at[host] += recorded_next(event, EVENT_END)->numbers[0];
        replay->link_free_at = host == 1 ? arrival : replay->link_free_at;
    }
}

/* Returns when the work would end if it were given to its lane now. */
static double lane_end(struct replay *replay, const struct recorded_event *fork)
{
    enum timeline_lane lane = (enum timeline_lane)fork->numbers[0];
    const struct recorded_event *earlier = replay->lane_done[lane];
    const struct recorded_event *done = next_about(earlier && earlier > fork ? earlier : fork, EVENT_DONE, lane);
    replay->lane_done[lane] = done;
    double start = fmax(replay->times.whole, lane == LANE_SAVE ? replay->survey_end : 0);
    return fmax(replay->lane_free_at[lane], start) + (done ? done->numbers[1] : 0);
}

static void fork_lane(struct replay *replay, const struct recorded_event *event)
{
    enum timeline_lane lane = (enum timeline_lane)event->numbers[0];
    advance_to(replay, event->time);
    replay->lane_delays[lane] = replay->times.whole - event->time;
    replay->lane_free_at[lane] = lane_end(replay, event);
}

static double simulate_wait(struct replay *replay, const struct recorded_event *event)
{
    return fmax(replay->lane_free_at[(int)event->numbers[0]], replay->times.whole);
}

/* Rank 0 finishes pages during the last pass, which is taken to be half of the tracing. Returns how many. */
static size_t count_early_pages(const struct replay *replay, const struct simulated_stage *stage)
{
    size_t early = 0;
    for (double left = replay->times.tracing / 2; early + 1 < stage->count && left > stage->costs[early].run_seconds;)
        left -= stage->costs[early++].run_seconds;
    return early;
}

static double simulate_stage(struct replay *replay, const struct recorded_event *begin)
{
    struct simulated_stage stage = {NULL, (size_t)begin->numbers[1], begin->numbers[2] != 0, begin->numbers[3]};
    struct task_cost *costs = allocate(stage.count, sizeof *costs);
    for (const struct recorded_event *event = begin; event->kind != EVENT_TASKS_END; event++) {
        const double *numbers = event->numbers;
        if (event->kind == EVENT_TASK && numbers[0] < (double)stage.count)
            costs[(size_t)numbers[0]] = (struct task_cost){numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]};
    }
    stage.costs = costs;
    size_t early =
        replay->survey_end && begin->numbers[0] == TASKS_FINISH_PAGES ? count_early_pages(replay, &stage) : 0;
    stage.costs += early, stage.count -= early;
    double end = simulate_tasks(replay->farm, &stage, replay->times.whole, replay->server_free_at);
    free(costs);
    if (!replay->overlaps)
        return end;
    replay->overlaps = false;
    replay->survey_end = end;
    return replay->times.whole + stage.begin_seconds;
}

/* Gives the simulated texels the sample counts at which the real ones stopped, in the same shares. */
static void set_stops(struct simulation *simulation, const struct recorded_event *event)
{
    double texels = 0;
    for (size_t filled = 0; (event = recorded_next(event, EVENT_STOPPED));)
        for (texels += event->numbers[1];
             filled < STOP_QUANTILES
             && ((double)filled + 0.5) / STOP_QUANTILES * simulation->layout.texel_count < texels;)
            simulation->stops[filled++] = (uint32_t)event->numbers[0];
}

static double simulate_tracing(struct replay *replay, const struct recorded_event *run)
{
    const struct farm_model *farm = replay->farm;
    const double *worker = recorded_next(run, EVENT_RUN_END)->numbers;
    struct simulation simulation;
    simulation_create(&simulation, &(uint32_t){(uint32_t)run->numbers[0]}, 1, 0);
    simulation.work.samples = (uint32_t)run->numbers[1];
    simulation.work.target_error = (float)run->numbers[2];
    simulation_use_network(&simulation, farm->latency, farm->bytes_per_second);
    set_stops(&simulation, run);
    for (unsigned host = 0; host < farm->hosts; host++)
        simulation_add(&simulation, 1,
                       (struct device){.speed = worker[0],
                                       .depth = (uint32_t)worker[1],
                                       .least_paths = (uint64_t)worker[2],
                                       .least_items = (uint32_t)worker[3],
                                       .joins = replay->worker_free_at[host] - replay->times.whole});
    simulation_begin(&simulation, NULL, 0);
    simulation_run(&simulation, INFINITY);
    double end = fmax(replay->times.whole + simulation.now, replay->survey_end);
    simulation_free(&simulation);
    return end;
}

/* A span of the recording whose length depends on the farm. */
struct shared_span {
    double start;                     /* recorded */
    const struct recorded_event *end; /* NULL if the event begins no such span */
    double *part;
    double (*simulate)(struct replay *replay, const struct recorded_event *event); /* returns when it ends */
};

static struct shared_span span_from(struct replay *replay, const struct recorded_event *event)
{
    struct command_times *times = &replay->times;
    size_t first = (size_t)event->numbers[0];
    if (event->kind == EVENT_AWAIT && first < LANE_COUNT)
        return (struct shared_span){event->time, recorded_next(event, EVENT_RESUME), &times->lanes[first],
                                    simulate_wait};
    if (event->kind == EVENT_TASKS && first < MOST_TASK_KINDS)
        return (struct shared_span){event->time - event->numbers[3], recorded_next(event, EVENT_TASKS_END),
                                    &times->tasks[first], simulate_stage};
    if (event->kind == EVENT_RUN)
        return (struct shared_span){event->time, recorded_next(event, EVENT_RUN_END), &times->tracing,
                                    simulate_tracing};
    return (struct shared_span){0};
}

/* An event that lies within a span comes from another thread. Periodic checkpoints are such, and hold nothing up. */
static void replay_event(struct replay *replay, const struct recorded_event *event)
{
    replay->overlaps |= event->kind == EVENT_OVERLAP;
    bool is_within_span = event->time < replay->recorded;
    struct shared_span span = is_within_span ? (struct shared_span){0} : span_from(replay, event);
    if (span.end) {
        advance_to(replay, fmax(span.start, replay->recorded));
        spend(replay, span.part,
              replay->farm ? span.simulate(replay, event) - replay->times.whole : span.end->time - replay->recorded);
        replay->recorded = span.end->time;
        replay->traced |= event->kind == EVENT_RUN;
    } else if (replay->farm && event->kind == EVENT_BROADCAST) {
        broadcast(replay, event);
    } else if (!is_within_span && event->kind == EVENT_FORK && event->numbers[0] < LANE_COUNT) {
        fork_lane(replay, event);
    }
}

static struct command_times replay_all(struct replay *replay, const struct recording *recording, double launch)
{
    spend(replay, &replay->times.launch, launch);
    replay->recorded = recording->events->time;
    for (size_t i = 0; i < recording->count; i++)
        replay_event(replay, &recording->events[i]);
    advance_to(replay, recording->events[recording->count - 1].time);
    return replay->times;
}

struct command_times recorded_times(const struct recording *recording)
{
    return replay_all(&(struct replay){0}, recording, recording->events->time);
}

struct command_times replayed_times(const struct recording *recording, const struct farm_model *farm, double launch)
{
    assert(recording->ranks == 1 && recording->threads == farm->threads);
    const struct recorded_event *opened = recorded_next(recording->events, EVENT_OPENED);
    int *leaders = allocate(farm->hosts, sizeof *leaders);
    struct replay replay = {farm, .worker_free_at = allocate(farm->hosts, sizeof(double)),
                            .server_free_at = allocate(farm->hosts, sizeof(double))};
    for (unsigned host = 0; host < farm->hosts; host++) {
        leaders[host] = (int)host;
        replay.worker_free_at[host] = launch + (opened ? opened->time - recording->events->time : 0);
    }
    replay.sources = relay_tree(leaders, (int)farm->hosts);
    struct command_times times = replay_all(&replay, recording, launch);
    free(replay.sources);
    free(replay.server_free_at);
    free(replay.worker_free_at);
    free(leaders);
    return times;
}
