/* Tests the Blender extension's client, with a script in place of ssh. That one has read the request when the test's
 * lines begin, and may cancel the command by writing to the pipe `input`. */
#include <string.h>
#include <sys/stat.h>

#include "tests/bake/small_scene.h"

static const struct command *run_client(const char *send, const char *fetch, const char *host)
{
    const char *ssh = test_text("#!/bin/sh\ncase $* in *-L*) echo 'Too many logins' >&2; exit 255; esac\n"
                                "echo '{\"lightfarm\": \"2\", \"protocol\": 1}'; read -r request\n%s\n",
                                host);
    REQUIRE(chmod(test_write("ssh", ssh), 0755) == 0);
    const char *order = test_text("{\"host\": \"farm\", \"program\": \"lightfarm\", \"workspace\": \"w\", "
                                  "\"command\": [\"bake\"], \"send\": \"%s\", \"fetch\": \"%s\"}",
                                  send, fetch);
    const char *script = "client=$PWD/jobs/blender_extension/remote.py; cd \"$0\"; [ -p input ] || mkfifo input; "
                         "PATH=$PWD:$PATH exec python3 -I \"$client\" \"$1\" <> input";
    return RUN("sh", "-c", script, test_path(""), order);
}

TEST(slow_blender_client, a_cancel_reaches_a_host_that_already_has_the_request)
{
    const char *host = "echo > input; sleep 0.2; echo '{\"want\": []}'\n"
                       "read -r word && [ $word = cancel ] && touch heard; echo '{\"status\": 75}'";
    CHECK_STATUS(run_client(".", "", host), STOPPED);
    CHECK(test_exists(test_path("heard")));
}

TEST(slow_blender_client, a_bake_is_followed_although_its_viewer_cannot_be_forwarded)
{
    const struct command *client = run_client(
        "", "", "printf '{\"output\": true, \"size\": 30}\\nviewer: http://127.0.0.1:1/a/\\n{\"status\": 0}\\n'");
    CHECK_STATUS(client, 0);
    CHECK_SAYS(client, "warning: the viewer cannot be reached: farm: Too many logins");
    CHECK(!strstr(client->out, "http"));
}

TEST(slow_blender_client, an_export_that_cannot_be_written_leaves_the_earlier_one)
{
    const char *host = "printf '{\"file\": \"%s\", \"size\": 3}\\nnew' lightmaps.json scene.glb pages/0.exr\n"
                       "echo '{\"status\": 0}'";
    const char *scene = test_write("scene.glb", "old"), *obstacle = test_write("pages", "");
    test_write("lightmaps.json", "old");
    CHECK_STATUS(run_client("", ".", host), 1);
    CHECK(strcmp((char *)test_read(scene).data, "old") == 0 && !test_exists(test_path("scene.glb.part")));
    REQUIRE(remove(obstacle) == 0);
    CHECK_STATUS(run_client("", ".", host), 0);
    CHECK(strcmp((char *)test_read(scene).data, "new") == 0 && test_exists(test_path("pages/0.exr")));
}
