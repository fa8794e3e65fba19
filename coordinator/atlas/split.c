/* Splits a patch that cannot be flattened, along the cut that removes the most bending for its length. */
#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/atlas/patch.h"

enum { BIN_COUNT = 32, SMOOTHING_PASSES = 4, MAX_TRIMMED_FACES = 1000 /* faces */ };

/* how much equal areas count beside less bending; only this splits a spiral */
static const float BALANCE_WEIGHT = 0.15f;
static const float MIN_FRACTION = 0.08f;    /* of the area on each side, which bounds the depth of splitting */
static const float ISLAND_FRACTION = 0.04f; /* Smaller components move to the other side. */

struct patch_splitter {
    const struct patch *patch;
    float *area_fractions; /* for each face */
    float *costs;          /* of cutting each half-edge */
    uint8_t *labels;
    double score; /* of the best cut so far, which `labels` holds */
};

/* A cut costs less along a crease, where its seam shows least. */
static float cost_of_cutting(const struct patch *patch, uint32_t half_edge)
{
    uint32_t twin = patch->twins[half_edge];
    if (twin == NONE)
        return 0;
    float bend = length3(minus(patch->faces[half_edge / 3].normal, patch->faces[twin / 3].normal));
    return half_edge_length(patch, half_edge) / (1 + bend);
}

/* Finds the principal axes of one sample for each face, the longest first, by power iteration. */
static void principal_axes(const struct patch_splitter *splitter, const vec3 *samples, vec3 axes[3])
{
    vec3 mean = {0}, covariance[3] = {0};
    for (uint32_t i = 0; i < splitter->patch->face_count; i++)
        mean = plus_scaled(mean, samples[i], splitter->area_fractions[i]);
    for (uint32_t i = 0; i < splitter->patch->face_count; i++) {
        vec3 offset = minus(samples[i], mean);
        for (uint32_t row = 0; row < 3; row++)
            covariance[row] =
                plus_scaled(covariance[row], offset, component(offset, row) * splitter->area_fractions[i]);
    }
    float scale = 1 / (covariance[0].x + covariance[1].y + covariance[2].z + 1e-30f);
    axes[0] = (vec3){1, 0.013f, 0.007f};
    axes[1] = (vec3){0.011f, 1, 0.017f};
    for (int step = 0; step < 64; step++) {
        for (int i = 0; i < 2; i++)
            axes[i] =
                scaled((vec3){dot3(covariance[0], axes[i]), dot3(covariance[1], axes[i]), dot3(covariance[2], axes[i])},
                       scale);
        axes[0] = normalised(axes[0]);
        axes[1] = normalised(plus_scaled(axes[1], axes[0], -dot3(axes[0], axes[1])));
    }
    axes[2] = cross3(axes[0], axes[1]);
}

static void sort_into_bins(uint32_t count, const vec3 *samples, vec3 axis, uint8_t *bins)
{
    float low = INFINITY, high = -INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        low = lesser(dot3(samples[i], axis), low);
        high = greater(dot3(samples[i], axis), high);
    }
    float scale = BIN_COUNT / (high - low);
    for (uint32_t i = 0; i < count; i++)
        bins[i] = (uint8_t)clamped((dot3(samples[i], axis) - low) * scale, 0, BIN_COUNT - 1);
}

/* Takes the best cut between two neighbouring bins, if it scores higher than the best so far. */
static void try_bins(struct patch_splitter *splitter, const uint8_t *bins)
{
    const struct patch *patch = splitter->patch;
    vec3 normals[BIN_COUNT] = {0}, whole = {0}, before = {0};
    double area_fractions[BIN_COUNT] = {0}, cost_steps[BIN_COUNT] = {0}, fraction = 0, cost = 0;
    for (uint32_t i = 0; i < patch->face_count; i++) {
        area_fractions[bins[i]] += splitter->area_fractions[i];
        normals[bins[i]] = plus_scaled(normals[bins[i]], patch->faces[i].normal, splitter->area_fractions[i]);
        for (uint32_t half_edge = 3 * i; half_edge < 3 * i + 3; half_edge++)
            if (patch->twins[half_edge] != NONE && bins[patch->twins[half_edge] / 3] > bins[i]) {
                cost_steps[bins[i]] += splitter->costs[half_edge];
                cost_steps[bins[patch->twins[half_edge] / 3]] -= splitter->costs[half_edge];
            }
    }
    for (int bin = 0; bin < BIN_COUNT; bin++)
        whole = plus(whole, normals[bin]);
    int best = -1;
    for (int bin = 0; bin + 1 < BIN_COUNT; bin++) {
        before = plus(before, normals[bin]);
        fraction += area_fractions[bin];
        cost += cost_steps[bin];
        double balance = min_double(fraction, 1 - fraction);
        double bending_removed = length3(before) + length3(minus(whole, before)) - length3(whole);
        double score = (bending_removed + BALANCE_WEIGHT * balance) / cost;
        if (balance >= MIN_FRACTION && score > splitter->score) {
            splitter->score = score;
            best = bin;
        }
    }
    for (uint32_t i = 0; best >= 0 && i < patch->face_count; i++)
        splitter->labels[i] = bins[i] > best;
}

