/* BC6H interpolates the bits of half floats, which are nearly logarithms. So all fitting is done on those bits, scaled
 * to fill 16 bits as the format has them, and it keeps the relative error small. A pixel's w is the weight of its
 * error. */
#include <half.h>

#include "coordinator/export/bc6h_format.h"
#include "coordinator/export/block_encoders.h"
#include "kernels/vector.h"

enum { ALL_PIXELS = 0xffff, TRIED_PARTITIONS = 3, REFITS = 2 };

#define BITS_TO_RANGE (64.0f / 31)

/* A block whose RMS error is under 0.4% is not split. One percent is about 30 of the scaled steps. */
static const float good_error = 3 * BC6H_PIXELS * 12.0f * 12;

struct segment {
    vec3 ends[2];
};

struct trial {
    struct bc6h_block block;
    float error; /* the sum of squares */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name that is declared. */
#define FOR_EACH_PIXEL(i, mask) for (int left = (mask), i; left && (i = __builtin_ctz(left), true); left &= left - 1)

/* The principal axis of some pixels, and their sums of squares along it and in all. */
struct spread {
    vec3 mean, axis;
    float along, total;
};

static struct spread spread_of(const vec4 *pixels, int mask)
{
    struct spread spread = {.axis = splat(0.57735f)};
    vec3 rows[3] = {0};
    vec4 sum = {0};
    FOR_EACH_PIXEL (i, mask)
        sum = plus4(sum, scaled4(with_w(xyz(pixels[i]), 1), pixels[i].w));
    spread.mean = scaled(xyz(sum), 1 / sum.w);
    FOR_EACH_PIXEL (i, mask) {
        vec3 way = minus(xyz(pixels[i]), spread.mean), weighted = scaled(way, pixels[i].w);
        rows[0] = plus_scaled(rows[0], weighted, way.x);
        rows[1] = plus_scaled(rows[1], weighted, way.y);
        rows[2] = plus_scaled(rows[2], weighted, way.z);
    }
    spread.total = rows[0].x + rows[1].y + rows[2].z;
    vec3 next = rows[0].x > greater(rows[1].y, rows[2].z) ? rows[0] : rows[1].y > rows[2].z ? rows[1] : rows[2];
    for (int step = 0; step < 2 && spread.total > 1; step++) {
        spread.axis = normalised(next);
        next = (vec3){dot3(rows[0], spread.axis), dot3(rows[1], spread.axis), dot3(rows[2], spread.axis)};
        spread.along = dot3(next, spread.axis);
    }
    return spread;
}

/* The anchor must be nearer to the first end. */
static struct segment segment_through(const vec4 *pixels, int mask, int anchor)
{
    struct spread spread = spread_of(pixels, mask);
    float low = 0, high = 0, at_anchor = dot3(minus(xyz(pixels[anchor]), spread.mean), spread.axis);
    FOR_EACH_PIXEL (i, mask) {
        float at = dot3(minus(xyz(pixels[i]), spread.mean), spread.axis);
        low = lesser(low, at), high = greater(high, at);
    }
    bool reversed = 2 * at_anchor > low + high;
    return (struct segment){{plus_scaled(spread.mean, spread.axis, reversed ? high : low),
                             plus_scaled(spread.mean, spread.axis, reversed ? low : high)}};
}

static int subset_mask(const struct bc6h_block *block, int subset)
{
    int second = block->mode->subset_count == 2 ? bc6h_partitions[block->partition] : 0;
    return subset ? second : ALL_PIXELS ^ second;
}

static int last_index(const struct bc6h_mode *mode)
{
    return mode->subset_count == 2 ? 7 : 15;
}

/* In 64ths. */
static int weight_of(const struct bc6h_mode *mode, int index)
{
    return mode->subset_count == 2 ? (64 * index + 3) / 7 : (64 * index + 7) / 15;
}

static int unquantised(int value, int bits)
{
    return value == 0 ? 0 : value == (1 << bits) - 1 ? 0xffff : ((value << 16) + 0x8000) >> bits;
}

static vec3 endpoint_of(const struct bc6h_block *block, int endpoint)
{
    const int *stored = block->endpoints[endpoint], bits = block->mode->endpoint_bits;
    return (vec3){unquantised(stored[0], bits), unquantised(stored[1], bits), unquantised(stored[2], bits)};
}

static vec3 interpolated(vec3 from, vec3 to, int weight)
{
    return plus_scaled(from, minus(to, from), (float)weight / 64);
}

/* Returns false if the mode's deltas fall far short. */
static bool quantise(const struct segment *segments, struct bc6h_block *block)
{
    const struct bc6h_mode *mode = block->mode;
    float steps = (float)(1 << mode->endpoint_bits), shortfall = 0;
    for (int i = 0; i < 2 * mode->subset_count; i++)
        for (int c = 0; c < 3; c++) {
            float whole = floorf(clamped(component(segments[i / 2].ends[i % 2], c) * steps / 0x10000, 0, steps - 1));
            float base = (float)block->endpoints[0][c], reach = (float)(1 << mode->delta_bits[c]) / 2;
            float reached = i && mode->delta_bits[c] ? clamped(whole, base - reach, base + reach - 1) : whole;
            shortfall = greater(shortfall, fabsf(whole - reached));
            block->endpoints[i][c] = (int)reached;
        }
    return shortfall <= 3;
}

/* Returns the error. */
static float choose_indices(const vec4 *pixels, struct bc6h_block *block, int subset)
{
    vec3 from = endpoint_of(block, 2 * subset), to = endpoint_of(block, 2 * subset + 1), way = minus(to, from);
    int last = last_index(block->mode), anchor = subset ? bc6h_anchors[block->partition] : 0;
    float scale = (float)last / greater(dot3(way, way), 1), error = 0;
    FOR_EACH_PIXEL (i, subset_mask(block, subset)) {
        float place = dot3(minus(xyz(pixels[i]), from), way) * scale + 0.5f;
        block->indices[i] = (uint8_t)clamped(place, 0, (float)(i == anchor ? last >> 1 : last));
        vec3 miss = minus(interpolated(from, to, weight_of(block->mode, block->indices[i])), xyz(pixels[i]));
        error += pixels[i].w * dot3(miss, miss);
    }
    return error;
}

/* Fits a segment to the subset's indices, by least squares. */
static void refit(const vec4 *pixels, const struct bc6h_block *block, int subset, struct segment *segment)
{
    float count = 0, sum = 0, squares = 0;
    vec3 total = {0}, weighted = {0};
    FOR_EACH_PIXEL (i, subset_mask(block, subset)) {
        float share = (float)weight_of(block->mode, block->indices[i]) / 64;
        float weight = pixels[i].w;
        count += weight, sum += weight * share, squares += weight * share * share;
        total = plus_scaled(total, xyz(pixels[i]), weight);
        weighted = plus_scaled(weighted, xyz(pixels[i]), weight * share);
    }
    float determinant = count * squares - sum * sum;
    if (determinant < 1e-4f * count * count)
        return;
    vec3 slope = scaled(plus_scaled(scaled(weighted, count), total, -sum), 1 / determinant);
    segment->ends[0] = scaled(plus_scaled(total, slope, -sum), 1 / count);
    segment->ends[1] = plus(segment->ends[0], slope);
}

/* Returns false if the mode cannot hold these segments. */
static bool try_mode(const vec4 *pixels, const struct segment first[2], struct trial trial, struct trial *best)
{
    struct segment segments[2] = {first[0], first[1]};
    for (int round = 0; round <= REFITS; round++) {
        if (!quantise(segments, &trial.block))
            return round;
        trial.error = 0;
        for (int subset = 0; subset < trial.block.mode->subset_count; subset++) {
            trial.error += choose_indices(pixels, &trial.block, subset);
            refit(pixels, &trial.block, subset, &segments[subset]);
        }
        if (trial.error < best->error)
            *best = trial;
    }
    return true;
}

/* The modes are in the order of their precision, so the first that reaches is taken. */
static void try_partition(const vec4 *pixels, int subset_count, int partition, struct trial *best)
{
    int second = subset_count == 2 ? bc6h_partitions[partition] : 0;
    struct segment segments[2] = {segment_through(pixels, ALL_PIXELS ^ second, 0)};
    if (second)
        segments[1] = segment_through(pixels, second, bc6h_anchors[partition]);
    for (const struct bc6h_mode *mode = bc6h_modes; mode < bc6h_modes + BC6H_MODES; mode++)
        if (mode->subset_count == subset_count
            && try_mode(pixels, segments, (struct trial){.block = {.mode = mode, .partition = partition}}, best))
            return;
}

/* Eight steps along the axis leave about a fiftieth of its sum of squares. */
static float likely_error(const vec4 *pixels, int mask)
{
    struct spread spread = spread_of(pixels, mask);
    return spread.total - 0.98f * spread.along;
}

static struct bc6h_block best_block(const vec4 *pixels)
{
    struct trial best = {{.mode = bc6h_modes}, INFINITY};
    try_partition(pixels, 1, 0, &best);
    if (best.error < good_error)
        return best.block;
    float errors[BC6H_PARTITIONS];
    for (int i = 0; i < BC6H_PARTITIONS; i++)
        errors[i] = likely_error(pixels, bc6h_partitions[i]) + likely_error(pixels, ALL_PIXELS ^ bc6h_partitions[i]);
    for (int tried = 0; tried < TRIED_PARTITIONS; tried++) {
        int least = 0;
        for (int i = 1; i < BC6H_PARTITIONS; i++)
            least = errors[i] < errors[least] ? i : least;
        if (errors[least] < best.error)
            try_partition(pixels, 2, least, &best);
        errors[least] = INFINITY;
    }
    return best.block;
}

static void decode(const struct bc6h_block *block, float *pixels)
{
    for (int subset = 0; subset < block->mode->subset_count; subset++)
        FOR_EACH_PIXEL (i, subset_mask(block, subset)) {
            vec3 value = interpolated(endpoint_of(block, 2 * subset), endpoint_of(block, 2 * subset + 1),
                                      weight_of(block->mode, block->indices[i]));
            for (int c = 0; c < 3; c++)
                pixels[3 * i + c] = imath_half_to_float((int)(component(value, c) + 0.5f) * 31 >> 6);
        }
}

static float scaled_bits(float value)
{
    return ((float)imath_float_to_half(value) + 0.5f) * BITS_TO_RANGE;
}

void bc6h_encode(float *pixels, const float *weights, size_t count, uint8_t *blocks)
{
    for (; count--; pixels += 3 * (size_t)BLOCK_PIXELS, blocks += BLOCK_BYTES) {
        vec4 bits[BC6H_PIXELS];
        for (size_t i = 0; i < BC6H_PIXELS; i++)
            bits[i] = (vec4){scaled_bits(pixels[3 * i]), scaled_bits(pixels[3 * i + 1]), scaled_bits(pixels[3 * i + 2]),
                             *weights++};
        struct bc6h_block block = best_block(bits);
        bc6h_pack(&block, blocks);
        decode(&block, pixels);
    }
}
