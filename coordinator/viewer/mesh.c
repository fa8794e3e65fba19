#include "coordinator/viewer/mesh.h"

#include <string.h>

#include "common/grouping.h"
#include "common/instances.h"
#include "kernels/material.h"

struct viewer_vertex {
    vec3 position;
    vec2 place; /* on the page, in texels */
    vec2 base_uv, emission_uv;
    vec3 colour;
    float alpha;
    uint32_t surface;
};

/* Triangles that share a page and a material. `first` and `count` are in UV triangles while sorting, and in indices
 * once packed. */
struct draw_call {
    uint32_t page;     /* NONE: they have no lightmap */
    uint32_t material; /* twice its number in the flat scene, plus 1 if it is drawn from behind too */
    uint32_t first, count;
    uint32_t first_instance, instance_count;
};

/* The first is the identity, for the triangles in world space. */
struct viewer_instance {
    vec4 rows[3];
    uint32_t surface; /* It is added to a vertex's. */
    uint32_t unused[3];
};

struct viewer_mesh {
    const struct scene *scene;
    struct draw_call *draws;
    struct viewer_vertex *vertices;
    uint32_t *indices;
    struct viewer_instance *instances;
    size_t draw_count, vertex_count, index_count, instance_count;
    uint32_t *latest; /* for each of the vertices in use, the last one made near it */
};

static struct viewer_vertex vertex_at(const struct scene *scene, struct triangle triangle, vec2 barycentrics,
                                      vec2 place)
{
    const vec3 *at = scene->positions;
    struct viewer_vertex vertex = {.place = place, .colour = splat(1), .alpha = 1, .surface = triangle.surface};
    const float weights[3] = {1 - barycentrics.x - barycentrics.y, barycentrics.x, barycentrics.y};
    for (int i = 0; i < 3; i++) /* exact at the corners, so that neighbours leave no cracks */
        vertex.position = plus_scaled(vertex.position, at[triangle.corners[i]], weights[i]);
    struct surface_interaction interaction = interaction_at(scene, triangle, barycentrics);
    if (!interaction.a)
        return vertex;
    const struct vertex_attributes *vertex_attributes[3] = {interaction.a, interaction.b, interaction.c};
    vertex.colour = splat(0), vertex.alpha = 0;
    for (int i = 0; i < 3; i++) {
        vec2 base = vertex_attributes[i]->uvs[MAP_BASE], emission = vertex_attributes[i]->uvs[MAP_EMISSION];
        vertex.base_uv.x += base.x * weights[i], vertex.base_uv.y += base.y * weights[i];
        vertex.emission_uv.x += emission.x * weights[i], vertex.emission_uv.y += emission.y * weights[i];
        vertex.colour = plus_scaled(vertex.colour, vertex_attributes[i]->colour, weights[i]);
        vertex.alpha += vertex_attributes[i]->alpha * weights[i];
    }
    return vertex;
}

static void add_corner(struct viewer_mesh *mesh, const struct uv_triangle *uv_triangle, int corner)
{
    struct triangle triangle = mesh->scene->triangles[uv_triangle->triangle];
    vec2 barycentrics = uv_triangle->barycentrics[corner];
    struct viewer_vertex vertex = vertex_at(mesh->scene, triangle, barycentrics, uv_triangle->page_coords[corner]);
    uint32_t *latest = &mesh->latest[triangle.corners[barycentrics.x > 0.5f ? 1 : barycentrics.y > 0.5f ? 2 : 0]];
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): only the very same bits are shared */
    if (!mesh->vertex_count || memcmp(&mesh->vertices[*latest], &vertex, sizeof vertex) != 0) {
        *latest = mesh->vertex_count;
        APPEND(mesh->vertices, mesh->vertex_count, vertex);
    }
    APPEND(mesh->indices, mesh->index_count, *latest);
}

