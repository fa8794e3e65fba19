#include "coordinator/viewer/viewer.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "common/clock.h"
#include "common/signals.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/job/light_groups.h"
#include "coordinator/viewer/description.h"
#include "coordinator/viewer/mesh.h"
#include "coordinator/viewer/objects.h"
#include "coordinator/viewer/open_pages.h"
#include "coordinator/viewer/page.h"
#include "coordinator/viewer/probes.h"
#include "coordinator/viewer/status_board.h"
#include "coordinator/viewer/tile_cache.h"

/* In seconds. */
static const double longest_final_fetch = 300, unremarked_wait = 2, longest_farewell = 10;

struct viewer {
    struct server *server;
    struct farm *farm;
    char *title;

    pthread_mutex_t bake_lock; /* held for a whole request */
    struct viewer_scene scene;
    bool has_scene;
    uint64_t epoch; /* counts the bakes shown; the page names this number in its requests */
    enum bake_phase phase;
    struct tile_cache cache;
    uint64_t farm_version;
    size_t part;              /* that the farm is tracing */
    vec3 factors[MAX_GROUPS]; /* the mix that is shown, which the pages may change */
    char *scenario;           /* owned; the name of the last one that a page chose, or NULL */
    struct relit_scene mixed;
    enum bake_phase cached_phase; /* the phase in which the cache was last updated */

    struct status_board board;
    struct open_pages pages;
};

static struct reply reply_json(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    if (!text)
        return reply_text(500, "The scene has numbers that cannot be shown.");
    return (struct reply){200, "application/json", {(unsigned char *)text, strlen(text)}};
}

static struct reply reply_bytes(struct bytes bytes)
{
    return bytes.data ? (struct reply){200, "application/octet-stream", bytes} : reply_text(404, "Not found.");
}

static void add_warnings(json_t *list, const struct warnings *warnings)
{
    struct warnings copy = warnings_copy(warnings);
    for (size_t i = 0; i < copy.count; i++)
        json_array_append_new(list, json_text(copy.texts[i]));
    warnings_free(&copy);
}

static struct reply answer_status(struct viewer *viewer)
{
    static const char *const phases[] = {[PHASE_PREPARING] = "preparing",
                                         [PHASE_TRACING] = "tracing",
                                         [PHASE_FINISHING] = "finishing",
                                         [PHASE_COMPLETE] = "complete",
                                         [PHASE_STOPPED] = "stopped"};
    json_t *warnings = json_array();
    if (viewer->has_scene)
        add_warnings(warnings, viewer->scene.warnings);
    bool ends_with_bake = viewer->farm && (viewer->scene.ends_with_bake || signals_received());
    const char *archive = viewer->scene.archive ? viewer->scene.archive : "";
    json_t *value =
        json_pack("{so ss sI sb so so sb}", "title", json_text(viewer->title), "stage", phases[viewer->phase], "epoch",
                  (json_int_t)(viewer->has_scene ? viewer->epoch : 0), "live", viewer->farm != NULL, "warnings",
                  warnings, "archive", json_text(archive), "endsWithBake", ends_with_bake);
    json_object_update_new(value, status_board_json(&viewer->board));
    return reply_json(value);
}

static void take_tile(void *context, size_t tile)
{
    struct viewer *viewer = context;
    tile_cache_update_tile(&viewer->cache, &viewer->scene,
                           &viewer->scene.parts->items[viewer->part].layout->tiles[tile]);
}

/* No run may be under way. */
static void take_all_tiles(struct viewer *viewer, const struct layout *layout)
{
    for (size_t tile = 0; tile < layout->tile_count; tile++)
        tile_cache_update_tile(&viewer->cache, &viewer->scene, &layout->tiles[tile]);
}

/* Within a phase, only tracing changes the light. */
static void update_tile_cache(struct viewer *viewer)
{
    assert(viewer->has_scene);
    bool behind = viewer->cached_phase != viewer->phase;
    viewer->cached_phase = viewer->phase;
    if (viewer->phase == PHASE_TRACING)
        farm_visit_changes(viewer->farm, &viewer->farm_version, take_tile, viewer);
    else if (behind && viewer->phase == PHASE_FINISHING)
        take_all_tiles(viewer, viewer->scene.baked.layout);
    else if (behind && viewer->phase >= PHASE_COMPLETE)
        tile_cache_update_lightmaps(&viewer->cache, &viewer->scene.baked, NONE);
}

