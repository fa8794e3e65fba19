/* Talks to `lightfarm remote` as an add-on does, through a pipe in place of ssh. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "coordinator/remote/supervisor.h"
#include "tests/bake/small_scene.h"

#define WORKSPACE "it's a $(farm)"

struct client {
    struct command *host;
    int input;
};

struct upload {
    struct bytes blocks[2]; /* the job and the scene */
    const char *hashes[2];
};

static void say(struct client client, const void *data, size_t size)
{
    REQUIRE(write(client.input, data, size) == (ssize_t)size);
}

static struct client request(const char *json)
{
    static int count;
    const char *pipe = test_path(test_text("input%d", count++));
    REQUIRE(mkfifo(pipe, 0600) == 0);
    struct client client = {
        START("env", "-C", test_path(""), "sh", "-c", "exec \"$0\" remote < \"$1\"", LIGHTFARM, pipe),
        open(pipe, O_WRONLY | O_CLOEXEC)};
    say(client, json, strlen(json));
    say(client, "\n", 1);
    return client;
}

static struct command *hang_up(struct client client)
{
    close(client.input);
    return command_wait(client.host);
}

static void expect_status(struct client client, int status)
{
    CHECK_STATUS(command_wait(client.host), 0);
    close(client.input);
    struct bytes out = test_read(client.host->out_path);
    const char *last = test_text("{\"status\": %d}\n", status);
    CHECK_THAT(memmem(out.data, out.size, last, strlen(last)), "the status is not %d: %s", status, out.data);
}

static struct upload make_upload(const char *samples)
{
    const char *job =
        test_write("job.yaml", test_text("scene: a b/scene.glb\ntexels_per_unit: 8\ntarget_error: 0\n%s", samples));
    REQUIRE(mkdir(test_path("a b"), 0700) == 0 || test_exists(test_path("a b")));
    struct upload upload = {.blocks = {test_read(job), test_read(small_scene("a b/scene.glb", 10))}};
    for (int i = 0; i < 2; i++)
        upload.hashes[i] =
            test_text("%032llx", (unsigned long long)XXH64(upload.blocks[i].data, upload.blocks[i].size, 0));
    return upload;
}

/* Waits until the host has asked for exactly the blocks from `first` up to `end`, and sends none. */
static struct client request_bake(const struct upload *upload, int first, int end)
{
    struct client client = request(test_text(
        "{\"workspace\": \"" WORKSPACE "\", \"command\": [\"bake\", \"job.yaml\", \"--device=cpu\", \"--threads=1\"], "
        "\"files\": {\"job.yaml\": [[\"%s\", %zu]], \"a b/scene.glb\": [[\"%s\", %zu]]}}",
        upload->hashes[0], upload->blocks[0].size, upload->hashes[1], upload->blocks[1].size));
    const char *wanted = "";
    for (int i = first; i < end; i++)
        wanted = test_text("%s%s\"%s\"", wanted, i > first ? ", " : "", upload->hashes[i]);
    command_await_text(client.host, test_text("{\"want\": [%s]}", wanted));
    return client;
}

static struct client send_and_bake(const struct upload *upload, int first, int end)
{
    struct client client = request_bake(upload, first, end);
    for (int i = first; i < end; i++)
        say(client, upload->blocks[i].data, upload->blocks[i].size);
    return client;
}

TEST(remote, an_upload_goes_on_where_it_broke_and_bakes_the_same_light)
{
    struct upload upload = make_upload("samples: 16");
    struct client broken = request_bake(&upload, 0, 2);
    say(broken, upload.blocks[0].data, upload.blocks[0].size);
    say(broken, upload.blocks[1].data, upload.blocks[1].size / 2);
    CHECK_STATUS(hang_up(broken), 1);
    expect_status(send_and_bake(&upload, 1, 2), 0);
    CHECK_SAME_DIGEST(info_of(test_path(WORKSPACE "/job.h5")), undisturbed_info(test_path("job.yaml")));

    struct client export =
        request("{\"workspace\": \"" WORKSPACE "\", \"command\": [\"export\", \"job.h5\"], \"fetch\": true}");
    expect_status(export, 0);
    REQUIRE(CHECK_STATUS(RUN(LIGHTFARM, "export", test_path(WORKSPACE "/job.h5"), "-o", test_path("export")), 0));
    struct bytes sent = test_read(export.host->out_path), scene = test_read(test_path("export/scene.glb"));
    const char *header = test_text("{\"file\": \"scene.glb\", \"size\": %zu}\n", scene.size);
    const char *found = memmem(sent.data, sent.size, header, strlen(header));
    CHECK(found && memcmp(found + strlen(header), scene.data, scene.size) == 0);
}

