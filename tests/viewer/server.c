/* Who gets an answer from the viewer's server. The page itself is tested in a browser, by browser.c. */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "coordinator/bake/preview.h"
#include "coordinator/viewer/open_pages.h"
#include "tests/bake/small_scene.h"
#include "tests/bench/rig.h"
#include "tests/transport/known.h"

struct site {
    struct command *command;
    unsigned port;
    const char *token;
};

/* `text` holds the viewer's address. */
static struct site site_at(const char *text)
{
    static const char start[] = "http://127.0.0.1:";
    char *token;
    unsigned port = strtoul(strstr(text, start) + strlen(start), &token, 10);
    return (struct site){NULL, port, test_text("%.32s", token + 1)};
}

static struct site site_of(struct command *command, const char *ready)
{
    command_await_text(command, ready);
    struct site site = site_at(command->err);
    site.command = command;
    return site;
}

static struct site site_of_view(void)
{
    return site_of(START(LIGHTFARM, "view", bake_job(small_job("samples: 1"), "cpu")->archive), "serving");
}

/* Sends a request to loopback, and gives the start of the answer; "" if there is none. */
static const char *exchange(unsigned port, const char *request)
{
    enum { LONGEST = 1 << 16 };
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    char *answer = test_keep(allocate(LONGEST + 1, 1), free);
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60}, sizeof(struct timeval));
    if (connect(link, (struct sockaddr *)&address, sizeof address) == 0
        && send(link, request, strlen(request), MSG_NOSIGNAL) > 0)
        recv(link, answer, LONGEST, MSG_WAITALL);
    close(link);
    return answer;
}

/* `line` is like "GET /TOKEN/status", and `rest` is the headers and the body. */
static const char *ask(const struct site *site, const char *line, const char *rest)
{
    const char *mark = strstr(line, "TOKEN");
    if (mark)
        line = test_text("%.*s%s%s", (int)(mark - line), line, site->token, mark + strlen("TOKEN"));
    return exchange(site->port, test_text("%s HTTP/1.1\r\nConnection: close\r\n%s", line, rest));
}

static int status_of(const char *answer)
{
    return *answer ? (int)strtol(answer + strlen("HTTP/1.1"), NULL, 10) : 0;
}

#define LOCAL "Host: localhost:8080\r\n"

TEST(viewer, it_answers_only_its_own_page)
{
    static const struct {
        const char *line, *rest;
        int status;
    } cases[] = {
        {"GET /TOKEN/", LOCAL "\r\n", 200},
        {"GET /TOKEN/main.js", "Host: 127.0.0.1\r\n\r\n", 200},
        {"GET /TOKEN/status", "Host: [::1]:99\r\nOrigin: http://[::1]:99\r\n\r\n", 200},
        {"GET /", LOCAL "\r\n", 403},
        {"GET /status", LOCAL "\r\n", 403},
        {"GET /00000000000000000000000000000000/status", LOCAL "\r\n", 403},
        {"GET /00000000000000000000000000000000", LOCAL "\r\n", 403},
        {"GET /TOKEN", LOCAL "\r\n", 307},
        {"GET /TOKEN", "Host: elsewhere.invalid\r\n\r\n", 403},
        {"GET /TOKENx", LOCAL "\r\n", 403},
        {"POST /leave/1", LOCAL "\r\n", 403},
        {"GET /TOKENx/status", LOCAL "\r\n", 403},
        {"GET /TOKEN/status", "Host: elsewhere.invalid\r\n\r\n", 403},
        {"GET /TOKEN/status", "Host: localhost.invalid\r\n\r\n", 403},
        {"GET /TOKEN/status", "\r\n", 403},
        {"GET /TOKEN/status", LOCAL "Origin: http://localhost:8081\r\n\r\n", 403},
        {"GET /TOKEN/status", LOCAL "Origin: null\r\n\r\n", 403},
        {"PUT /TOKEN/status", LOCAL "\r\n", 405},
        {"GET /TOKEN/../Makefile", LOCAL "\r\n", 404},
        {"GET /TOKEN/Makefile", LOCAL "\r\n", 404},
        {"GET /TOKEN/1/image/0", LOCAL "\r\n", 404},
        {"GET /TOKEN/1/light/", LOCAL "\r\n", 404},
        {"GET /TOKEN/1/light/99999999999999999999999", LOCAL "\r\n", 200},
        {"GET /TOKEN/1/objects", LOCAL "\r\n", 200},
        {"GET /TOKEN/status/1", LOCAL "\r\n", 404},
        {"GET /TOKEN/2/mesh", LOCAL "\r\n", 410},
        {"POST /TOKEN/view", LOCAL "Content-Length: 4\r\n\r\nnull", 400},
        {"POST /TOKEN/view", LOCAL "Content-Length: 99999999999\r\n\r\n", 413},
    };
    struct site site = site_of_view();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *answer = ask(&site, cases[i].line, cases[i].rest);
        int status = status_of(answer);
        CHECK_THAT(status == cases[i].status, "%s with %s gets %d", cases[i].line, cases[i].rest, status);
        CHECK(status != 403 || !strstr(answer, site.token));
    }
    CHECK(strstr(ask(&site, "GET /TOKEN", LOCAL "\r\n"), test_text("Location: %s/\r\n", site.token)));
    CHECK(strstr(ask(&site, "GET /TOKEN/", LOCAL "\r\n"), "Content-Security-Policy: default-src 'none'"));
    command_signal(site.command, SIGINT);
    CHECK_STATUS(command_wait(site.command), 0);
}

