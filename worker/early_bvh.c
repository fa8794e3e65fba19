#include "worker/early_bvh.h"

#include "common/memory.h"
#include "worker/backend.h"
#include "worker/opencl/bvh.h"

static uint64_t key_of(const struct scene *scene)
{
    return geometry_hash_of(scene) + device_splits_pay(scene);
}

static void free_bvh(struct early_bvh *early)
{
    if (early->bvh)
        device_bvh_free(early->bvh);
    free(early->bvh);
    early->bvh = NULL;
}

/* After a failure the worker builds its own, and reports that. */
static void *build(void *context)
{
    struct early_bvh *early = context;
    early->bvh = allocate(1, sizeof *early->bvh);
    if (!device_bvh_build(&early->scene, early->bvh, &(struct error){0}))
        free_bvh(early);
    return NULL;
}

void early_bvh_begin(struct early_bvh *early, const struct scene *scene)
{
    early_bvh_drop(early);
    pthread_mutex_lock(&early->lock);
    early->scene = *scene, early->key = key_of(scene);
    early->thread = async_start(build, early);
    pthread_mutex_unlock(&early->lock);
}

void early_bvh_drop(struct early_bvh *early)
{
    pthread_mutex_lock(&early->lock);
    async_wait(&early->thread);
    free_bvh(early);
    early->key = 0;
    pthread_mutex_unlock(&early->lock);
}

bool early_bvh_take(struct early_bvh *early, const struct scene *scene, struct device_bvh *bvh)
{
    if (!early)
        return false;
    pthread_mutex_lock(&early->lock);
    bool fits = early->key && early->key == key_of(scene);
    if (fits)
        async_wait(&early->thread);
    if ((fits = fits && early->bvh)) {
        *bvh = *early->bvh;
        *early->bvh = (struct device_bvh){0};
        free_bvh(early);
    }
    pthread_mutex_unlock(&early->lock);
    return fits;
}
