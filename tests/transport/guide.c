/* A dim room that the sky lights through one small window, with enough texels for the pilot to learn from. */
#include <string.h>

#include "tests/transport/known.h"

static const char *room_job(const char *keys)
{
    struct sketch sketch = sketch_create();
    struct shape walls = shape_room(4);
    for (size_t i = 0; i < walls.corner_count; i++) {
        vec3 *corner = &walls.corners[i].position;
        if (walls.corners[i].normal.x < -0.5f) /* This wall stops short of the ceiling. */
            corner->y = lesser(corner->y, 3.7f);
    }
    add_made_of(&sketch, walls, (struct sketch_material){.albedo = splat(0.5f)});
    char *all = test_keep(text_format(WHITE_SKY "texels_per_unit: 14\n%s", keys), free);
    return test_job(test_scene(&sketch, "room.glb"), all);
}

/* The mean of the squared differences between neighbouring texels of the floor, relative to its light. */
static double roughness(const struct baked *baked)
{
    double squares = 0;
    for (int i = 0; i < 900; i++) {
        vec3 point = grid_point(i, 30, 1.5f);
        squares += square(baked_grey(baked, point, UP) - baked_grey(baked, plus(point, (vec3){0, 0, 0.15f}), UP));
    }
    return squares / 900 / square(brightness(mean_over_grid(baked, 30, 1.5f)));
}

TEST_ON_DEVICES(guide, lessens_noise_and_keeps_the_mean)
{
    const struct baked *plain = bake_job(room_job("samples: 256\nbounces: 3\nrussian_roulette: false"), device);
    const struct baked *guided = bake_job(room_job("samples: 256\nbounces: 3"), device);
    check_same_mean(guided, plain, 0.015);
    CHECK_THAT(roughness(guided) < 0.6 * roughness(plain), "%g against %g", roughness(guided), roughness(plain));
}

TEST(guide, a_resumed_bake_steers_as_before)
{
    const char *whole = info_digest(bake_job(room_job("samples: 32"), "cpu")->info), *job = room_job("samples: 16");
    const struct baked *first = bake_job(job, "cpu");
    CHECK(RUN(LIGHTFARM, "bake", job, "-o", first->archive, "--device", "cpu", "--set", "samples=32", "--threads", "1")
              ->status
          == 0);
    CHECK(strcmp(info_digest(info_of(first->archive)), whole) == 0);
}
