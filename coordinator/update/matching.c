#include "coordinator/update/matching.h"

#include <xxhash.h>

#include "common/grouping.h"
#include "common/parallel.h"

uint64_t hash_with(uint64_t hash, const void *data, size_t size)
{
    return XXH3_64bits_withSeed(data, data ? size : 0, hash);
}

struct numbered_hash {
    uint64_t hash, index;
};

static int compare_numbered(const void *first, const void *second)
{
    const struct numbered_hash *a = first, *b = second;
    return a->hash != b->hash ? compare_keys(&a->hash, &b->hash) : compare_keys(&a->index, &b->index);
}

static struct numbered_hash *sorted(const uint64_t *hashes, size_t count)
{
    struct numbered_hash *list = allocate(count, sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = (struct numbered_hash){hashes[i], i};
    qsort(list, count, sizeof *list, compare_numbered);
    return list;
}

uint32_t *match_hashes(const uint64_t *earlier, size_t earlier_count, const uint64_t *later, size_t later_count)
{
    struct numbered_hash *old = sorted(earlier, earlier_count), *new = sorted(later, later_count);
    uint32_t *matches = allocate(later_count, sizeof *matches);
    for (size_t i = 0, next = 0; i < later_count; i++) {
        while (next < earlier_count && old[next].hash < new[i].hash)
            next++;
        matches[new[i].index] = next < earlier_count && old[next].hash == new[i].hash ? old[next++].index : NONE;
    }
    free(old);
    free(new);
    return matches;
}

struct primitive_hashing {
    const struct model *model;
    uint64_t *hashes;
};

/* The triangles are hashed corner by corner, since a primitive may share its vertices with others that have changed. */
static void hash_primitives(void *context, size_t first, size_t end)
{
    const struct primitive_hashing *hashing = context;
    for (size_t i = first; i < end; i++) {
        const struct primitive *primitive = &hashing->model->primitives[i];
        uint64_t hash = 2 * primitive->half + primitive->double_sided;
        for (size_t corner = 0; corner < (size_t)3 * primitive->triangle_count; corner++) {
            uint32_t vertex = primitive->corners[corner];
            struct {
                vec3 position, normal;
                vec2 uv;
            } values = {primitive->positions[vertex], primitive->normals ? primitive->normals[vertex] : splat(0),
                        primitive->lightmap_uvs ? primitive->lightmap_uvs[vertex] : (vec2){0, 0}};
            HASH_WITH(hash, values);
        }
        hashing->hashes[i] = hash;
    }
}

uint64_t *instance_shape_hashes(const struct model *model)
{
    struct primitive_hashing hashing = {model, allocate(model->primitive_count, sizeof(uint64_t))};
    parallel_for(model->primitive_count, 1, hash_primitives, &hashing);
    uint64_t *hashes = allocate(model->instance_count, sizeof *hashes);
    for (size_t i = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        hashes[i] = hashing.hashes[instance->primitive];
        for (int k = 0; k < 12; k++) {
            double entry = instance->matrix[k / 4][k % 4] + 0.0; /* which makes -0 equal to 0 */
            HASH_WITH(hashes[i], entry);
        }
    }
    free(hashing.hashes);
    return hashes;
}