TEST(viewer, a_double_sided_material_is_shown_from_behind)
{
    struct sketch sketch = sketch_create();
    for (int sides = 1; sides <= 2; sides++)
        sketch_add(&sketch, "Floor", shape_floor(1, sides),
                   sketch_material(&sketch, (struct sketch_material){.double_sided = sides == 2}));
    struct site site = site_of(START(LIGHTFARM, "view", bake_sketch(&sketch, "cpu", "samples: 1")->archive), "serving");
    const char *single = strstr(ask(&site, "GET /TOKEN/1/looks", LOCAL "\r\n"), "\"doubleSided\":false");
    CHECK(single && strstr(single, "\"doubleSided\":true"));
}

TEST(viewer, long_requests_are_cut_off)
{
    struct site site = site_of_view();
    CHECK(status_of(ask(&site, "GET /TOKEN/", test_text(LOCAL "Padding: %040000d\r\n\r\n", 0))) != 200);
    const char *chunks = test_text(LOCAL "Transfer-Encoding: chunked\r\n\r\n1000\r\n%04096d\r\n0\r\n\r\n", 0);
    CHECK(status_of(ask(&site, "POST /TOKEN/status", chunks)) == 0);
    CHECK(status_of(ask(&site, "GET /TOKEN/status", LOCAL "\r\n")) == 200);
}

TEST(viewer, each_run_has_its_own_token_and_port)
{
    struct site first = site_of_view(), second = site_of_view();
    CHECK(strspn(first.token, "0123456789abcdef") == 32 && strcmp(first.token, second.token) != 0);
    const struct command *third = BAKE(small_job(""), test_path("a.h5"), "--serve", test_text("%u", first.port));
    CHECK_STATUS(third, 2);
    CHECK_SAYS(third, "in use");
    const char *sockets = RUN("cat", "/proc/net/tcp")->out;
    CHECK(strstr(sockets, test_text("0100007F:%04X 00000000:0000 0A", first.port))); /* listening on loopback alone */
}

static int post_view(const struct site *site, const char *view)
{
    return status_of(
        ask(site, "POST /TOKEN/view", test_text(LOCAL "Content-Length: %zu\r\n\r\n%s", strlen(view), view)));
}

TEST(viewer, only_a_sensible_view_steers_the_bake)
{
    struct site site =
        site_of(START(LIGHTFARM, BAKE_WORDS(small_job(ENDLESS), test_path("a.h5"), "--serve", "0")), "tracing");
    CHECK(post_view(&site, "{\"position\": [0, 3, 0], \"target\": [0, 0, 0], \"fov\": 1, \"aspect\": 1}") == 200);
    CHECK(post_view(&site, "null") == 200);
    CHECK(post_view(&site, "{\"position\": [0, 3, 0], \"target\": [0, 3, 0], \"fov\": 1, \"aspect\": 1}") == 400);
    CHECK(post_view(&site, "{\"position\": [0, 1e99, 0], \"target\": [0, 0, 0], \"fov\": 1, \"aspect\": 1}") == 400);
    CHECK(post_view(&site, "{\"position\": [0, 3, 0], \"target\": [0, 0, 0], \"fov\": 0, \"aspect\": 1}") == 400);
    CHECK(post_view(&site, "{\"position\": [0, 3]") == 400);
    command_signal(site.command, SIGINT);
    CHECK_STATUS(command_wait(site.command), STOPPED);
}

