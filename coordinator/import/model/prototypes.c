#include "coordinator/import/model/prototypes.h"

#include <string.h>

#include "common/grouping.h"
#include "coordinator/import/model/primitive.h"

/* Copies of so many triangles, about 90 MB, are made before any mesh is shared. The cheapest meshes come first, so a
 * level's modular walls stay in world space, where the search for thin walls finds them. */
enum { MOST_COPIED_TRIANGLES = 1 << 18 };

/* A prototype's boxes are padded for its smallest instance, so each factor of 16 in scale gets its own. */
enum { BITS_PER_SCALE_CLASS = 4, SCALE_CLASSES = 16 };

/* Instances that can share a prototype: the sort keys from `first`. */
struct candidate {
    size_t first, count;
    uint64_t copies; /* the triangles that sharing saves */
};

/* Returns NONE if the matrix flattens the mesh into a plane, or nearly, since rays cannot be taken into its space. One
 * that leaves the mesh no area at all is harmless. */
static uint32_t scale_class_of(const struct instance *instance)
{
    struct matrix matrix;
    memcpy(matrix.rows, instance->matrix, sizeof matrix.rows);
    struct matrix cofactors = matrix_cofactors(&matrix);
    double most = 0;
    for (int i = 0; i < 9; i++)
        most = fmax(most, fabs(cofactors.rows[i / 3][i % 3]));
    double class =
        most ? log2(most / fabs(matrix_determinant(&matrix))) / BITS_PER_SCALE_CLASS + SCALE_CLASSES / 2.0 + 0.5 : 0;
    return class >= 0 && class < SCALE_CLASSES ? (uint32_t) class : NONE;
}

/* Returns a sort key for each instance that could share. Its high half is equal for those that can share with each
 * other, and its low half is the instance. The caller frees them. */
static uint64_t *sort_instances(const struct model *model, size_t *count)
{
    uint64_t *keys = allocate(model->instance_count, sizeof *keys);
    *count = 0;
    for (size_t i = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        uint64_t class = instance->lightmapped ? NONE : scale_class_of(instance);
        uint64_t kind = (uint64_t)instance->primitive * SCALE_CLASSES + class;
        if (class != NONE)
            keys[(*count)++] = (4 * kind + 2 * (uint64_t)instance->mirrored + (instance->group != 0)) << 32 | i;
    }
    qsort(keys, *count, sizeof *keys, compare_keys);
    return keys;
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->copies != b->copies ? compare_keys(&a->copies, &b->copies) : a->first < b->first ? -1 : 1;
}

void prototypes_assign(struct model *model)
{
    size_t key_count, count = 0;
    uint64_t *keys = sort_instances(model, &key_count), copied = 0;
    struct candidate *candidates = allocate(key_count, sizeof *candidates);
    for (size_t first = 0, end = 0; first < key_count; first = end) {
        while (end < key_count && keys[end] >> 32 == keys[first] >> 32)
            end++;
        uint64_t triangles = model->primitives[model->instances[(uint32_t)keys[first]].primitive].triangle_count;
        candidates[count++] = (struct candidate){first, end - first, (end - first - 1) * triangles};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    for (const struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        if ((copied += candidate->copies) <= MOST_COPIED_TRIANGLES)
            continue;
        for (size_t i = 0; i < candidate->count; i++)
            model->instances[(uint32_t)keys[candidate->first + i]].prototype = model->prototype_count;
        struct primitive *primitive = &model->primitives[model->instances[(uint32_t)keys[candidate->first]].primitive];
        primitive->bounds = primitive_extent(primitive, matrix_identity.rows);
        model->prototype_count++;
    }
    free(candidates);
    free(keys);
}
