#include "jobs/loggia/patterns.h"

#include "kernels/random.h"

enum { SIDE = 512 };
enum { CREAM = 0xe6dac2, BRICK = 0xb4573a, TEAL = 0x1f7f86, NAVY = 0x24407c, GOLD = 0xdca23a, LEAD = 0x1c1a18 };

/* Darkens a colour by up to `depth`, alike for all of one cell of a grid. */
static uint32_t varied(uint32_t colour, float x, float y, float depth)
{
    float factor = 1 - depth * to_fraction(hash_pair(hash((int)floorf(x)), (int)floorf(y)));
    uint32_t result = 0;
    for (int shift = 0; shift < 24; shift += 8)
        result |= (uint32_t)((colour >> shift & 255) * factor) << shift;
    return result;
}

/* The distance to the nearest whole number. */
static float off_grid(float value)
{
    return fabsf(value - roundf(value));
}

uint32_t floor_tiles(vec2 place)
{
    float x = 6 * place.x, y = 6 * place.y, to_corner = off_grid(x) + off_grid(y);
    if (to_corner < 0.17f)
        return TEAL;
    if (to_corner < 0.19f || lesser(off_grid(x), off_grid(y)) < 0.012f)
        return 0x9c9080;
    return varied(0xd0b898, x, y, 0.14f);
}

/* Stars of eight points, each two squares. */
uint32_t wall_tiles(vec2 place)
{
    float x = off_grid(4 * place.x), y = off_grid(4 * place.y);
    float star = lesser(greater(x, y), (x + y) * sqrtf(0.5f));
    uint32_t colour = star < 0.1f ? GOLD : star < 0.15f ? CREAM : star < 0.32f ? NAVY : star < 0.37f ? CREAM : TEAL;
    return varied(colour, 8 * place.x, 8 * place.y, 0.12f);
}

uint32_t paving(vec2 place)
{
    float y = 6 * place.y, x = 3 * place.x + floorf(y) / 2;
    return off_grid(x) < 0.008f || off_grid(y) < 0.016f ? 0x80725e : varied(0xb89a78, fmodf(x, 3), y, 0.14f);
}

uint32_t voussoirs(vec2 place)
{
    return varied((int)(15 * place.x) % 2 ? BRICK : CREAM, 15 * place.x, 0, 0.07f);
}

uint32_t rose_window(vec2 place)
{
    enum { RUBY = 0xf03838, AMBER = 0xffc040, BLUE = 0x3878f8, GREEN = 0x40d090 };
    float radius = 2 * hypotf(place.x - 0.5f, place.y - 0.5f), petal = 6 / PI * atan2f(place.y - 0.5f, place.x - 0.5f);
    float tip = 0.56f + 0.26f * sqrtf(1 - square(2 * off_grid(petal)));
    bool rib = radius > 0.22f && radius < tip && off_grid(petal + 0.5f) * radius < 0.022f;
    bool joint = radius > 0.87f && off_grid(2 * petal) < 0.05f;
    if (rib || joint || fabsf(radius - 0.22f) < 0.014f || fabsf(radius - tip) < 0.018f
        || fabsf(radius - 0.87f) < 0.012f)
        return LEAD;
    if (radius < 0.22f || radius > 0.87f)
        return AMBER;
    return radius > tip ? GREEN : (int)roundf(petal) % 2 ? RUBY : BLUE;
}

uint32_t foliage(vec2 place)
{
    return varied(0x628c3c, 170 * place.x, 100 * place.y, 0.5f);
}

int patterned(struct sketch *sketch, struct sketch_material material, pattern *colour_at)
{
    uint32_t *pixels = allocate(SIDE * SIDE, sizeof *pixels);
    for (uint32_t y = 0; y < SIDE; y++)
        for (uint32_t x = 0; x < SIDE; x++)
            pixels[y * SIDE + x] =
                __builtin_bswap32(colour_at((vec2){(x + 0.5f) / SIDE, (y + 0.5f) / SIDE}) << 8 | 255);
    material.albedo = splat(1);
    material.texture = (struct sketch_image){SIDE, SIDE, pixels, .smooth = true};
    int index = sketch_material(sketch, material);
    free(pixels);
    return index;
}
