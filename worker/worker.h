/* Turns leases into sums, on the CPU or on OpenCL devices. This is all that the coordinator sees of a worker. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "common/error.h"
#include "common/lease.h"
#include "common/light_cache.h"
#include "kernels/guide_tables.h"
#include "worker/early_bvh.h"

enum device_choice { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU, DEVICE_OPENCL };

struct worker_options {
    enum device_choice device;
    unsigned threads;               /* of the CPU back end */
    unsigned gpu_mebibytes;         /* the most that all ranks together take of each device, or 0 for the default */
    unsigned host_rank, host_ranks; /* this rank among those of its host, which divide the GPUs */
    const char *compiler_program;   /* that takes COMPILER_COMMAND, or NULL to compile every kernel in this process */
    atomic_bool *uses_device;       /* if not NULL, it is kept set while the back end is OpenCL */
    struct early_bvh *early_bvh;    /* or NULL; it must outlive the worker */

    /* Called on one of the worker's threads, which it must not keep waiting. It gets the lease back with its answer, or
     * with `failure` once a device is lost. Every later lease of that scene then fails too. */
    void (*answered)(void *context, struct lease *lease, const struct error *failure);
    void *context;
};

struct worker_description {
    char backend[16]; /* "cpu" or "opencl" */
    char device[128];
    char remark[256];     /* why `auto` fell back to the CPU, or why devices were left out; else empty */
    uint32_t depth;       /* how many leases it should hold, so that it never waits */
    uint64_t least_paths; /* A lease with fewer paths leaves it partly idle. */
    uint32_t least_items; /* So does one with fewer items, however many samples each has. */
};

struct worker;

/* Finds and opens the devices, or returns NULL. It needs no scene, so it can overlap the import. */
struct worker *worker_create(const struct worker_options *options, struct error *error);
struct worker_description worker_describe(const struct worker *worker);

/* Builds the BVH and the light tables, which can overlap the unwrap and the training of the guide. Call it again, with
 * no lease out, for a changed scene: what still fits is kept, and a device that has failed is opened anew. The scene
 * and the layout must outlive their use. */
bool worker_load_scene(struct worker *worker, const struct scene *scene, struct error *error);

/* Builds the kernels, and must follow each scene. The guide may be empty, and its arrays must outlive their use. */
bool worker_load_guide(struct worker *worker, const struct guide *guide, struct error *error);

/* Call this after those two, and with no lease out. */
bool worker_load_layout(struct worker *worker, const struct layout *layout, struct error *error);

/* Adds the next phase of the light cache, which is copied. Call it after the layout, and with no lease out. */
bool worker_load_cache_phase(struct worker *worker, struct cache_update update, struct error *error);

/* Takes the lease and returns at once. Leases are begun in the order given. */
void worker_submit(struct worker *worker, struct lease *lease);

/* Destroys the leases that are out, unanswered. */
void worker_destroy(struct worker *worker);

/* Prints the devices found, and why any is not usable. */
void worker_list_devices(FILE *out);

/* A worker runs `compiler_program COMPILER_COMMAND WORD...` to compile some kernels into the cache. That program passes
 * the words on to this function. */
#define COMPILER_COMMAND "--compile-kernels"
enum { COMPILER_WORDS = 3 };
bool worker_compile_kernels(char *const words[COMPILER_WORDS], struct error *error);
