/* Where to split a patch that will not lie flat: the cut that removes most bending for its length. */
#include <string.h>

#include "common/memory.h"
#include "coordinator/atlas/patch.h"

enum { BIN_COUNT = 32, SMOOTHING_PASSES = 4, MOST_PARED = 1000 /* faces */ };

static const float WORTH_OF_BALANCE = 0.15f; /* beside that of less bending; it alone splits a spiral */
static const float LEAST_SHARE = 0.08f;      /* of the area on either side, so that splitting soon ends */
static const float ISLAND_SHARE = 0.04f;     /* smaller parts go over to the other side */

struct splitter {
    const struct patch *patch;
    float *shares; /* of the area, for each face */
    float *costs;  /* of cutting each side */
    uint8_t *labels;
    double score; /* of those labels */
};

/* A cut costs less along a crease, where it hides best. */
static float cost_of_cutting(const struct patch *patch, uint32_t side)
{
    uint32_t twin = patch->twins[side];
    if (twin == NONE)
        return 0;
    float bend = length3(minus(patch->faces[side / 3].normal, patch->faces[twin / 3].normal));
    return side_length(patch, side) / (1 + bend);
}

/* The axes of a cloud with a sample for each face, the longest first, by power iteration. */
static void find_axes(const struct splitter *splitter, const vec3 *samples, vec3 axes[3])
{
    vec3 mean = {0}, spread[3] = {0};
    for (uint32_t i = 0; i < splitter->patch->face_count; i++)
        mean = plus_scaled(mean, samples[i], splitter->shares[i]);
    for (uint32_t i = 0; i < splitter->patch->face_count; i++) {
        vec3 arm = minus(samples[i], mean);
        for (uint32_t row = 0; row < 3; row++)
            spread[row] = plus_scaled(spread[row], arm, component(arm, row) * splitter->shares[i]);
    }
    float scale = 1 / (spread[0].x + spread[1].y + spread[2].z + 1e-30f);
    axes[0] = (vec3){1, 0.013f, 0.007f};
    axes[1] = (vec3){0.011f, 1, 0.017f};
    for (int step = 0; step < 64; step++) {
        for (int i = 0; i < 2; i++)
            axes[i] =
                scaled((vec3){dot3(spread[0], axes[i]), dot3(spread[1], axes[i]), dot3(spread[2], axes[i])}, scale);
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

/* Takes the best cut between one bin and the next, if it beats those before. */
static void try_bins(struct splitter *splitter, const uint8_t *bins)
{
    const struct patch *patch = splitter->patch;
    vec3 normals[BIN_COUNT] = {0}, whole = {0}, before = {0};
    double shares[BIN_COUNT] = {0}, cost_steps[BIN_COUNT] = {0}, share = 0, cost = 0;
    for (uint32_t i = 0; i < patch->face_count; i++) {
        shares[bins[i]] += splitter->shares[i];
        normals[bins[i]] = plus_scaled(normals[bins[i]], patch->faces[i].normal, splitter->shares[i]);
        for (uint32_t side = 3 * i; side < 3 * i + 3; side++)
            if (patch->twins[side] != NONE && bins[patch->twins[side] / 3] > bins[i]) {
                cost_steps[bins[i]] += splitter->costs[side];
                cost_steps[bins[patch->twins[side] / 3]] -= splitter->costs[side];
            }
    }
    for (int bin = 0; bin < BIN_COUNT; bin++)
        whole = plus(whole, normals[bin]);
    int best = -1;
    for (int bin = 0; bin + 1 < BIN_COUNT; bin++) {
        before = plus(before, normals[bin]);
        share += shares[bin];
        cost += cost_steps[bin];
        double balance = least(share, 1 - share);
        double relief = length3(before) + length3(minus(whole, before)) - length3(whole);
        double score = (relief + WORTH_OF_BALANCE * balance) / cost;
        if (balance >= LEAST_SHARE && score > splitter->score) {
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

/* False if that would only pare a large patch, which could go on for as long as it has slots. */
static bool cut_along(struct splitter *splitter, uint32_t side)
{
    const struct patch *patch = splitter->patch;
    vec3 inward = side_inward(patch, side);
    uint32_t count = 0;
    for (uint32_t i = 0; i < patch->face_count; i++)
        count += splitter->labels[i] = dot3(centre_from(patch, i, corner_point(patch, side)), inward) > 0;
    return least(count, patch->face_count - count) > LEAST_SHARE * most(patch->face_count - (double)MOST_PARED, 0);
}

/* Tries planes across the patch's own axes, and the same among its normals. */
static void choose_cut(struct splitter *splitter)
{
    const struct patch *patch = splitter->patch;
    vec3 *samples = allocate(patch->face_count, sizeof *samples), axes[3];
    uint8_t *bins = allocate(patch->face_count, 1);
    for (int by_normal = 0; by_normal < 2; by_normal++) {
        for (uint32_t i = 0; i < patch->face_count; i++)
            samples[i] = by_normal ? patch->faces[i].normal : centre_from(patch, i, patch->points[0]);
        find_axes(splitter, samples, axes);
        for (int axis = 0; axis < 3; axis++) {
            sort_into_bins(patch->face_count, samples, axes[axis], bins);
            try_bins(splitter, bins);
        }
    }
    free(samples);
    free(bins);
}

/* Moves faces across wherever that shortens the cut, which takes the teeth off it. */
static void smooth_cut(struct splitter *splitter)
{
    const struct patch *patch = splitter->patch;
    for (int pass = 0; pass < SMOOTHING_PASSES; pass++)
        for (uint32_t i = 0; i < patch->face_count; i++) {
            float saving = 0;
            for (uint32_t side = 3 * i; side < 3 * i + 3; side++)
                if (patch->twins[side] != NONE) {
                    bool cut = splitter->labels[patch->twins[side] / 3] != splitter->labels[i];
                    saving += cut ? splitter->costs[side] : -splitter->costs[side];
                }
            splitter->labels[i] ^= saving > 0;
        }
}

static void absorb_islands(struct splitter *splitter, uint8_t label)
{
    uint32_t count, *parts = patch_find_parts(splitter->patch, splitter->labels, &count);
    float *shares = allocate(count, sizeof *shares);
    for (uint32_t i = 0; i < splitter->patch->face_count; i++)
        shares[parts[i]] += splitter->shares[i];
    for (uint32_t i = 0; i < splitter->patch->face_count; i++)
        if (splitter->labels[i] == label && shares[parts[i]] < ISLAND_SHARE)
            splitter->labels[i] = !label;
    free(shares);
    free(parts);
}

static bool is_cut(const uint8_t *labels, uint32_t count)
{
    return memchr(labels, !labels[0], count) != NULL;
}

void patch_split(const struct patch *patch, uint32_t along, struct patches *parts)
{
    uint32_t count = patch->face_count;
    struct splitter splitter = {.patch = patch,
                                .shares = allocate(count, sizeof(float)),
                                .costs = allocate(3 * count, sizeof(float)),
                                .labels = allocate(count, 1)};
    double area = patch_area(patch);
    for (uint32_t i = 0; i < count; i++)
        splitter.shares[i] = patch->faces[i].area / area;
    for (uint32_t side = 0; side < 3 * count; side++)
        splitter.costs[side] = cost_of_cutting(patch, side);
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
    free(splitter.shares);
    free(splitter.costs);
    free(splitter.labels);
}
