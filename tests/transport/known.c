#include "tests/transport/known.h"

#include <string.h>

#include "tests/archive/tamper.h"
#include "tests/import/imported.h"

double lux_from_point(vec3 point, vec3 light, double candela)
{
    vec3 towards = minus(light, point);
    return candela * normalised(towards).y / dot3(towards, towards);
}

double lux_from_panel(vec3 point, vec3 low, vec3 high, double nits)
{
    vec3 corners[] = {low, {high.x, low.y, low.z}, high, {low.x, low.y, high.z}, low};
    double sum = 0;
    for (int i = 0; i < 4; i++) {
        vec3 a = normalised(minus(corners[i], point)), b = normalised(minus(corners[i + 1], point));
        sum += atan2f(length3(cross3(a, b)), dot3(a, b)) * normalised(cross3(a, b)).y;
    }
    return nits / 2 * fabs(sum);
}

vec3 grid_point(int index, int side, float reach)
{
    int column = index % side, row = index / side;
    float step = 2 * reach / (float)(side - 1);
    return (vec3){step * (float)column - reach, 0, step * (float)row - reach};
}

vec3 mean_over_grid(const struct baked *baked, int side, float reach)
{
    vec3 sum = splat(0);
    for (int i = 0; i < side * side; i++)
        sum = plus(sum, baked_rgb(baked, grid_point(i, side, reach), UP));
    return scaled(sum, 1 / (float)(side * side));
}

int add_black(struct sketch *sketch, const char *name, struct shape shape)
{
    return sketch_add(sketch, name, shape, sketch_material(sketch, (struct sketch_material){0}));
}

int add_made_of(struct sketch *sketch, struct shape shape, struct sketch_material material)
{
    return sketch_add(sketch, material.name ? material.name : "object", shape, sketch_material(sketch, material));
}

struct sketch open_floor(float size)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "floor", shape_floor(size, 0));
    return sketch;
}

struct sketch furnace(float albedo)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(1), (struct sketch_material){.albedo = splat(albedo), .emission = splat(1)});
    return sketch;
}

const char *sky_with_a_sun(int column, int row)
{
    static const char header[] = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 32 +X 64\n";
    unsigned char file[sizeof header - 1 + 64 * 32 * 4];
    memcpy(file, header, sizeof header - 1);
    for (int i = 0; i < 64 * 32; i++)
        memcpy(file + sizeof header - 1 + 4 * i, (unsigned char[]){128, 128, 128, i == row * 64 + column ? 141 : 127},
               4);
    write_bytes("sky.hdr", file, sizeof file);
    return "sky.hdr";
}

struct mean_estimate raw_mean(const struct baked *baked, uint32_t term)
{
    hid_t file = tamper_open(baked->archive);
    size_t count, number_count;
    const double *samples = tamper_read(file, "/texels/samples", &count);
    const double *sums = tamper_read(file, "/texels/whole", &number_count);
    H5Fclose(file);
    REQUIRE(number_count == 4 * count * BASIC_TERMS);
    struct mean_estimate estimate = {0, 0};
    for (size_t i = 0; i < count; i++) {
        const double *sum = sums + 4 * (i * BASIC_TERMS + term);
        double weight = 1 / (fmax(samples[i], 1) * (double)count);
        estimate.mean += weight * (sum[0] + sum[1] + sum[2]) / 3;
        estimate.variance += weight * weight * sum[3];
    }
    return estimate;
}

void check_same_mean(const struct baked *one, const struct baked *other, double widest)
{
    double light = 0, difference = 0, variance = 0;
    for (uint32_t term = 0; term < BASIC_TERMS; term++) {
        struct mean_estimate first = raw_mean(one, term), second = raw_mean(other, term);
        light += first.mean, difference += first.mean - second.mean, variance += first.variance + second.variance;
    }
    double bound = 4 * sqrt(variance);
    CHECK_THAT(fabs(difference) <= bound, "the means differ by %g, and noise explains %g", difference, bound);
    CHECK_THAT(bound <= widest * light, "noise would hide a bias of %g of the light", bound / light);
}
