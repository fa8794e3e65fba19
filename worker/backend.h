/* The interface of the CPU and OpenCL back ends. Each runs threads that take work from the lease queue until it is
 * closed. */
#pragma once

#include "kernels/world.h"
#include "worker/lease_queue.h"

/* What a back end reads. The worker owns it, and changes it only while no lease is out. */
struct worker_context {
    struct lease_queue *lease_queue;
    struct world world;
    const struct layout *layout;
    uint64_t charts_hash;        /* of its pages and UV triangles */
    struct early_bvh *early_bvh; /* or NULL */
};

struct backend {
    struct worker_description description;

    /* Whether the occluder cache saves time here, with these settings. */
    bool (*cache_pays)(const struct settings *settings);

    /* Whether its BVH of this scene has spatial splits. */
    bool (*splits_pay)(const struct scene *scene);

    /* Builds the BVH of the context's scene, when its geometry has changed. The world has no guide yet. */
    bool (*build_bvh)(struct backend *backend, struct error *error);

    /* Loads the rest of the context's world. */
    bool (*load)(struct backend *backend, struct error *error);

    /* Loads the context's layout, after its world. NULL if there is nothing to do for that. */
    bool (*load_layout)(struct backend *backend, struct error *error);

    /* Loads the world's light cache again, when it has gained a phase. NULL likewise. */
    bool (*load_cache)(struct backend *backend, struct error *error);

    /* The lease queue must have been closed. */
    void (*destroy)(struct backend *backend);
};

/* A hash of all that the BVHs are built from. */
uint64_t geometry_hash_of(const struct scene *scene);

/* Each returns NULL on failure. */
struct backend *cpu_backend_create(const struct worker_context *context, unsigned threads, struct error *error);
struct backend *opencl_backend_create(const struct worker_context *context, const struct worker_options *options,
                                      struct error *error);

/* Whether opencl_backend_create would find a device to open. */
bool opencl_has_device(const struct worker_options *options);

/* Writes the name of the processor's model. */
void cpu_name(char *name, size_t size);
void opencl_list_devices(FILE *out);