static void add_triangle(struct viewer_mesh *mesh, const struct uv_triangle *uv_triangle)
{
    const vec2 *at = uv_triangle->barycentrics;
    bool reversed = (at[1].x - at[0].x) * (at[2].y - at[0].y) < (at[1].y - at[0].y) * (at[2].x - at[0].x);
    add_corner(mesh, uv_triangle, 0);
    add_corner(mesh, uv_triangle, reversed ? 2 : 1);
    add_corner(mesh, uv_triangle, reversed ? 1 : 2);
}

/* Returns all the triangles that pictures show: the layout's UV triangles, and then those that have no lightmap. */
static struct uv_triangle *shown_triangles(const struct baked_scene *baked, size_t *count)
{
    const struct scene *scene = baked->scene;
    struct uv_triangle *uv_triangles =
        allocate(baked->layout->uv_triangle_count + scene->triangle_count, sizeof *uv_triangles);
    *count = 0;
    for (size_t i = 0; i < baked->layout->uv_triangle_count; i++)
        if (scene->surfaces[scene->triangles[baked->layout->uv_triangles[i].triangle].surface].flags & SURFACE_SHOWN)
            uv_triangles[(*count)++] = baked->layout->uv_triangles[i];
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        uint32_t surface = scene->triangles[i].surface;
        if (scene->surfaces[surface].flags & SURFACE_SHOWN
            && !model_instance_of_surface(baked->model, surface)->lightmapped)
            uv_triangles[(*count)++] =
                (struct uv_triangle){.triangle = i, .page = NONE, .barycentrics = {{0, 0}, {1, 0}, {0, 1}}};
    }
    return uv_triangles;
}

static int compare_draws(const void *first, const void *second)
{
    const struct draw_call *a = first, *b = second;
    if (a->material != b->material)
        return a->material < b->material ? -1 : 1;
    return a->page != b->page ? (a->page < b->page ? -1 : 1) : a->first < b->first ? -1 : a->first > b->first;
}

/* Extends the last draw call if it has the same page and material, and otherwise starts a new one. */
static void extend_draws(struct draw_call **draws, size_t *count, struct draw_call more)
{
    struct draw_call *last = *count ? &(*draws)[*count - 1] : NULL;
    if (last && last->page == more.page && last->material == more.material)
        last->count += more.count;
    else
        APPEND(*draws, *count, more);
}

static uint32_t drawn_material(const struct scene *scene, const struct model *model, uint32_t surface)
{
    return 2 * scene->surfaces[surface].material
           + model->primitives[model_instance_of_surface(model, surface)->primitive].double_sided;
}

static void add_triangles(struct viewer_mesh *mesh, const struct model *model, const struct uv_triangle *uv_triangles,
                          size_t count)
{
    const struct scene *scene = mesh->scene;
    struct draw_call *runs = NULL;
    size_t run_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t material = drawn_material(scene, model, scene->triangles[uv_triangles[i].triangle].surface);
        extend_draws(&runs, &run_count, (struct draw_call){uv_triangles[i].page, material, i, 1, 0, 1});
    }
    if (runs)
        qsort(runs, run_count, sizeof *runs, compare_draws);
    for (size_t i = 0; i < run_count; i++) {
        struct draw_call run = runs[i];
        extend_draws(&mesh->draws, &mesh->draw_count,
                     (struct draw_call){run.page, run.material, mesh->index_count, 3 * run.count, 0, 1});
        for (uint32_t uv_triangle = run.first; uv_triangle < run.first + run.count; uv_triangle++)
            add_triangle(mesh, &uv_triangles[uv_triangle]);
    }
    free(runs);
}

