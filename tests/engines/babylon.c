/* Babylon.js draws real exports in headless Chromium. */
#include "tests/engines/pictures.h"

TEST(slow_engines, babylon_draws_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "babylon");
    check_alike("ktx2", browser_picture("babylon", exported, ""), our_picture(baked, exported), 0.03f);
}

TEST(slow_engines, babylon_lights_nothing_twice)
{
    check_lit_once("babylon");
}
