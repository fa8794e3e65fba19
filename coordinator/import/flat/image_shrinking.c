#include "coordinator/import/flat/image_shrinking.h"

#include <assert.h>
#include <string.h>

#include "kernels/material.h"

/* The weight of a clear pixel's colour. It decides the colour only where no pixel is opaque. */
#define CLEAR_WEIGHT 0x1p-16f

/* The value of each byte. */
struct byte_tables {
    float colours[256], alphas[256], weights[256];
};

struct box_sums {
    vec4 colour; /* weighted, with the weight in w */
    float alpha;
};

static struct byte_tables tables_for(struct image_meaning meaning)
{
    struct byte_tables tables;
    for (int i = 0; i < 256; i++) {
        float value = (float)i / 255;
        tables.colours[i] = meaning.is_linear ? value : srgb_to_linear(value);
        tables.alphas[i] = meaning.cutoff > 0 ? (float)(value >= meaning.cutoff) : value;
        tables.weights[i] = meaning.has_opacity ? greater(tables.alphas[i], CLEAR_WEIGHT) : 1;
    }
    return tables;
}

/* Returns the first source pixel of a box. */
static uint32_t box_start(uint32_t box, uint32_t boxes, uint32_t pixels)
{
    return (uint64_t)box * pixels / boxes;
}

static void add_row(const uint32_t *row, uint32_t pixels, const struct byte_tables *tables, struct box_sums *sums,
                    uint32_t boxes)
{
    for (uint32_t box = 0, x = 0; box < boxes; box++) {
        struct box_sums sum = sums[box];
        for (uint32_t end = box_start(box + 1, boxes, pixels); x < end; x++) {
            vec4 colour = {tables->colours[row[x] & 255], tables->colours[row[x] >> 8 & 255],
                           tables->colours[row[x] >> 16 & 255], 1};
            sum.colour = plus4(sum.colour, scaled4(colour, tables->weights[row[x] >> 24]));
            sum.alpha += tables->alphas[row[x] >> 24];
        }
        sums[box] = sum;
    }
}

/* Returns the nearest byte, and carries the error over to the next pixel. Otherwise a few bright specks in an emission
 * map would round away. Black stays black. */
static uint32_t quantise(const float values[256], float value, float *carried)
{
    if (value == 0)
        return 0;
    float wanted = value + *carried;
    uint32_t byte = 0;
    for (uint32_t step = 128; step; step /= 2)
        byte += wanted > (values[byte + step - 1] + values[byte + step]) / 2 ? step : 0;
    *carried = wanted - values[byte];
    return byte;
}

struct rgba_image image_shrink(const struct rgba_image *source, uint32_t width, uint32_t height,
                               struct image_meaning meaning)
{
    assert(width && height && width <= source->width && height <= source->height);
    struct byte_tables tables = tables_for(meaning);
    struct rgba_image image = {width, height, allocate((size_t)width * height, sizeof *image.pixels)};
    struct box_sums *sums = allocate(width, sizeof *sums);
    vec3 carried = {0};
    for (uint32_t y = 0; y < height; y++) {
        uint32_t top = box_start(y, height, source->height), bottom = box_start(y + 1, height, source->height);
        memset(sums, 0, width * sizeof *sums);
        for (uint32_t row = top; row < bottom; row++)
            add_row(source->pixels + (size_t)row * source->width, source->width, &tables, sums, width);
        for (uint32_t x = 0; x < width; x++) {
            uint32_t count =
                (bottom - top) * (box_start(x + 1, width, source->width) - box_start(x, width, source->width));
            vec3 colour = scaled(xyz(sums[x].colour), 1 / sums[x].colour.w);
            image.pixels[(size_t)y * width + x] = quantise(tables.colours, colour.x, &carried.x)
                                                  | quantise(tables.colours, colour.y, &carried.y) << 8
                                                  | quantise(tables.colours, colour.z, &carried.z) << 16
                                                  | (uint32_t)(255 * sums[x].alpha / (float)count + 0.5f) << 24;
        }
    }
    free(sums);
    return image;
}