static struct reply answer_light(struct viewer *viewer, uint64_t since)
{
    update_tile_cache(viewer);
    return reply_bytes(tile_cache_changes(&viewer->cache, since));
}

/* Parses a camera in the space of the scene's file, or null for the job's own views. */
static bool read_view(const char *body, struct job_view *view, bool *given)
{
    json_t *value = json_loads(body, JSON_DECODE_ANY, NULL);
    double *at = view->position, *to = view->target, fov = 0, aspect = 0;
    *given = !json_is_null(value);
    bool sound = json_unpack(value, "{s[FFF!] s[FFF!] sF sF !}", "position", at, at + 1, at + 2, "target", to, to + 1,
                             to + 2, "fov", &fov, "aspect", &aspect)
                 == 0;
    json_decref(value);
    sound = sound && fov > 1e-3 && fov < 3.14 && aspect > 1e-3 && aspect < 1e3
            && (at[0] != to[0] || at[1] != to[1] || at[2] != to[2]);
    for (int i = 0; i < 3; i++)
        sound = sound && fabs(at[i]) <= FARTHEST && fabs(to[i]) <= FARTHEST;
    if (sound)
        view->fov = fov, view->aspect = aspect;
    return sound || !*given;
}

static struct reply answer_view(struct viewer *viewer, const char *body)
{
    struct job_view camera;
    bool given;
    if (!read_view(body, &camera, &given) || !viewer->farm)
        return reply_text(400, "That is no view for a running bake.");
    farm_set_view(viewer->farm, given ? &camera : NULL);
    return reply_text(200, "Taken.");
}

static void mix_scene(struct viewer *viewer)
{
    struct baked_scene *baked = &viewer->scene.baked;
    relit_scene_free(&viewer->mixed);
    viewer->mixed = relit_scene_create(baked->unmixed, baked->sources, viewer->factors);
    baked->scene = &viewer->mixed.scene;
    baked->factors = viewer->factors;
}

/* The body is a group's number and its factor, or a scenario's number. Returns the group that has changed, or NONE for
 * all. */
static bool read_mix(struct viewer *viewer, const char *body, uint32_t *changed)
{
    const struct job *job = viewer->scene.baked.job;
    json_t *value = json_loads(body, 0, NULL);
    double red = 0, green = 0, blue = 0;
    int number = -1;
    bool is_scenario = json_unpack(value, "{si !}", "scenario", &number) == 0 && (size_t)number < job->scenario_count;
    bool is_group = json_unpack(value, "{si s[FFF!] !}", "group", &number, "factor", &red, &green, &blue) == 0
                    && (size_t)number < job->group_count && fmin(fmin(red, green), blue) >= 0
                    && fmax(fmax(red, green), blue) <= BRIGHTEST;
    json_decref(value);
    if (is_scenario) {
        job_scenario_factors(job, number, viewer->factors);
        free(viewer->scenario);
        viewer->scenario = text_format("%s", job->scenarios[number].name);
    }
    if (is_group)
        viewer->factors[number] = (vec3){red, green, blue};
    *changed = is_group ? (uint32_t)number : NONE;
    return is_scenario || is_group;
}

/* Only finished lightmaps are mixed anew, since the sums may be changing. */
static struct reply answer_mix(struct viewer *viewer, const char *body)
{
    uint32_t changed;
    if (!viewer->has_scene || viewer->phase < PHASE_COMPLETE || !viewer->scene.baked.lightmaps->group_count
        || !read_mix(viewer, body, &changed))
        return reply_text(400, "That is no mix of a finished bake's light groups.");
    mix_scene(viewer);
    update_tile_cache(viewer);
    tile_cache_update_lightmaps(&viewer->cache, &viewer->scene.baked, changed);
    return reply_text(200, "Taken.");
}

/* Whether the path is the prefix and then `count` numbers, each after a slash. */
static bool is_numbered(const char *path, const char *prefix, uint64_t *numbers, size_t count)
{
    if (strncmp(path, prefix, strlen(prefix)) != 0)
        return false;
    path += strlen(prefix);
    for (size_t i = 0; i < count; i++) {
        char *end;
        if (*path != '/')
            return false;
        numbers[i] = strtoull(path + 1, &end, 10);
        if (end == path + 1)
            return false;
        path = end;
    }
    return !*path;
}

