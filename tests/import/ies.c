#include "tests/import/imported.h"

static const struct imported *try_profile(const char *text, const char *direction)
{
    test_write("lamp.ies", text);
    return try_sketch(
        floor_sketch(),
        test_text("lights: [{type: point, position: [0, 1, 0], ies: lamp.ies, direction: %s}]", direction));
}

/* The table has the vertical angles, the horizontal ones and the candela. */
static const struct imported *import_table(int vertical, int horizontal, const char *table)
{
    const struct imported *it =
        try_profile(test_text("IESNA:LM-63-2002\r\nTILT=NONE\r\n1 -1 1 %d %d 1 2 0 0 0\r\n1 1 10\r\n%s\r\nEND",
                              vertical, horizontal, table),
                    "[0, -1, 0]");
    REQUIRE(it->scene.light_count == 1);
    return it;
}

/* Returns the value at the nearest point of the grid. */
static float candela(const struct imported *it, double down, double round)
{
    struct profile grid = it->scene.lights[0].profile;
    long row = lround(down / 180 * (grid.rows - 1)), column = lround(round / 360 * grid.columns) % grid.columns;
    return it->scene.lights[0].intensity.x * it->scene.profile_values[grid.first_value + row * grid.columns + column];
}

TEST(import, ies_is_dark_beyond_its_angles)
{
    const struct imported *down = import_table(3, 1, "0 45 90 0 100 50 20"),
                          *up = import_table(2, 1, "90,180\n0\n10,30");
    CHECK(down->scene.lights[0].profile.columns == 1);
    CHECK(candela(down, 22.5, 0) == 75 && candela(down, 90, 200) == 20 && candela(down, 90.25, 0) == 0);
    CHECK(candela(up, 89.75, 0) == 0 && candela(up, 135, 0) == 20);
}

TEST(import, ies_symmetries)
{
    static const struct {
        int planes;
        const char *table;
        float at[4]; /* 45, 135, 225 and 315 degrees round */
    } cases[] = {
        {2, "0 180  0 90  10 10 30 30", {20, 20, 20, 20}},
        {3, "0 180  0 90 180  10 10 30 30 70 70", {20, 50, 50, 20}},
        {3, "0 180  90 180 270  10 10 30 30 70 70", {20, 20, 50, 50}},
        {5, "0 180  0 90 180 270 360  10 10 30 30 70 70 90 90 10 10", {20, 50, 80, 50}},
        {4, "0 180  0 90 180 270  10 10 30 30 70 70 90 90", {20, 50, 80, 50}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct imported *it = import_table(2, cases[i].planes, cases[i].table);
        for (int quarter = 0; quarter < 4; quarter++)
            CHECK_NEAR(candela(it, 60, 45 + 90 * quarter), cases[i].at[quarter], 1e-4);
    }
}

static const struct imported *try_flood(int type, const char *table)
{
    return try_profile(test_text("TILT=NONE\n1 -1 1 2 2 %d 2 0 0 0 1 1 10\n-60 60\n%s", type, table), "[0, 0, -1]");
}

/* The candela are 1000 + 10 vertical + horizontal, which any interpolation keeps. */
TEST(import, ies_types_a_and_b_are_measured_from_the_aim)
{
    const char *whole = "-70 70\n330 1530 470 1670", *half = "0 70\n400 1600 470 1670";
    const struct imported *a = try_flood(3, whole), *b = try_flood(2, whole), *mirrored = try_flood(2, half);
    REQUIRE(a->scene.light_count && b->scene.light_count && mirrored->scene.light_count);
    CHECK_NEAR(candela(a, 30, 90), 1300, 0.01);
    CHECK_NEAR(candela(b, 30, 180), 970, 0.01);
    CHECK_NEAR(candela(mirrored, 30, 180), 1030, 0.01);
    /* 45 degrees off the aim, up and to the right, has a latitude of 30 and a longitude of 35.264. */
    CHECK_NEAR(candela(a, 45, 45), 1000 + 300 + 35.264, 0.01);
    CHECK_NEAR(candela(b, 45, 45), 1000 + 352.644 + 30, 0.01);
    CHECK(candela(a, 61, 270) == 0 && candela(b, 71, 0) == 0 && candela(a, 170, 0) == 0 && candela(b, 170, 0) == 0);
}

TEST(import, ies_keeps_a_narrow_beam)
{
    const struct imported *it = import_table(4, 1, "0 0.1 0.2 90 0 9000 1000 0 0");
    CHECK(candela(it, 0, 0) == 9000 && candela(it, 0.1, 0) == 1000 && candela(it, 0.2, 0) == 0);
}

TEST(import, ies_factors_multiply)
{
    const char *rest = "TILT=INCLUDE\n1 2\n0 180\n1 0\n1 1000 3 2 1 1 2 0 0 0\n0.5 1.1 10\n0 180 0 100 100\n";
    CHECK_NEAR(candela(try_profile(test_text("IES:LM-63-2019\n%s", rest), "[0, -1, 0]"), 0, 0), 150, 1e-3);
    CHECK_NEAR(candela(try_profile(test_text("IES:LM-63-2019\n%s", rest), "[1, 0, 0]"), 0, 0), 75, 1e-3);
    CHECK_NEAR(candela(try_profile(test_text("IESNA91\n%s", rest), "[0, -1, 0]"), 0, 0), 165, 1e-3);
}

TEST(import, ies_faults_are_named)
{
    static const char *const cases[][2] = {
        {"a shopping list", "TILT="},
        {"TILT=lamp.tlt\n", "names another file"},
        {"TILT=NONE\n1 -1 1 2 1 4 2 0 0 0 1 1 10 0 90 0 1 1", "photometric type"},
        {"TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 10 0 90 0 120,5 80,5", "not a comma"},
        {"TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 10 90 0 0 1 1", "vertical angles"},
        {"TILT=NONE\n1 -1 1 2 4000000000 1 2 0 0 0 1 1 10 0 90 0 1 1", "horizontal angles"},
        {"TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 10 0 90 0 1", "fewer candela"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_REFUSED(try_profile(cases[i][0], "[0, -1, 0]"), cases[i][1]);
}