/* If a check ends the test early, its endless bake must not go on. */
static void stop_bake(void *state_folder)
{
    struct supervised run;
    if (!supervised_open(state_folder, &run))
        return;
    supervised_stop(&run);
    supervised_close(&run);
}

TEST(remote, a_bake_outlasts_its_connection_until_it_is_cancelled_or_replaced)
{
    test_keep((void *)test_path(WORKSPACE "/.remote"), stop_bake);
    struct upload endless = make_upload(ENDLESS);
    struct client first = send_and_bake(&endless, 0, 2);
    command_await_text(first.host, "tracing");
    hang_up(first);
    CHECK_SAYS(BAKE(test_path("job.yaml"), test_path(WORKSPACE "/job.h5"), "--time-limit=1s"),
               "another bake is writing");

    struct client second = send_and_bake(&endless, 0, 0);
    command_await_text(second.host, "tracing");
    CHECK(!test_exists(test_path(WORKSPACE "/job.h5"))); /* A bake that had been stopped would have saved. */
    say(second, "cancel\n", 7);
    expect_status(second, STOPPED);
    CHECK(!info_number(info_of(test_path(WORKSPACE "/job.h5")), "complete"));

    struct client third = send_and_bake(&endless, 0, 0);
    command_await_text(third.host, "tracing");
    struct upload edited = make_upload("samples: 16");
    expect_status(send_and_bake(&edited, 0, 1), 0);
    expect_status(third, STOPPED);
}

static void fill_disk(void)
{
    CHECK_SAYS(RUN("sh", "-c", "yes >> \"$0\"", test_path(WORKSPACE "/filler")), "No space left");
}

/* The disk is a real one, in a mount namespace that another process holds open. */
TEST(slow_farm, a_remote_bake_on_a_full_disk_can_be_cancelled_and_names_the_cause)
{
    const char *script = "mkdir \"$0\" && mount -t tmpfs -o size=256k none \"$0\" && ln -s \"/proc/$$/root$0\" \"$1\" "
                         "&& echo mounted && exec sleep 600";
    command_await_text(
        START("unshare", "--map-root-user", "--mount", "sh", "-c", script, test_path("disk"), test_path(WORKSPACE)),
        "mounted");
    test_keep((void *)test_path(WORKSPACE "/.remote"), stop_bake);
    struct upload endless = make_upload(ENDLESS);
    struct client client = send_and_bake(&endless, 0, 2);
    command_await_text(client.host, "tracing");
    fill_disk();
    say(client, "cancel\n", 7);
    CHECK_SAYS(command_wait(client.host), "cannot be written: No space left");
    close(client.input);

    fill_disk();
    struct client info = request("{\"workspace\": \"" WORKSPACE "\", \"command\": [\"info\", \"job.h5\"]}");
    CHECK_SAYS(command_wait(info.host), "error: " WORKSPACE ": cannot be written: No space left");
    close(info.input);
}

TEST(remote, a_viewer_ends_with_its_connection)
{
    REQUIRE(CHECK_STATUS(BAKE(small_job("samples: 1"), test_path("small.h5")), 0));
    struct client view = request("{\"workspace\": \".\", \"command\": [\"view\", \"small.h5\"]}");
    command_await_text(view.host, "viewer: http://127.0.0.1:");
    CHECK_SAYS(hang_up(view), "the connection was lost");
    CHECK_STATUS(RUN("rmdir", test_path(".remote")), 0);
}

TEST(remote, a_faulty_request_is_refused_before_anything_is_written)
{
#define BAKING "{\"workspace\": \"w\", \"command\": [\"bake\"], "
    static const char *const faulty[] = {
        "bake job.yaml",
        "{\"workspace\": \"w\", \"command\": []}",
        "{\"workspace\": \"w\", \"command\": [\"info\", 1]}",
        BAKING "\"flies\": {}}",
        BAKING "\"fetch\": true}",
        BAKING "\"files\": {\"../job.yaml\": []}}",
        BAKING "\"files\": {\"a/../../job.yaml\": []}}",
        BAKING "\"files\": {\".remote/log\": []}}",
        BAKING "\"files\": {\"job.yaml\": [[\"../lock\", 1]]}}",
        BAKING "\"files\": {\"job.yaml\": [[\"0123456789abcdef0123456789abcdef\", 1e12]]}}",
    };
    for (size_t i = 0; i < COUNT_OF(faulty); i++)
        CHECK_THAT(hang_up(request(faulty[i]))->status == 2, "%s is not refused", faulty[i]);
    CHECK(!test_exists(test_path("w")));
}
