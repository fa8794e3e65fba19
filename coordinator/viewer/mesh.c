#include "coordinator/viewer/mesh.h"

#include <string.h>

#include "common/grouping.h"
#include "common/instances.h"
#include "common/parallel.h"
#include "kernels/material.h"

enum { PIECE_TRIANGLES = 1 << 14, REMEMBERED_VERTICES = 1 << 14 };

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

/* Consecutive triangles of the mesh, which one thread makes. Its indices count from its own first vertex. */
struct mesh_piece {
    struct viewer_vertex *vertices; /* owned */
    uint32_t *indices;              /* owned */
    size_t vertex_count, index_count;
    size_t first_vertex, first_index; /* in the whole mesh */
};

struct viewer_mesh {
    const struct scene *scene;
    struct draw_call *draws;
    struct mesh_piece *pieces;
    struct viewer_instance *instances;
    size_t draw_count, piece_count, index_count, instance_count;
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

struct piece_maker {
    const struct scene *scene;
    struct mesh_piece piece;
    uint32_t latest[REMEMBERED_VERTICES]; /* by the low bits of a vertex of the scene, the last one made near it */
};

static void add_corner(struct piece_maker *maker, const struct uv_triangle *uv_triangle, int corner)
{
    struct mesh_piece *piece = &maker->piece;
    struct triangle triangle = maker->scene->triangles[uv_triangle->triangle];
    vec2 barycentrics = uv_triangle->barycentrics[corner];
    struct viewer_vertex vertex = vertex_at(maker->scene, triangle, barycentrics, uv_triangle->page_coords[corner]);
    uint32_t nearest = triangle.corners[barycentrics.x > 0.5f ? 1 : barycentrics.y > 0.5f ? 2 : 0];
    uint32_t *latest = &maker->latest[nearest % REMEMBERED_VERTICES];
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): only the very same bits are shared */
    if (!piece->vertex_count || memcmp(&piece->vertices[*latest], &vertex, sizeof vertex) != 0) {
        *latest = piece->vertex_count;
        APPEND(piece->vertices, piece->vertex_count, vertex);
    }
    APPEND(piece->indices, piece->index_count, *latest);
}

static void add_triangle(struct piece_maker *maker, const struct uv_triangle *uv_triangle)
{
    const vec2 *at = uv_triangle->barycentrics;
    bool reversed = (at[1].x - at[0].x) * (at[2].y - at[0].y) < (at[1].y - at[0].y) * (at[2].x - at[0].x);
    add_corner(maker, uv_triangle, 0);
    add_corner(maker, uv_triangle, reversed ? 2 : 1);
    add_corner(maker, uv_triangle, reversed ? 1 : 2);
}

static struct uv_triangle without_lightmap(uint32_t triangle)
{
    return (struct uv_triangle){.triangle = triangle, .page = NONE, .barycentrics = {{0, 0}, {1, 0}, {0, 1}}};
}

struct piece_making {
    const struct scene *scene;
    const struct uv_triangle *uv_triangles;
    const uint32_t *order;
    struct mesh_piece *pieces;
};

static void make_piece(void *context, size_t first, size_t end)
{
    const struct piece_making *making = context;
    struct piece_maker maker = {.scene = making->scene};
    for (size_t i = first; i < end; i++) {
        struct uv_triangle next = making->order ? making->uv_triangles[making->order[i]] : without_lightmap(i);
        add_triangle(&maker, &next);
    }
    making->pieces[first / PIECE_TRIANGLES] = maker.piece;
}

/* Adds the UV triangles that `order` lists, or if that is NULL the scene's own triangles. */
static void add_pieces(struct viewer_mesh *mesh, const struct scene *scene, const struct uv_triangle *uv_triangles,
                       const uint32_t *order, size_t count)
{
    size_t first = mesh->piece_count;
    for (size_t i = 0; i < count; i += PIECE_TRIANGLES)
        APPEND(mesh->pieces, mesh->piece_count, (struct mesh_piece){0});
    if (count)
        parallel_for(count, PIECE_TRIANGLES, make_piece,
                     &(struct piece_making){scene, uv_triangles, order, mesh->pieces + first});
    mesh->index_count += 3 * count;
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
            uv_triangles[(*count)++] = without_lightmap(i);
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
    uint32_t *order = allocate(count, sizeof *order), ordered = 0;
    for (size_t i = 0; i < run_count; i++) {
        struct draw_call run = runs[i];
        extend_draws(&mesh->draws, &mesh->draw_count,
                     (struct draw_call){run.page, run.material, mesh->index_count + 3 * ordered, 3 * run.count, 0, 1});
        for (uint32_t uv_triangle = run.first; uv_triangle < run.first + run.count; uv_triangle++)
            order[ordered++] = uv_triangle;
    }
    add_pieces(mesh, scene, uv_triangles, order, count);
    free(order);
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
    add_pieces(mesh, &view, NULL, NULL, view.triangle_count);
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

struct piece_joining {
    const struct mesh_piece *pieces;
    struct viewer_vertex *vertices;
    uint32_t *indices;
};

/* Frees the pieces' arrays. */
static void join_pieces(void *context, size_t first, size_t end)
{
    const struct piece_joining *joining = context;
    for (const struct mesh_piece *piece = joining->pieces + first; piece < joining->pieces + end; piece++) {
        memcpy(joining->vertices + piece->first_vertex, piece->vertices, piece->vertex_count * sizeof *piece->vertices);
        for (size_t i = 0; i < piece->index_count; i++)
            joining->indices[piece->first_index + i] = piece->first_vertex + piece->indices[i];
        free(piece->vertices);
        free(piece->indices);
    }
}

static struct bytes join_mesh(const struct viewer_mesh *mesh)
{
    size_t vertex_count = 0, index_count = 0;
    for (struct mesh_piece *piece = mesh->pieces; piece < mesh->pieces + mesh->piece_count; piece++) {
        piece->first_vertex = vertex_count, piece->first_index = index_count;
        vertex_count += piece->vertex_count, index_count += piece->index_count;
    }
    const uint32_t counts[] = {mesh->draw_count, vertex_count, index_count, mesh->instance_count};
    size_t draws_size = mesh->draw_count * sizeof *mesh->draws,
           instances_size = mesh->instance_count * sizeof *mesh->instances;
    struct bytes bytes = {.size = sizeof counts + draws_size + vertex_count * sizeof(struct viewer_vertex)
                                  + index_count * sizeof(uint32_t) + instances_size};
    bytes.data = reallocate(NULL, bytes.size, 1);
    void *end = mempcpy(bytes.data, counts, sizeof counts);
    struct piece_joining joining = {mesh->pieces, .vertices = draws_size ? mempcpy(end, mesh->draws, draws_size) : end};
    joining.indices = (uint32_t *)(joining.vertices + vertex_count);
    parallel_for(mesh->piece_count, 1, join_pieces, &joining);
    memcpy(joining.indices + index_count, mesh->instances, instances_size);
    return bytes;
}

struct bytes mesh_pack(const struct baked_scene *baked)
{
    struct viewer_mesh mesh = {.scene = baked->scene};
    size_t uv_triangle_count;
    struct uv_triangle *uv_triangles = shown_triangles(baked, &uv_triangle_count);
    add_triangles(&mesh, baked->model, uv_triangles, uv_triangle_count);
    add_prototypes(&mesh, baked);
    free(uv_triangles);
    struct bytes bytes = join_mesh(&mesh);
    free(mesh.draws);
    free(mesh.pieces);
    free(mesh.instances);
    return bytes;
}
