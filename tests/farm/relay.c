/* Tests the tree that carries large broadcasts: first by itself in simulated time, and then between real ranks. */
#include <string.h>

#include "common/relay.h"
#include "tests/farm/rank_helpers.h"
#include "tests/mocks/mocks.h"

enum { RANKS = 8, BROADCAST_SIZE = 2 * RELAY_PIECE + 5 };

struct relay_network;

/* A host with one rank. */
struct relay_node {
    struct relay_network *network;
    struct relay relay;
    struct mailbox inbox;
    bool frozen;
    unsigned pieces_sent[RANKS];
    char delivered[16]; /* a letter for each message: `run`, or '?' if its data was wrong */
};

struct relay_network {
    struct relay_node nodes[RANKS];
    int *sources;
    double now;
};

static void transmit(void *context, struct message message)
{
    struct relay_node *node = context;
    struct message copy = message;
    copy.rank = node->relay.rank;
    copy.data = message.size ? duplicate((char *)message.data + message.data_offset, message.size, 1) : NULL;
    copy.data_offset = 0;
    copy.reference_count = NULL;
    node->pieces_sent[message.rank] += message.kind == MESSAGE_PIECE;
    mailbox_post(&node->network->nodes[message.rank].inbox, copy);
    message_release(&message);
}

static uint8_t byte_at(size_t place, uint32_t letter)
{
    return (uint8_t)(place % 251 + letter);
}

static void note_delivery(void *context, struct message message)
{
    struct relay_node *node = context;
    bool whole = message.size == (message_has_arrays(message.kind) ? BROADCAST_SIZE : 0);
    for (size_t i = 0; i < message.size; i += 997)
        whole &= ((const uint8_t *)message.data)[i] == byte_at(i, message.run);
    node->delivered[strlen(node->delivered)] = (char)(whole ? message.run : '?');
    message_release(&message);
}

static void network_create(struct relay_network *network)
{
    *network = (struct relay_network){.sources = relay_tree((int[RANKS]){0, 1, 2, 3, 4, 5, 6, 7}, RANKS)};
    for (int rank = 0; rank < RANKS; rank++) {
        struct relay_node *node = &network->nodes[rank];
        node->network = network;
        node->relay = (struct relay){rank, RANKS, network->sources, transmit, note_delivery, .context = node};
        relay_start(&node->relay);
        mailbox_create(&node->inbox);
    }
}

static void network_free(struct relay_network *network)
{
    for (int rank = 0; rank < RANKS; rank++) {
        relay_free(&network->nodes[rank].relay);
        mailbox_destroy(&network->nodes[rank].inbox);
    }
    free(network->sources);
}

/* In each tenth of a second, a rank sends at most one piece to each other rank. */
static void network_run(struct relay_network *network, int tenths)
{
    for (; tenths > 0; tenths--, network->now += 0.1)
        for (struct relay_node *node = network->nodes; node < network->nodes + RANKS; node++) {
            struct message message;
            if (node->frozen)
                continue;
            while (mailbox_take(&node->inbox, 0, &message))
                relay_receive(&node->relay, message, network->now);
            for (int rank = 0; rank < RANKS; rank++)
                if (relay_next_piece(&node->relay, rank, &message))
                    transmit(node, message);
            relay_review(&node->relay, network->now);
        }
}

/* Sends a message to every rank, through the tree if it is of a kind that has arrays. */
static void send_letter(struct relay_network *network, enum message_kind kind, char letter)
{
    struct message message = {kind, .run = letter};
    if (!message_has_arrays(kind)) {
        for (message.rank = 1; message.rank < RANKS; message.rank++)
            transmit(network->nodes, message);
        return;
    }
    uint8_t *bytes = message.data = allocate(message.size = BROADCAST_SIZE, 1);
    for (size_t i = 0; i < BROADCAST_SIZE; i++)
        bytes[i] = byte_at(i, letter);
    if (kind == MESSAGE_SCENE)
        relay_forget(&network->nodes->relay);
    relay_broadcast(&network->nodes->relay, message);
}

static void send_scene_and_layout(struct relay_network *network)
{
    send_letter(network, MESSAGE_SCENE, 'a');
    send_letter(network, MESSAGE_TASKS_BEGIN, 'b');
    send_letter(network, MESSAGE_LAYOUT, 'c');
    send_letter(network, MESSAGE_LEASE, 'd');
}

static void check_all_have(const struct relay_network *network, const char *letters)
{
    for (const struct relay_node *node = network->nodes; node < network->nodes + RANKS; node++)
        CHECK_THAT(node->frozen || node == network->nodes || strcmp(node->delivered, letters) == 0, "rank %d has '%s'",
                   node->relay.rank, node->delivered);
}

static void check_nothing_is_kept(const struct relay_network *network)
{
    for (int rank = 0; rank < RANKS; rank++)
        CHECK(network->nodes[rank].relay.block_count == 0);
}

