#include "coordinator/render/camera.h"

#include <assert.h>

#include "common/scene.h"
#include "kernels/any_hit.h"
#include "kernels/surface.h"

enum { DEFAULT_WIDTH = 1280 };

/* Returns the one of the eight diagonals that most of the surface faces. Above and in front wins if they are much
 * alike. */
static vec3 best_side(const struct scene *scene)
{
    vec3 best = {0};
    double most = -1;
    for (int i = 0; i < 8; i++) {
        vec3 side = normalised((vec3){i & 1 ? -0.6f : 0.6f, i & 4 ? -0.6f : 0.6f, i & 2 ? -1 : 1});
        double facing = 0;
        for (uint32_t t = 0; t < scene->triangle_count; t++)
            facing += greater(dot3(side, face_vector(corners_of(scene, t))), 0);
        if (facing > 1.2 * most) {
            most = facing;
            best = side;
        }
    }
    return best;
}

/* Returns the closest view that has every vertex in world space in the picture. Instances that share a prototype count
 * only where there is nothing else, since they are mostly the scenery round a level. */
static struct view automatic_view(const struct scene *scene, float aspect)
{
    struct box all = scene_bounds(scene);
    const vec3 *points = scene->vertex_count ? scene->positions : (const vec3[]){all.low, all.high};
    uint32_t count = scene->vertex_count ? scene->vertex_count : 2;
    vec3 low = splat(FAR), high = splat(-FAR), side = best_side(scene);
    for (uint32_t i = 0; i < count; i++) {
        low = min3(points[i], low);
        high = max3(points[i], high);
    }
    struct view view = {side, .fov = 0.6f, .aspect = aspect};
    struct frame frame = view_frame(view);
    vec3 centre = scaled(plus(low, high), 0.5f);
    float distance = 0, slope = 0.95f * tanf(view.fov / 2);
    for (uint32_t i = 0; i < count; i++) {
        vec3 arm = minus(points[i], centre);
        float reach = greater(fabsf(dot3(arm, frame.x)) / aspect, fabsf(dot3(arm, frame.y)));
        distance = greater(dot3(arm, frame.z) + reach / slope, distance);
    }
    return (struct view){plus_scaled(centre, side, distance), centre, view.fov, aspect};
}

bool camera_choose(const struct baked_scene *baked, const struct render_options *options, struct camera *camera,
                   struct error *error)
{
    size_t index = options->view, own = baked->job->view_count, count = own + baked->model->camera_count;
    if (index && index >= count)
        return fail(error, "--view %zu: this bake has %zu views and cameras, counted from 0; --camera gives any other",
                    index, count);
    const struct job_view *chosen = options->camera.fov > 0 ? &options->camera
                                    : index < own           ? baked->job->views + index
                                    : index < count         ? baked->model->cameras + (index - own)
                                                            : NULL;
    float aspect = options->width ? (float)options->width / options->height : DEFAULT_ASPECT;
    struct view view = chosen ? model_view(baked->model, chosen) : automatic_view(baked->scene, aspect);
    *camera =
        (struct camera){view.position, view_frame(view), tanf(view.fov / 2), options->width, options->height, !chosen};
    if (!options->width) {
        camera->width = DEFAULT_WIDTH;
        camera->height = lroundf(clamped(DEFAULT_WIDTH / view.aspect, 1, LONGEST_PICTURE_SIDE));
    }
    return true;
}

struct ray camera_ray(const struct camera *camera, float x, float y)
{
    assert(camera->height > 0);
    float step = camera->half_height / camera->height;
    vec3 local = {(2 * x - camera->width) * step, (camera->height - 2 * y) * step, -1};
    return (struct ray){camera->position, FAR, normalised(from_frame(camera->frame, local)), ALPHA_SEED_OPAQUE_ONLY, 0};
}
