/* An OpenCL device's BVH that is built while its worker still traces another scene. The worker takes it when it loads
 * a scene with the same geometry. */
#pragma once

#include "common/parallel.h"
#include "kernels/scene.h"

struct early_bvh {
    pthread_mutex_t lock; /* It guards the rest, which the thread alone may use until it has been waited for. */
    struct async_task thread;
    struct scene scene;
    uint64_t key;           /* of all that the BVH depends on; 0 if none has been begun */
    struct device_bvh *bvh; /* owned, or NULL */
};

#define EARLY_BVH_NONE ((struct early_bvh){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Returns at once. The scene's arrays must last until early_bvh_drop. */
void early_bvh_begin(struct early_bvh *early, const struct scene *scene);
void early_bvh_drop(struct early_bvh *early);

/* Waits for the BVH and moves it to `bvh`, if it is the one that this scene needs. `early` may be NULL. */
bool early_bvh_take(struct early_bvh *early, const struct scene *scene, struct device_bvh *bvh);
