#include "common/tracer/shared_bvh.h"

#include <pthread.h>
#include <xxhash.h>

#include "common/memory.h"
#include "common/scene.h"
#include "kernels/any_hit.h"

struct shared_bvh {
    struct embree_bvh bvh; /* first, since users hold its address */
    uint64_t key;
    unsigned users;
    struct shared_bvh *next;

    pthread_mutex_t build_lock; /* It guards `bvh` and `device`. */
    RTCDevice device;           /* NULL until the BVH is built */
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_bvh *in_use;

/* Hashes all that the BVH is built from. */
static uint64_t key_of(struct binary_bvh_options options)
{
    const struct scene *scene = options.scene;
    const float costs[] = {options.growth, (float)options.lanes, options.test_cost};
    uint64_t key = XXH3_64bits_withSeed(costs, sizeof costs, scene_shape_hash(scene));
    for (const struct surface *surface = scene->surfaces; surface < scene->surfaces + scene->surface_count; surface++) {
        const bool roles[] = {options.takes(scene, surface), surface_may_pass(scene, surface)};
        key = XXH3_64bits_withSeed(roles, sizeof roles, key);
    }
    return key;
}

static struct shared_bvh *find_or_add(uint64_t key)
{
    pthread_mutex_lock(&list_lock);
    struct shared_bvh *shared = in_use;
    while (shared && shared->key != key)
        shared = shared->next;
    if (!shared) {
        shared = allocate(1, sizeof *shared);
        *shared = (struct shared_bvh){.key = key, .next = in_use, .build_lock = PTHREAD_MUTEX_INITIALIZER};
        in_use = shared;
    }
    shared->users++;
    pthread_mutex_unlock(&list_lock);
    return shared;
}

static void free_bvh(struct shared_bvh *shared)
{
    embree_bvh_free(&shared->bvh);
    if (shared->device)
        rtcReleaseDevice(shared->device);
    shared->device = NULL;
}

static bool build(struct shared_bvh *shared, struct binary_bvh_options options, struct error *error)
{
    if (!(shared->device = embree_open(error)))
        return false;
    shared->bvh =
        embree_bvh_build(shared->device, options, scene_farthest_origin(options.scene), best_leaf_intersectors());
    if (!embree_check(shared->device, error))
        free_bvh(shared);
    return shared->device;
}

const struct embree_bvh *shared_bvh_acquire(struct binary_bvh_options options, struct error *error)
{
    struct shared_bvh *shared = find_or_add(key_of(options));
    pthread_mutex_lock(&shared->build_lock);
    bool built = shared->device || build(shared, options, error);
    pthread_mutex_unlock(&shared->build_lock);
    if (!built)
        shared_bvh_release(&shared->bvh);
    return built ? &shared->bvh : NULL;
}

void shared_bvh_release(const struct embree_bvh *bvh)
{
    struct shared_bvh *shared = (struct shared_bvh *)bvh, **link = &in_use;
    pthread_mutex_lock(&list_lock);
    bool is_last = shared && --shared->users == 0;
    while (is_last && *link != shared)
        link = &(*link)->next;
    if (is_last)
        *link = shared->next;
    pthread_mutex_unlock(&list_lock);
    if (is_last) {
        free_bvh(shared);
        free(shared);
    }
}