/* Lists by prototype the instances that are nearest to the middle of the lightmaps, as many as a browser can draw. */
static struct buckets choose_instances(const struct scene *scene)
{
    uint64_t *order = allocate(scene->instance_count, sizeof *order), triangles = 0;
    uint32_t *keys = allocate(scene->instance_count, sizeof *keys);
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        struct box box = instance_bounds(scene, i);
        order[i] = heaviest_first(1 / (1 + length3(plus(box.low, box.high))), i);
    }
    qsort(order, scene->instance_count, sizeof *order, compare_keys);
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        const struct scene_instance *instance = &scene->instances[(uint32_t)order[i]];
        bool is_shown =
            scene->surfaces[instance->surface].flags & SURFACE_SHOWN
            && (triangles += scene->prototypes[instance->prototype].triangle_count) <= MOST_INSTANCED_TRIANGLES;
        keys[(uint32_t)order[i]] = is_shown ? instance->prototype : NONE;
    }
    struct buckets chosen = buckets_sort(keys, scene->instance_count, scene->prototype_count);
    free(keys);
    free(order);
    return chosen;
}

static void add_prototype(struct viewer_mesh *mesh, const struct baked_scene *baked, uint32_t prototype,
                          const uint32_t *instances, uint32_t count)
{
    struct scene view = prototype_view(baked->scene, prototype);
    APPEND(mesh->draws, mesh->draw_count,
           (struct draw_call){NONE, drawn_material(&view, baked->model, view.triangles->surface), mesh->index_count,
                              3 * view.triangle_count, mesh->instance_count, count});
    mesh->scene = &view;
    for (uint32_t i = 0; i < view.triangle_count; i++)
        add_triangle(mesh,
                     &(struct uv_triangle){.triangle = i, .page = NONE, .barycentrics = {{0, 0}, {1, 0}, {0, 1}}});
    mesh->scene = baked->scene;
    for (uint32_t i = 0; i < count; i++) {
        const struct scene_instance *instance = &baked->scene->instances[instances[i]];
        APPEND(mesh->instances, mesh->instance_count,
               (struct viewer_instance){{instance->to_world[0], instance->to_world[1], instance->to_world[2]},
                                        .surface = instance->surface - view.triangles->surface});
    }
}

static void add_prototypes(struct viewer_mesh *mesh, const struct baked_scene *baked)
{
    struct buckets chosen = choose_instances(baked->scene);
    APPEND(mesh->instances, mesh->instance_count,
           (struct viewer_instance){.rows = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}});
    for (uint32_t i = 0; i < baked->scene->prototype_count; i++)
        if (chosen.starts[i + 1] > chosen.starts[i])
            add_prototype(mesh, baked, i, chosen.items + chosen.starts[i], chosen.starts[i + 1] - chosen.starts[i]);
    buckets_free(&chosen);
}

/* Frees the items. */
static void append(struct bytes *bytes, void *items, size_t size)
{
    bytes->data = reallocate(bytes->data, bytes->size + size, 1);
    if (items)
        memcpy(bytes->data + bytes->size, items, size);
    bytes->size += size;
    free(items);
}

struct bytes mesh_pack(const struct baked_scene *baked)
{
    struct viewer_mesh mesh = {
        .scene = baked->scene,
        .latest =
            allocate((size_t)baked->scene->vertex_count + baked->scene->prototype_vertex_count, sizeof(uint32_t))};
    size_t uv_triangle_count;
    struct uv_triangle *uv_triangles = shown_triangles(baked, &uv_triangle_count);
    add_triangles(&mesh, baked->model, uv_triangles, uv_triangle_count);
    add_prototypes(&mesh, baked);
    free(uv_triangles);
    free(mesh.latest);

    const uint32_t counts[] = {mesh.draw_count, mesh.vertex_count, mesh.index_count, mesh.instance_count};
    struct bytes bytes = {duplicate(counts, 1, sizeof counts), sizeof counts};
    append(&bytes, mesh.draws, mesh.draw_count * sizeof *mesh.draws);
    append(&bytes, mesh.vertices, mesh.vertex_count * sizeof *mesh.vertices);
    append(&bytes, mesh.indices, mesh.index_count * sizeof *mesh.indices);
    append(&bytes, mesh.instances, mesh.instance_count * sizeof *mesh.instances);
    return bytes;
}
