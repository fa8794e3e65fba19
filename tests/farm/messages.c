/* Each of these starts the test program again under mpirun, where it plays a rank. */
#include "common/messages.h"
#include "common/launcher.h"
#include "tests/farm/rank_helpers.h"

static uint32_t pixel_at(uint32_t index)
{
    return index * 2654435761u;
}

static bool holds_pixels(const uint32_t *pixels, size_t count)
{
    bool right = true;
    for (uint32_t i = 0; i < count; i++)
        right &= pixels[i] == pixel_at(i);
    return right;
}

static void send_scene(struct messages *messages, uint32_t pixel_count)
{
    struct scene scene = {.pixels = allocate(pixel_count, sizeof(uint32_t)),
                          .pixel_count = pixel_count,
                          .probes = &(vec3){1, 2, 3},
                          .probe_count = 1};
    for (uint32_t i = 0; i < pixel_count; i++)
        scene.pixels[i] = pixel_at(i);
    messages_broadcast(messages, (struct message){.kind = MESSAGE_SCENE, .scene = scene});
    free(scene.pixels);

    struct message echo = {0};
    while (echo.kind != MESSAGE_ANSWER)
        REQUIRE(messages_receive(messages, ROLE_COORDINATOR, 100, &echo));
    CHECK(echo.rank == 1 && echo.size == pixel_count * sizeof(uint32_t) && holds_pixels(echo.data, pixel_count));
    message_release(&echo);
    messages_broadcast(messages, (struct message){.kind = MESSAGE_SHUTDOWN});
}

static struct message await(struct messages *messages, enum message_kind kind)
{
    struct message message;
    do
        REQUIRE(messages_receive(messages, ROLE_WORKER, 100, &message));
    while (message.kind != kind);
    return message;
}

static void echo_pixels(struct messages *messages)
{
    struct message message = await(messages, MESSAGE_SCENE);
    const struct scene *scene = &message.scene;
    CHECK(scene->probes[0].z == 3 && !scene->triangles && (uintptr_t)scene->probes % 16 == 0);
    messages_send(messages, (struct message){.kind = MESSAGE_ANSWER,
                                             .size = scene->pixel_count * sizeof(uint32_t),
                                             .data = duplicate(scene->pixels, scene->pixel_count, sizeof(uint32_t))});
    message_release(&message);
    await(messages, MESSAGE_SHUTDOWN);
}

static void there_and_back(const char *test, uint32_t pixel_count)
{
    if (launcher_rank() < 0) {
        CHECK_STATUS(RUN_AS_RANKS(test, "--oversubscribe", "-n", "2"), 0);
        return;
    }
    struct error error;
    int card = 10 + launcher_rank();
    struct messages *messages = messages_open(&card, sizeof card, &error);
    REQUIRE(messages);
    const struct rank_info *rank_info = messages_rank_info(messages);
    CHECK(rank_info->host_ranks == 2 && ((int *)rank_info->host_payloads)[1] == 11);
    if (rank_info->rank == 0)
        send_scene(messages, pixel_count);
    else
        echo_pixels(messages);
    messages_close(messages, 1);
}

TEST(messages, a_scene_in_several_pieces_arrives_whole)
{
    there_and_back("messages.a_scene_in_several_pieces", 2500001);
}

TEST(slow_messages, over_two_gibibytes_arrive_whole)
{
    there_and_back("slow_messages.over_two_gibibytes", (1u << 29) + 12345);
}
