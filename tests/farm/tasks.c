/* Tests the stages that run as tasks on every rank. */
#include <string.h>

#include "common/tasks/task_board.h"
#include "common/tasks/task_data.h"
#include "tests/farm/rank_helpers.h"
#include "tests/mocks/mocks.h"

TEST(tasks, one_that_is_lent_and_unanswered_is_taken_back_and_counted_once)
{
    struct task_board board;
    size_t own, lent[2], again;
    task_board_create(&board, 3);
    REQUIRE(task_board_take(&board, &own) && task_board_lend(&board, &lent[0]) && task_board_lend(&board, &lent[1]));
    CHECK(!task_board_lend(&board, &again));
    CHECK(task_board_finish(&board, own) == 1 && task_board_finish(&board, lent[1]) == 2);
    CHECK(task_board_take(&board, &again) && again == lent[0]);
    CHECK(!task_board_take(&board, &own));
    CHECK(task_board_finish(&board, lent[0]) == 3);
    CHECK(task_board_finish(&board, again) == 0);
    task_board_free(&board);
}

TEST(tasks, data_comes_out_of_a_block_as_it_went_in_and_aligned)
{
    unsigned char first[] = "abc", last[] = "a part of more than sixteen bytes";
    struct task_data data = {{[0] = {first, sizeof first}, [MOST_TASK_PARTS - 1] = {last, sizeof last}}};
    struct bytes block = task_data_pack(&data);
    struct task_data unpacked = task_data_unpack(block);
    CHECK(strcmp((char *)unpacked.parts[0].data, (char *)first) == 0 && !unpacked.parts[1].data);
    struct bytes part = unpacked.parts[MOST_TASK_PARTS - 1];
    CHECK(part.size == sizeof last && memcmp(part.data, last, sizeof last) == 0 && (uintptr_t)part.data % 16 == 0);
    free(block.data);
}

/* Thin walls cross each other all over a floor. Every stage has at least six tasks, each of which traces rays. */
static const char *maze_job(int page_side)
{
    struct sketch sketch = sketch_create();
    struct shape walls = shape_floor(12, 0);
    for (int i = 0; i < 150; i++) {
        vec3 corner = {(float)(i % 15) * 0.7f - 5.5f, -0.1f, (float)(i / 15 % 10) - 5.5f};
        shape_add(&walls,
                  shape_box(corner, plus(corner, i % 2 ? (vec3){1.2f, 0.8f, 0.05f} : (vec3){0.05f, 0.9f, 1.3f})));
    }
    sketch_add(&sketch, "maze", walls, NO_MATERIAL);
    return test_job(test_scene(&sketch, "maze.glb"),
                    test_text("texels_per_unit: 10\nlightmap_size: %d\nsamples: 17\nbounces: 0\n"
                              "denoise: filter\nlayers: [occlusion]\n"
                              "environment: {color: [1, 1, 1]}",
                              page_side));
}

static bool have_same_lightmaps(const struct lightmaps *one, const struct lightmaps *other)
{
    bool same = one->page_count == other->page_count;
    for (size_t i = 0; same && i < one->page_count; i++) {
        const struct lightmap *a = &one->pages[i], *b = &other->pages[i];
        size_t area = (size_t)a->width * a->height;
        same = a->width == b->width && a->height == b->height && memcmp(a->states, b->states, area) == 0
               && memcmp((const char *)a->irradiance, (const char *)b->irradiance, area * sizeof(vec3)) == 0
               && memcmp((const char *)a->occlusion, (const char *)b->occlusion, area * sizeof(float)) == 0;
    }
    return same;
}

/* The stages are the search for thin walls, the survey, and finishing the pages. With one page, the last is
 * two: the bands of its G-buffer, and those of its filling. */
static void check_losses(const char *job, int signal, bool one_page, int first_stage, int last_stage)
{
    const struct baked *alone = bake_job(job, "cpu");
    REQUIRE(one_page ? alone->bake.lightmaps.page_count == 1 : alone->bake.lightmaps.page_count >= 6);
    for (int stage = first_stage; stage <= last_stage; stage++) {
        const char *archive = test_path(test_text("stage%d.h5", stage));
        struct command *bake = RUN("env", WITH_MOCK("faulty_helper"), test_text("FAULTY_HELPER_STAGE=%d", stage),
                                   test_text("FAULTY_HELPER_SIGNAL=%d", signal), LIGHTFARM, "bake", job, "-o", archive,
                                   "--device", "cpu", "--threads", "1", "--ranks", "2");
        CHECK_STATUS(bake, 0);
        CHECK_SAYS(bake, "the helper fails now");
        const struct baked *helped = baked_open(archive);
        CHECK(strcmp(info_digest(helped->info), info_digest(alone->info)) == 0);
        CHECK_THAT(have_same_lightmaps(&helped->bake.lightmaps, &alone->bake.lightmaps), "stage %d differs", stage);
    }
}

TEST(tasks, a_rank_that_is_killed_in_any_stage_changes_no_bit)
{
    check_losses(maze_job(128), SIGKILL, false, 1, 3);
}

TEST(tasks, a_rank_that_is_killed_among_the_bands_of_a_page_changes_no_bit)
{
    check_losses(maze_job(1024), SIGKILL, true, 3, 4);
}

/* Where many faces are hidden, the search for them is the first stage. */
TEST(tasks, a_rank_that_is_killed_in_the_search_for_hidden_faces_changes_no_bit)
{
    struct sketch sketch = sketch_create();
    struct shape crates = {0};
    for (int i = 0; i < 512; i++) {
        int x = i % 8, y = i / 8 % 8, z = i / 64;
        shape_add(&crates, shape_moved(shape_box(splat(0), splat(1)), (vec3){(float)x, (float)y, (float)z}));
    }
    sketch_add(&sketch, "crates", crates, NO_MATERIAL);
    const char *keys = "texels_per_unit: 8\nsamples: 4\nlayers: [occlusion]\nenvironment: {color: 1}";
    check_losses(test_job(test_scene(&sketch, "crates.glb"), keys), SIGKILL, true, 1, 1);
}

TEST(slow_farm, a_rank_that_freezes_in_the_survey_changes_no_bit)
{
    check_losses(maze_job(128), SIGSTOP, false, 2, 2);
}
