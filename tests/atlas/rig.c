#include "tests/atlas/rig.h"

#include <string.h>

#include "common/memory.h"

struct rig rig_create(double density)
{
    struct rig rig = {.job = {.path = "job.yaml", .max_pages = 1, .lightmap_size = 2048, .padding = 2},
                      .warnings = {.quiet = true}};
    rig.job.texels_per_unit = density;
    rig_next_mesh(&rig);
    return rig;
}

void rig_free(struct rig *rig)
{
    for (size_t i = 0; i < rig->model.primitive_count; i++) {
        struct primitive primitive = rig->model.primitives[i];
        void *arrays[] = {primitive.corners, primitive.lightmap_uvs, primitive.normals, primitive.positions};
        for (size_t k = 0; k < COUNT_OF(arrays); k++)
            free(arrays[k]);
    }
    free(rig->model.primitives);
    free(rig->model.instances);
    atlas_free(&rig->atlas);
    layout_free(&rig->layout);
    warnings_free(&rig->warnings);
}

void rig_next_mesh(struct rig *rig)
{
    rig->first_of_mesh = rig->model.primitive_count;
    rig_next_primitive(rig);
}

void rig_next_primitive(struct rig *rig)
{
    struct primitive primitive = {.mesh = rig->first_of_mesh, .index = rig->model.primitive_count - rig->first_of_mesh};
    APPEND(rig->model.primitives, rig->model.primitive_count, primitive);
}

static struct primitive *in_hand(struct rig *rig)
{
    return &rig->model.primitives[rig->model.primitive_count - 1];
}

void rig_triangle(struct rig *rig, vec3 a, vec3 b, vec3 c)
{
    struct primitive *primitive = in_hand(rig);
    for (int k = 0; k < 3; k++) {
        uint32_t vertex = primitive->vertex_count;
        primitive->corners = grow(primitive->corners, vertex, sizeof(uint32_t));
        primitive->corners[vertex] = vertex;
        APPEND(primitive->positions, primitive->vertex_count, (vec3[]){a, b, c}[k]);
    }
    primitive->triangle_count++;
}

/* The corners of a quad's two triangles. */
static const vec2 QUAD[6] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};

void rig_quad(struct rig *rig, vec3 corner, vec3 along, vec3 across)
{
    vec3 opposite = plus(plus(corner, along), across);
    rig_triangle(rig, corner, plus(corner, along), opposite);
    rig_triangle(rig, corner, opposite, plus(corner, across));
}

void rig_floor(struct rig *rig, vec3 corner, float width, float depth)
{
    rig_quad(rig, corner, (vec3){0, 0, depth}, (vec3){width, 0, 0});
}

void rig_box(struct rig *rig, vec3 corner, vec3 size)
{
    vec3 edges[3] = {{size.x, 0, 0}, {0, size.y, 0}, {0, 0, size.z}};
    for (int axis = 0; axis < 3; axis++) {
        rig_quad(rig, corner, edges[(axis + 2) % 3], edges[(axis + 1) % 3]);
        rig_quad(rig, plus(corner, edges[axis]), edges[(axis + 1) % 3], edges[(axis + 2) % 3]);
    }
}

static vec3 normal_at(formula *place, float u, float v)
{
    float step = 1e-3f;
    v = clamped(v, step, 1 - step);
    return normalised(cross3(normalised(minus(place(u + step, v), place(u - step, v))),
                             normalised(minus(place(u, v + step), place(u, v - step)))));
}

void rig_surface(struct rig *rig, formula *place, int u_steps, int v_steps, bool smooth)
{
    vec3 *normals = in_hand(rig)->normals = smooth ? allocate(6 * u_steps * v_steps, sizeof(vec3)) : NULL;
    for (int column = 0; column < u_steps; column++)
        for (int row = 0; row < v_steps; row++) {
            vec3 corners[6];
            for (int k = 0; k < 6; k++) {
                float u = (column + QUAD[k].x) / u_steps, v = (row + QUAD[k].y) / v_steps;
                corners[k] = place(u, v);
                if (normals)
                    *normals++ = normal_at(place, u, v);
            }
            rig_triangle(rig, corners[0], corners[1], corners[2]);
            rig_triangle(rig, corners[3], corners[4], corners[5]);
        }
}

vec3 rig_tube(float u, float v)
{
    return (vec3){cos(2 * M_PI * u), 2 * v - 1, -sin(2 * M_PI * u)};
}

vec3 rig_ball(float u, float v)
{
    return plus_scaled((vec3){0, -cos(M_PI * v), 0}, rig_tube(u, 0.5f), sin(M_PI * v));
}

void rig_quad_uvs(struct rig *rig, vec2 corner, vec2 size)
{
    struct primitive *primitive = in_hand(rig);
    primitive->lightmap_uvs = reallocate(primitive->lightmap_uvs, primitive->vertex_count, sizeof(vec2));
    for (int k = 0; k < 6; k++)
        primitive->lightmap_uvs[primitive->vertex_count - 6 + k] =
            (vec2){corner.x + QUAD[k].x * size.x, corner.y + QUAD[k].y * size.y};
}

struct instance *rig_place(struct rig *rig, vec3 scale)
{
    struct model *model = &rig->model;
    size_t first = model->instance_count;
    for (size_t i = rig->first_of_mesh; i < model->primitive_count; i++) {
        APPEND(model->instances, model->instance_count,
               (struct instance){.name = "thing",
                                 .node = first,
                                 .primitive = i,
                                 .matrix = {{scale.x}, {0, scale.y}, {0, 0, scale.z}},
                                 .mirrored = scale.x * scale.y * scale.z < 0,
                                 .first_triangle = model->triangle_count,
                                 .lightmapped = true,
                                 .texel_scale = 1});
        model->triangle_count += model->primitives[i].triangle_count;
    }
    return &model->instances[first];
}

bool rig_try(struct rig *rig)
{
    atlas_free(&rig->atlas);
    layout_free(&rig->layout);
    return atlas_build(&rig->model, NULL, &rig->job, &rig->atlas, &rig->warnings, &rig->error)
           && atlas_lay_out(&rig->atlas, &rig->model, &rig->layout, &rig->error);
}

bool rig_warned(const struct rig *rig, const char *words)
{
    for (size_t i = 0; i < rig->warnings.count; i++)
        if (strstr(rig->warnings.texts[i], words))
            return true;
    return false;
}
