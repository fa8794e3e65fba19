/* Runs the real scheduler against simulated workers, links and light, in simulated time. */
#pragma once

#include "coordinator/schedule/schedule.h"

/* Times are in seconds from the start; 0 for `dies` and `thaws` is never. */
struct device {
    double speed;         /* paths a second */
    double texel_seconds; /* what each texel of a pass costs besides its paths */
    uint32_t depth;
    uint64_t least_paths;
    uint32_t least_items;
    double joins, dies;
    double freezes, thaws;

    bool joined;
    double free_at;
    double useful_seconds; /* spent on paths that were kept */
};

/* The probability of each fault for a lease. Worker 0 loses none, so that the bake can end. */
struct fault_rates {
    double loss, delay, duplicate, false_alarm;
    uint64_t seed;
};

struct lease_in_flight;

enum { STOP_QUANTILES = 256 };

#define POLL_LATENCY 2e-3 /* in seconds: the longest that a rank sleeps between polls */

/* Returns when a message that is ready at `start` and takes so long has crossed a link that carries one at a time. */
static inline double link_cross(double *free_at, double start, double seconds)
{
    return *free_at = fmax(*free_at, start) + seconds;
}

/* Fill in the first part, after simulation_create and before simulation_begin. */
struct simulation {
    struct workload work;
    struct device *devices; /* owned */
    uint32_t device_count;
    struct fault_rates fault_rates;
    double latency, bytes_per_second; /* of the coordinator's link, each way; 0: no limit */
    double message_seconds;           /* if not 0, each costs the coordinator this, and the scheduler its CPU time */
    /* Each TILE_AREA texels draw one of these, and have the noise that stops them at that power of two of samples. If
     * they are 0, each texel's noise is drawn evenly from 0 to 100% a sample. */
    uint32_t stops[STOP_QUANTILES];
    void (*watch)(void *context, const struct lease *lease, uint32_t worker);
    void *context;

    struct progress progress;
    struct layout layout;
    struct survey survey;
    struct view_culling culling;
    struct schedule schedule;
    struct lease_in_flight *flights;
    size_t flight_count;
    double now, inbound_free, outbound_free;
    double coordinator_seconds;
    uint64_t leases, bytes_in, bytes_out;
};

/* Pages hold so many texels each, in one tile. */
void simulation_create(struct simulation *simulation, const uint32_t *pages, size_t page_count, uint32_t probes);
void simulation_add(struct simulation *simulation, uint32_t count, struct device device);

/* Gives the coordinator such a link, and charges it for its messages and its processor time. */
void simulation_use_network(struct simulation *simulation, double latency, double bytes_per_second);

/* Starts a run, or another from the sums that the last left. A view sees the texels from position.x up to position.y.
 */
void simulation_begin(struct simulation *simulation, const struct view *views, size_t view_count);

/* Whether the bake was complete by then. */
bool simulation_run(struct simulation *simulation, double until);

/* The share of what the devices could have done by now that went into the sums. */
double simulation_efficiency(const struct simulation *simulation);
void simulation_free(struct simulation *simulation);