TEST(relay, hosts_form_a_binary_tree_and_serve_their_own_ranks)
{
    static const int leaders[] = {0, 1, 2, 3, 0, 1, 6, 3}, wanted[] = {0, 0, 0, 1, 0, 1, 1, 3};
    int *sources = relay_tree(leaders, RANKS), *one_host = relay_tree((int[RANKS]){0}, RANKS);
    CHECK(memcmp(sources, wanted, sizeof wanted) == 0);
    CHECK(relay_is_sooner(sources, RANKS, 1 << 30) && !relay_is_sooner(sources, RANKS, 1000));
    CHECK(!relay_is_sooner(sources, 3, 1 << 30) && !relay_is_sooner(one_host, RANKS, 1 << 30));
    free(sources);
    free(one_host);
}

TEST(relay, messages_keep_their_order_and_rank_0_sends_the_data_twice)
{
    struct relay_network network;
    network_create(&network);
    send_scene_and_layout(&network);
    network_run(&network, 20);
    check_all_have(&network, "abcd");
    check_nothing_is_kept(&network);
    CHECK(memcmp(network.nodes->pieces_sent, (unsigned[RANKS]){0, 6, 6}, sizeof network.nodes->pieces_sent) == 0);
    network_free(&network);
}

/* Rank 1 serves ranks 3 and 4, and rank 3 serves rank 7. */
TEST(relay, only_the_ranks_next_below_a_frozen_one_turn_to_rank_0)
{
    for (int tenths = 0; tenths < 6; tenths++) {
        struct relay_network network;
        network_create(&network);
        send_scene_and_layout(&network);
        network_run(&network, tenths);
        network.nodes[1].frozen = true;
        network_run(&network, 50);
        check_all_have(&network, "abcd");
        CHECK(network.nodes->pieces_sent[3] > 0 && network.nodes->pieces_sent[7] == 0);
        network.nodes[1].frozen = false;
        network_run(&network, 20);
        check_all_have(&network, "abcd");
        check_nothing_is_kept(&network);
        network_free(&network);
    }
}

TEST(relay, a_new_scene_replaces_one_that_is_on_its_way)
{
    struct relay_network network;
    network_create(&network);
    send_scene_and_layout(&network);
    network_run(&network, 2);
    send_letter(&network, MESSAGE_SCENE, 'e');
    send_letter(&network, MESSAGE_LEASE, 'f');
    network_run(&network, 15);
    check_all_have(&network, "ef");
    check_nothing_is_kept(&network);
    network_free(&network);
}

/* The floor's image makes the scene three pieces long, and the room's light depends on all of it. */
static const char *textured_job(void)
{
    enum { WIDTH = 2048, HEIGHT = 1280 };
    uint32_t *pixels = test_keep(allocate((size_t)WIDTH * HEIGHT, sizeof *pixels), free);
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++)
        pixels[i] = 0xff000000 | hash(i / WIDTH / 16);
    struct sketch sketch = sketch_create();
    struct sketch_material material = {.albedo = splat(1), .texture = {WIDTH, HEIGHT, pixels}};
    sketch_add(&sketch, "Room", shape_room(4), sketch_material(&sketch, material));
    sketch_light(&sketch, (struct sketch_light){"point", 100, .position = {1, 3, 1}});
    return test_job(test_scene(&sketch, "room.glb"), "texels_per_unit: 16\nsamples: 16777216\ntarget_error: 0");
}

/* Of four hosts, the last gets the scene from the second. The bake is stopped once the last has worked, and is then
 * evened out to one count of samples for the comparison. */
static void check_loss_of_relay(int signal)
{
    const char *job = textured_job(), *archive = test_path("four.h5"), *alone = test_path("alone.h5");
    struct command *bake =
        START("env", WITH_MOCK("faulty_relay"), test_text("FAULTY_RELAY_SIGNAL=%d", signal), LIGHTFARM, "bake", job,
              "-o", archive, "--device", "cpu", "--threads", "1", "--ranks", "4", "--checkpoint-every", "0.1s");
    await_work_of(bake, archive, 3);
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 75);
    const char *samples = test_text("samples=%.0f", info_number(info_of(archive), "most_samples"));
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--set", samples), 0);
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", alone, "--device", "cpu", "--set", samples), 0);
    CHECK(strcmp(info_digest(info_of(archive)), info_digest(info_of(alone))) == 0);
    CHECK_SAYS(bake, "the relay fails now");
    CHECK_SAYS(bake, "rank 0 sends pieces to rank 3");
}

TEST(relay, a_plain_mpirun_ends_in_good_order)
{
    struct command *bake = RUN("env", WITH_MOCK("faulty_relay"), MPIRUN("4"), "bake", textured_job(), "--device", "cpu",
                               "--threads", "1", "--set", "samples=64");
    CHECK_STATUS(bake, 0);
    CHECK_SAYS(bake, "rank 1 sends pieces to rank 3");
    CHECK(!strstr(bake->err, "warning"));
}

TEST(relay, a_rank_whose_source_is_killed_still_gets_the_scene)
{
    check_loss_of_relay(SIGKILL);
}

TEST(slow_farm, a_rank_whose_source_freezes_still_gets_the_scene)
{
    check_loss_of_relay(SIGSTOP);
}
