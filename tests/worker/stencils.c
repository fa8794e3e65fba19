/* A stencil says what the map would, wherever it is sure. */
#include "worker/opencl/stencils.h"
#include "common/memory.h"
#include "kernels/passage.h"
#include "tests/support/test.h"

enum { WIDTH = 48, HEIGHT = 40, TRIANGLES = 60, TRIALS = 2000 };

/* A disc with a soft rim, which the image's edges cut, on triangles that reach well beyond the image. */
struct foliage {
    struct scene scene;
    uint32_t pixels[WIDTH * HEIGHT];
    struct paint paints[3 * TRIANGLES];
    struct triangle triangles[TRIANGLES];
    struct surface surface;
    struct material material;
};

static float random_fraction(uint32_t index, uint32_t use)
{
    return to_fraction(hash_pair(hash(use), index));
}

static struct foliage *grow_foliage(uint32_t flags, uint8_t wrap_u, uint8_t wrap_v)
{
    struct foliage *it = test_keep(allocate(1, sizeof *it), free);
    for (uint32_t y = 0; y < HEIGHT; y++)
        for (uint32_t x = 0; x < WIDTH; x++) {
            float alpha = clamped((24 - hypotf((float)x - 12, (float)y - 28)) / 3, 0, 1);
            it->pixels[y * WIDTH + x] = (uint32_t)(255 * alpha) << 24 | hash(x + y) >> 8;
        }
    for (uint32_t i = 0; i < 3 * TRIANGLES; i++) {
        vec2 uv = {4 * random_fraction(i / 3, 0) - 2 + random_fraction(i, 1),
                   4 * random_fraction(i / 3, 2) - 2 + random_fraction(i, 3)};
        it->paints[i] = (struct paint){{uv}, splat(1), i % 7 ? 1 : random_fraction(i, 4)};
        it->triangles[i / 3].corners[i % 3] = i;
    }
    it->material = (struct material){.alpha = 1,
                                     .alpha_cutoff = 0.4f,
                                     .flags = flags | MATERIAL_PAINTED,
                                     .maps = {{0, WIDTH, HEIGHT, wrap_u, wrap_v, 0}}};
    it->scene = (struct scene){.triangles = it->triangles,
                               .triangle_count = TRIANGLES,
                               .surfaces = &it->surface,
                               .paints = it->paints,
                               .materials = &it->material,
                               .pixels = it->pixels};
    return it;
}

/* Shares of the places tried. */
struct tally {
    double solid, clear, wrong;
};

static struct tally try_stencils(const struct scene *scene)
{
    size_t count;
    struct stencil *stencils = test_keep(stencils_cut(scene, &count), free);
    REQUIRE(count == TRIANGLES);
    struct tally tally = {0};
    const double each = 1.0 / TRIANGLES / TRIALS;
    for (uint32_t i = 0; i < TRIANGLES * TRIALS; i++) {
        float u = random_fraction(i, 5), v = i % 5 ? (1 - u) * random_fraction(i, 6) : 1 - u;
        enum stencil_mark mark = stencil_read(&stencils[i % TRIANGLES], (vec2){u, v});
        float presence = coat_presence(scene, coat_at(scene, scene->triangles[i % TRIANGLES], (vec2){u, v}));
        tally.solid += each * (mark == STENCIL_SOLID);
        tally.clear += each * (mark == STENCIL_CLEAR);
        tally.wrong += each * (mark == STENCIL_SOLID ? presence < 0.99999f : mark == STENCIL_CLEAR && presence > 0);
    }
    return tally;
}

TEST(worker, stencils_agree_with_their_maps_and_are_mostly_sure)
{
    for (uint32_t i = 0; i < 12; i++) {
        struct foliage *it = grow_foliage(i % 2 ? MATERIAL_MASK : MATERIAL_BLEND, i % 3, (i + 1) % 3);
        it->material.maps[MAP_BASE].nearest = i >= 6;
        struct tally tally = try_stencils(&it->scene);
        CHECK_THAT(tally.wrong == 0 && tally.solid > 0.1 && tally.solid + tally.clear > 0.5,
                   "case %u: %g solid, %g clear, %g wrong", i, tally.solid, tally.clear, tally.wrong);
    }
}

TEST(worker, stencils_leave_glass_and_levels_of_detail_to_each_ray)
{
    struct foliage *it = grow_foliage(MATERIAL_MASK, WRAP_REPEAT, WRAP_REPEAT);
    it->surface.group = 1;
    struct tally tally = try_stencils(&it->scene);
    CHECK(tally.solid == 0 && tally.clear > 0.2);
    it->material.transmission = 0.5f;
    tally = try_stencils(&it->scene);
    CHECK(tally.solid == 0 && tally.clear == 0);
}
