#include "coordinator/export/viewpoints.h"

#include "common/geometry/halves.h"
#include "common/geometry/occluders.h"
#include "common/geometry/uv_lookup.h"
#include "common/grouping.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/visibility/walk.h"
#include "kernels/random.h"

enum { MOST_LAYERS = 8 /* of glass and back faces along a ray */ };

struct viewpoint_search {
    const struct baked_scene *baked;
    struct occluders occluders;
    struct box bounds;
    struct uv_lookup uv_lookup;
    uint32_t *backs;
    const struct job_view *views; /* or NULL */
    struct hit *floors;           /* for each viewpoint, if there are no views */
    struct viewpoint *items;
};

/* Passes glass and culled back faces, as an engine's camera does. The hit has NONE unless it has a lightmap. */
static struct hit first_seen(const struct viewpoint_search *search, vec3 eye, vec3 direction)
{
    const struct occluders *occluders = &search->occluders;
    struct ray ray = {eye, FAR, direction, ALPHA_SEED_OPAQUE_ONLY, 0};
    for (int layer = ray_enter_bounds(&ray, search->bounds) ? 0 : MOST_LAYERS; layer < MOST_LAYERS; layer++) {
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle == NONE || is_instanced(hit.triangle))
            break;
        bool is_back = occluders_hit_back(occluders, ray, hit);
        if (is_back && search->backs[hit.triangle] == NONE) {
            ray.origin = occluders_spawn_beyond(occluders, ray, hit).position;
            continue;
        }
        if (is_back)
            hit.triangle = search->backs[hit.triangle],
            hit.barycentrics = (vec2){hit.barycentrics.y, hit.barycentrics.x};
        if (uv_lookup_triangle(&search->uv_lookup, hit.triangle, hit.barycentrics))
            return hit;
        break;
    }
    return (struct hit){.triangle = NONE};
}

static bool add_hit(const struct viewpoint_search *search, vec3 eye, vec3 direction, struct viewpoint *viewpoint)
{
    struct hit hit = first_seen(search, eye, direction);
    if (hit.triangle != NONE)
        viewpoint->hits[viewpoint->hit_count++] = hit;
    return hit.triangle != NONE;
}

static void look_through(const struct viewpoint_search *search, struct view view, struct viewpoint *viewpoint)
{
    float half_height = tanf(view.fov / 2);
    for (uint32_t i = 0; i < VIEWPOINT_RAYS; i++) {
        vec2 at = sobol_2d(sequence_at(0, i), 0);
        vec3 local = {(2 * at.x - 1) * half_height * view.aspect, (2 * at.y - 1) * half_height, -1};
        add_hit(search, view.position, normalised(from_frame(view_frame(view), local)), viewpoint);
    }
    viewpoint->weight = 1;
}

static uint32_t count_surfaces(const struct scene *scene, const struct viewpoint *viewpoint)
{
    uint64_t surfaces[VIEWPOINT_RAYS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < viewpoint->hit_count; i++)
        surfaces[i] = surface_index_of(scene, viewpoint->hits[i].triangle);
    qsort(surfaces, viewpoint->hit_count, sizeof *surfaces, compare_keys);
    for (uint32_t i = 0; i < viewpoint->hit_count; i++)
        count += !i || surfaces[i] != surfaces[i - 1];
    return count;
}

/* Looks all round, and up to 30 degrees up or down. People stand among things, so a roof or an empty plain counts for
 * little, and so does the bare inside of a building that is only a facade. */
static void look_round(const struct viewpoint_search *search, struct hit floor, struct viewpoint *viewpoint)
{
    const struct occluders *occluders = &search->occluders;
    const vec3 up = {0, 1, 0};
    struct texel_point foot = texel_point_at(occluders, (struct surface_point){floor.triangle, floor.barycentrics}, 0);
    if (occluders_block(occluders, occluders_ray_from(occluders, &foot, up, HEADROOM)))
        return;
    uint32_t above = 0;
    for (uint32_t i = 0; i < VIEWPOINT_RAYS; i++) {
        vec2 at = sobol_2d(sequence_at(0, i), 0);
        float rise = at.y - 0.5f, run = sqrtf(1 - rise * rise);
        vec3 direction = {run * cosf(2 * PI * at.x), rise, run * sinf(2 * PI * at.x)};
        above += add_hit(search, plus_scaled(foot.position, up, EYE_HEIGHT), direction, viewpoint) && rise > 0;
    }
    viewpoint->weight =
        square(2.0f * (float)above / VIEWPOINT_RAYS + 0.01f) * (float)count_surfaces(occluders->scene, viewpoint);
}

static void look(void *context, size_t first, size_t end)
{
    const struct viewpoint_search *search = context;
    for (size_t i = first; i < end; i++)
        if (search->views)
            look_through(search, model_view(search->baked->model, &search->views[i]), &search->items[i]);
        else
            look_round(search, search->floors[i], &search->items[i]);
}

static float texels_if_facing_up(const struct scene *scene, const struct uv_triangle *uv_triangle, float least_cosine)
{
    vec3 face = face_vector(corners_of(scene, uv_triangle->triangle));
    return face.y > least_cosine * length3(face) ? fabsf(doubled_area(uv_triangle->page_coords)) : 0;
}

size_t spread_points(const struct baked_scene *baked, float least_cosine, struct hit *points, size_t most)
{
    const struct uv_triangle *all = baked->layout->uv_triangles, *end = all + baked->layout->uv_triangle_count;
    double total = 0, passed = 0;
    size_t count = 0;
    for (const struct uv_triangle *at = all; at < end; at++)
        total += texels_if_facing_up(baked->scene, at, least_cosine);
    for (const struct uv_triangle *at = all; at < end; at++)
        for (passed += texels_if_facing_up(baked->scene, at, least_cosine);
             count < most && ((double)count + 0.5) * total < passed * (double)most; count++) {
            vec2 within = sample_uniform_triangle(sobol_2d(sequence_at(0, count), 0));
            points[count] =
                (struct hit){at->triangle, .barycentrics = interpolate2(at->barycentrics[0], at->barycentrics[1],
                                                                        at->barycentrics[2], within)};
        }
    return count;
}

bool viewpoints_find(const struct baked_scene *baked, struct viewpoints *viewpoints, struct error *error)
{
    struct hit floors[VIEWPOINT_RAYS];
    struct viewpoint_search search = {baked, .bounds = scene_bounds(baked->scene), .floors = floors};
    size_t count = baked->job->view_count ? baked->job->view_count : baked->model->camera_count;
    search.views = baked->job->view_count ? baked->job->views : count ? baked->model->cameras : NULL;
    count = count ? count : spread_points(baked, LEAST_FLOOR_COSINE, floors, VIEWPOINT_RAYS);
    bool found = occluders_create(&search.occluders, baked->scene, error);
    if (found) {
        search.uv_lookup = uv_lookup_create(baked->layout, baked->scene->triangle_count);
        search.backs = halves_find_backs(baked->scene);
        viewpoints->items = search.items = allocate(viewpoints->count = count, sizeof *search.items);
        viewpoints->overall.hit_count = spread_points(baked, -2, viewpoints->overall.hits, VIEWPOINT_RAYS);
        parallel_for(count, 4, look, &search);
        uv_lookup_free(&search.uv_lookup);
        free(search.backs);
    }
    occluders_free(&search.occluders);
    return found;
}