TEST(viewer, a_bake_ends_once_each_page_has_the_lightmaps_or_has_left)
{
    struct site site =
        site_of(START(LIGHTFARM, BAKE_WORDS(small_job(ENDLESS), test_path("a.h5"), "--serve", "0")), "tracing");
    ask(&site, "GET /TOKEN/status/7/0", LOCAL "\r\n");
    ask(&site, "GET /TOKEN/status/8/0", LOCAL "\r\n");
    command_signal(site.command, SIGINT);
    command_await_text(site.command, "waiting for the viewer's page");
    CHECK(strstr(ask(&site, "GET /TOKEN/status/7/1", LOCAL "\r\n"), "\"stage\":\"stopped\""));
    CHECK(status_of(ask(&site, "GET /TOKEN/1/light/0", LOCAL "\r\n")) == 200);
    ask(&site, "POST /TOKEN/leave/8", LOCAL "\r\n");
    CHECK_STATUS(command_wait(site.command), STOPPED);
}

TEST(viewer, a_page_that_has_left_is_not_waited_for_even_if_its_last_poll_is_late)
{
    struct open_pages pages = OPEN_PAGES_NONE;
    open_pages_note_poll(&pages, 7, 1);
    CHECK(!open_pages_lack(&pages, 1) && open_pages_lack(&pages, 2));
    open_pages_note_leaving(&pages, 7);
    open_pages_note_poll(&pages, 7, 1);
    CHECK(!open_pages_lack(&pages, 2));
}

static const struct pipeline *kite_over_floor(struct rig *rig, float x)
{
    struct sketch sketch = open_floor(32);
    add_black(&sketch, "Kite", shape_moved(shape_floor(1, 1), (vec3){x, 0, 0}));
    struct job_source source = {.path = test_job(test_scene(&sketch, "kite.glb"), "texels_per_unit: 8\n" NOON)};
    REQUIRE(rig_prepare(rig, &source, &(struct error){0}));
    return rig->pipeline;
}

/* The kite's shadow has 8 x 8 texels. Its old place and its new one are among the 2,048 that one thread previews. */
TEST(viewer, a_preview_lights_the_texels_near_an_edit)
{
    enum { TILE_WORDS = 3 + 2 * TILE_AREA, LIT = 1 << 30 };
    struct rig rigs[2] = {0};
    const struct pipeline *before = kite_over_floor(&rigs[0], 9), *after = kite_over_floor(&rigs[1], 10);
    const struct imported_scene *later = &after->imported;
    struct viewer *viewer = viewer_start("0", "kite", NULL, &(struct error){0});
    parallel_set_threads(1);
    preview_destroy(preview_show(
        viewer,
        &(struct viewer_scene){{later->job, later->document, later->model, later->scene, &before->unwrapped->atlas,
                                &before->unwrapped->layout, .unmixed = later->scene, .sources = later->sources},
                               .warnings = &after->warnings},
        &before->imported));
    parallel_set_threads(0);
    struct site site = site_at(viewer_url(viewer));
    const char *body = strstr(ask(&site, "GET /TOKEN/1/light/0", LOCAL "\r\n"), "\r\n\r\n") + 4;
    double tiles;
    memcpy(&tiles, body, sizeof tiles);
    REQUIRE(tiles > 0 && tiles < 31);
    const uint32_t *words = test_keep(duplicate(body + 2 * sizeof tiles, (size_t)tiles * TILE_WORDS, 4), free);
    int sunny = 0, black = 0;
    for (size_t i = 0; i < (size_t)tiles * TILE_AREA; i++) {
        const uint32_t *texel = words + i / TILE_AREA * TILE_WORDS + 3 + i % TILE_AREA * 2;
        float red = ldexpf((float)(texel[0] & 4095), (int)(texel[0] >> 24) - 127 - 12);
        sunny += texel[1] & LIT && fabsf(red - 100) < 0.1f;
        black += texel[1] & LIT && red == 0;
    }
    CHECK_THAT(sunny > 1500 && black >= 49 && black <= 64, "%d texels are in the sun, and %d are black", sunny, black);
    viewer_stop(viewer);
    rig_dismantle(&rigs[0]);
    rig_dismantle(&rigs[1]);
}