static struct reply answer_post(struct viewer *viewer, const struct request *request)
{
    uint64_t page;
    if (strcmp(request->path, "mix") == 0)
        return answer_mix(viewer, request->body);
    if (strcmp(request->path, "view") == 0)
        return answer_view(viewer, request->body);
    if (!is_numbered(request->path, "leave", &page, 1))
        return reply_text(404, "Not found.");
    open_pages_note_leaving(&viewer->pages, page);
    return reply_text(200, "Taken.");
}

/* A page asks for "status/ID/EPOCH", with an id of its own and the bake whose finished lightmaps it has. */
static struct reply answer_get(struct viewer *viewer, const char *path)
{
    uint64_t numbers[2];
    if (is_numbered(path, "status", numbers, 2)) {
        open_pages_note_poll(&viewer->pages, numbers[0], numbers[1]);
        return answer_status(viewer);
    }
    if (strcmp(path, "status") == 0)
        return answer_status(viewer);
    if (!*path || strstr(path, ".js"))
        open_pages_note_loading(&viewer->pages);
    return page_file(path);
}

static struct reply answer_probes(const struct viewer *viewer, bool cells)
{
    if (viewer->phase < PHASE_COMPLETE)
        return reply_text(410, "The bake is not finished.");
    return reply_bytes(cells ? probes_pack_cells(&viewer->scene) : probes_pack_light(&viewer->scene));
}

static struct reply answer_about_bake(struct viewer *viewer, const char *path)
{
    uint64_t number;
    if (is_numbered(path, "light", &number, 1))
        return answer_light(viewer, number);
    if (is_numbered(path, "image", &number, 1))
        return reply_bytes(scene_texture_pixels(&viewer->scene.baked, number));
    if (strcmp(path, "sky") == 0)
        return reply_bytes(scene_sky_pixels(&viewer->scene.baked));
    if (strcmp(path, "probe-cells") == 0 || strcmp(path, "probe-light") == 0)
        return answer_probes(viewer, strcmp(path, "probe-cells") == 0);
    if (strcmp(path, "probe-places") == 0)
        return reply_bytes(probes_pack_places(&viewer->scene));
    if (strcmp(path, "objects") == 0)
        return reply_json(describe_objects(&viewer->scene.baked));
    if (strcmp(path, "looks") == 0)
        return reply_json(describe_scene(&viewer->scene.baked, &viewer->scene.identity));
    if (strcmp(path, "mesh") != 0)
        return reply_text(404, "Not found.");
    if (viewer->scene.baked.scene->triangle_count > MOST_SHOWN_TRIANGLES)
        return reply_text(507, "The scene has over 10 million triangles, too many to show here.");
    return reply_bytes(mesh_pack(&viewer->scene.baked));
}

static struct reply answer(void *context, const struct request *request)
{
    struct viewer *viewer = context;
    char *rest;
    uint64_t epoch = strtoull(request->path, &rest, 10);
    struct reply reply;
    pthread_mutex_lock(&viewer->bake_lock);
    if (request->posted)
        reply = answer_post(viewer, request);
    else if (epoch && *rest == '/')
        reply = viewer->has_scene && epoch == viewer->epoch
                    ? answer_about_bake(viewer, rest + 1)
                    : reply_text(410, "Another bake has taken that one's place.");
    else
        reply = answer_get(viewer, request->path);
    pthread_mutex_unlock(&viewer->bake_lock);
    return reply;
}

struct viewer *viewer_start(const char *address, const char *title, struct farm *farm, struct error *error)
{
    struct viewer *viewer = allocate(1, sizeof *viewer);
    viewer->farm = farm;
    viewer->title = text_format("%s", basename(title));
    viewer->board = STATUS_BOARD_EMPTY;
    viewer->pages = OPEN_PAGES_NONE;
    pthread_mutex_init(&viewer->bake_lock, NULL);
    viewer->server = server_start(address, answer, viewer, error);
    if (!viewer->server) {
        viewer_stop(viewer);
        return NULL;
    }
    log_line("viewer: %s", viewer_url(viewer));
    return viewer;
}

const char *viewer_url(const struct viewer *viewer)
{
    return server_url(viewer->server);
}

/* Returns whether the open pages have all that they lacked. A first stop signal ends the wait too. A later one does
 * not, since the launcher of several ranks keeps repeating it. */