static vec3 centre_from(const struct patch *patch, uint32_t face, vec3 origin)
{
    vec3 sum = {0};
    for (uint32_t corner = 3 * face; corner < 3 * face + 3; corner++)
        sum = plus(sum, minus(corner_point(patch, corner), origin));
    return scaled(sum, 1.0f / 3);
}

/* Labels the faces by their side of a half-edge's line. Returns false if that would only trim a little off a large
 * patch, which could repeat once for each of its slots. */
static bool cut_along(struct patch_splitter *splitter, uint32_t half_edge)
{
    const struct patch *patch = splitter->patch;
    vec3 inward = half_edge_inward(patch, half_edge);
    uint32_t count = 0;
    for (uint32_t i = 0; i < patch->face_count; i++)
        count += splitter->labels[i] = dot3(centre_from(patch, i, corner_point(patch, half_edge)), inward) > 0;
    return min_double(count, patch->face_count - count)
           > MIN_FRACTION * max_double(patch->face_count - (double)MAX_TRIMMED_FACES, 0);
}

/* Tries planes across the principal axes of the faces' centres, and then of their normals. */
static void choose_cut(struct patch_splitter *splitter)
{
    const struct patch *patch = splitter->patch;
    vec3 *samples = allocate(patch->face_count, sizeof *samples), axes[3];
    uint8_t *bins = allocate(patch->face_count, 1);
    for (int by_normal = 0; by_normal < 2; by_normal++) {
        for (uint32_t i = 0; i < patch->face_count; i++)
            samples[i] = by_normal ? patch->faces[i].normal : centre_from(patch, i, patch->points[0]);
        principal_axes(splitter, samples, axes);
        for (int axis = 0; axis < 3; axis++) {
            sort_into_bins(patch->face_count, samples, axes[axis], bins);
            try_bins(splitter, bins);
        }
    }
    free(samples);
    free(bins);
}

/* Moves faces to the other side wherever that shortens the cut, which removes its zigzags. */
static void smooth_cut(struct patch_splitter *splitter)
{
    const struct patch *patch = splitter->patch;
    for (int pass = 0; pass < SMOOTHING_PASSES; pass++)
        for (uint32_t i = 0; i < patch->face_count; i++) {
            float saving = 0;
            for (uint32_t half_edge = 3 * i; half_edge < 3 * i + 3; half_edge++)
                if (patch->twins[half_edge] != NONE) {
                    bool cut = splitter->labels[patch->twins[half_edge] / 3] != splitter->labels[i];
                    saving += cut ? splitter->costs[half_edge] : -splitter->costs[half_edge];
                }
            splitter->labels[i] ^= saving > 0;
        }
}

static void absorb_islands(struct patch_splitter *splitter, uint8_t label)
{
    uint32_t count, *parts = patch_find_parts(splitter->patch, splitter->labels, &count);
    float *area_fractions = allocate(count, sizeof *area_fractions);
    for (uint32_t i = 0; i < splitter->patch->face_count; i++)
        area_fractions[parts[i]] += splitter->area_fractions[i];
    for (uint32_t i = 0; i < splitter->patch->face_count; i++)
        if (splitter->labels[i] == label && area_fractions[parts[i]] < ISLAND_FRACTION)
            splitter->labels[i] = !label;
    free(area_fractions);
    free(parts);
}

static bool is_cut(const uint8_t *labels, uint32_t count)
{
    return memchr(labels, !labels[0], count) != NULL;
}

void patch_split(const struct patch *patch, uint32_t along, struct patch_list *parts)
{
    assert(patch->face_count > 1);
    uint32_t count = patch->face_count;
    struct patch_splitter splitter = {.patch = patch,
                                      .area_fractions = allocate(count, sizeof(float)),
                                      .costs = allocate(3 * count, sizeof(float)),
                                      .labels = allocate(count, 1)};
    double area = patch_area(patch);
    for (uint32_t i = 0; i < count; i++)
        splitter.area_fractions[i] = patch->faces[i].area / area;
    for (uint32_t half_edge = 0; half_edge < 3 * count; half_edge++)
        splitter.costs[half_edge] = cost_of_cutting(patch, half_edge);
    if (along == NONE || !cut_along(&splitter, along))
        choose_cut(&splitter);
    uint8_t *rough = duplicate(splitter.labels, count, 1);
    smooth_cut(&splitter);
    absorb_islands(&splitter, 0);
    absorb_islands(&splitter, 1);
    if (!is_cut(rough, count))
        memset(rough, 1, count / 2);
    patch_divide(patch, is_cut(splitter.labels, count) ? splitter.labels : rough, parts);
    free(rough);
    free(splitter.area_fractions);
    free(splitter.costs);
    free(splitter.labels);
}