static bool await_pages(struct viewer *viewer, uint64_t epoch, double seconds)
{
    int earlier_signal = signals_received();
    for (double end = clock_seconds() + seconds; open_pages_lack(&viewer->pages, epoch); sleep_seconds(0.02)) {
        if (signals_received() != earlier_signal)
            return true;
        if (clock_seconds() > end)
            return false;
    }
    return true;
}

/* A page leaves once it has read the message. */
void viewer_abandon(struct viewer *viewer, const char *message)
{
    if (!viewer)
        return;
    status_board_set_farewell(&viewer->board, message);
    await_pages(viewer, UINT64_MAX, longest_farewell);
}

void viewer_stop(struct viewer *viewer)
{
    if (!viewer)
        return;
    if (viewer->farm && viewer->phase >= PHASE_COMPLETE && !await_pages(viewer, viewer->epoch, unremarked_wait)) {
        log_line(
            "waiting for the viewer's page to fetch the lightmaps, which are saved; closing the page ends the wait");
        await_pages(viewer, viewer->epoch, longest_final_fetch);
    }
    server_stop(viewer->server);
    tile_cache_free(&viewer->cache);
    relit_scene_free(&viewer->mixed);
    status_board_free(&viewer->board);
    free(viewer->scenario);
    free(viewer->title);
    free(viewer);
}

/* An edit keeps the scenario that a page chose, if the job still has it. */
static size_t scenario_to_show(const struct viewer *viewer, const struct job *job)
{
    for (size_t i = 0; viewer->scenario && i < job->scenario_count; i++)
        if (strcmp(job->scenarios[i].name, viewer->scenario) == 0)
            return i;
    return 0;
}

void viewer_show(struct viewer *viewer, const struct viewer_scene *scene)
{
    if (!viewer)
        return;
    pthread_mutex_lock(&viewer->bake_lock);
    viewer->scene = scene ? *scene : (struct viewer_scene){0};
    viewer->has_scene = scene;
    viewer->epoch++;
    viewer->phase = PHASE_PREPARING;
    viewer->farm_version = viewer->part = 0;
    viewer->cached_phase = PHASE_PREPARING;
    status_board_begin_bake(&viewer->board);
    tile_cache_free(&viewer->cache);
    if (scene) {
        tile_cache_create(&viewer->cache, scene->baked.layout);
        job_scenario_factors(scene->baked.job, scenario_to_show(viewer, scene->baked.job), viewer->factors);
        if (scene->baked.factors)
            memcpy(viewer->factors, scene->baked.factors, scene->baked.job->group_count * sizeof(vec3));
        mix_scene(viewer);
    }
    pthread_mutex_unlock(&viewer->bake_lock);
}

void viewer_set_phase(struct viewer *viewer, enum bake_phase phase)
{
    if (!viewer)
        return;
    pthread_mutex_lock(&viewer->bake_lock);
    viewer->phase = phase;
    pthread_mutex_unlock(&viewer->bake_lock);
}

void viewer_get_mix(struct viewer *viewer, vec3 factors[MAX_GROUPS])
{
    if (!viewer)
        return;
    pthread_mutex_lock(&viewer->bake_lock);
    memcpy(factors, viewer->factors, sizeof viewer->factors);
    pthread_mutex_unlock(&viewer->bake_lock);
}

void viewer_add_preview(struct viewer *viewer, const struct layout *texels, const struct sums *sums)
{
    if (!viewer)
        return;
    pthread_mutex_lock(&viewer->bake_lock);
    tile_cache_add_preview(&viewer->cache, texels, sums);
    pthread_mutex_unlock(&viewer->bake_lock);
}

void viewer_end_part(struct viewer *viewer, size_t part)
{
    if (!viewer)
        return;
    pthread_mutex_lock(&viewer->bake_lock);
    if (part >= viewer->part) {
        take_all_tiles(viewer, viewer->scene.parts->items[part].layout);
        viewer->part = part + 1;
        status_board_end_run(&viewer->board);
    }
    pthread_mutex_unlock(&viewer->bake_lock);
}

void viewer_report(struct viewer *viewer, const struct farm_status *status)
{
    if (viewer)
        status_board_report(&viewer->board, status);
}

void viewer_set_fault(struct viewer *viewer, const char *message)
{
    if (viewer)
        status_board_set_fault(&viewer->board, message);
}
