#include "coordinator/atlas/hidden_parts.h"

#include "common/geometry/hidden_faces.h"
#include "common/geometry/hidden_points.h"
#include "common/memory.h"

/* A cut must save the area round this many points, which is worth the triangles that it adds to the export. */
enum { LEAST_SAVED_POINTS = 4 };

/* A triangle of a mesh's generated charts. */
struct large_triangle {
    struct welded_mesh *mesh;
    uint32_t index;
};

struct large_triangles {
    struct large_triangle *items;
    struct face_piece *pieces; /* for each, with its corners in the mesh's order */
    size_t count;
};

struct uv_point {
    point uv;
    bool is_hidden;
};

/* The points that bear on a box in UV: the hidden ones within it, and the open ones within the margin of it. */
struct box_points {
    struct uv_point *items; /* owned */
    size_t count, hidden_count;
    struct bounds2 box, open; /* The second holds the open points and their margins. */
};

struct tree_builder {
    struct hidden_parts *parts;
    double margin; /* in UV, from an open point to the nearest hidden leaf */
};

static bool is_near(struct bounds2 box, point uv, double margin)
{
    point before = box.low - uv, after = uv - box.high;
    return max_double(max_double(creal(before), cimag(before)), max_double(creal(after), cimag(after))) < margin;
}

static struct box_points points_for(struct bounds2 box, const struct uv_point *points, size_t count, double margin)
{
    struct box_points chosen = {.box = box, .open = bounds_empty()};
    for (const struct uv_point *at = points; at < points + count; at++) {
        /* An open point that is just the margin away lies behind the cut that it caused. */
        if (!is_near(box, at->uv, at->is_hidden ? 0 : 0.99 * margin))
            continue;
        APPEND(chosen.items, chosen.count, *at);
        chosen.hidden_count += at->is_hidden;
        if (!at->is_hidden)
            chosen.open = bounds_with(bounds_with(chosen.open, at->uv - point_at(margin, margin)),
                                      at->uv + point_at(margin, margin));
    }
    return chosen;
}

/* Cuts off the widest strip that has no open point, if that is wider than the margin, and otherwise halves the box. */
static struct hiding_node choose_line(const struct box_points *points, double margin)
{
    point size = bounds_size(points->box), longer = creal(size) > cimag(size) ? point_at(1, 0) : point_at(0, 1);
    struct hiding_node node = {longer, .level = point_dot(points->box.low + points->box.high, longer) / 2};
    double widest = margin;
    for (int side = 0; side < 4; side++) {
        point across = side % 2 ? point_at(0, 1) : point_at(1, 0);
        double level = point_dot(side < 2 ? points->open.low : points->open.high, across);
        double width =
            side < 2 ? level - point_dot(points->box.low, across) : point_dot(points->box.high, across) - level;
        if (width > widest)
            widest = width, node = (struct hiding_node){across, .level = level};
    }
    return node;
}

static struct bounds2 half_of(struct bounds2 box, const struct hiding_node *node, int side)
{
    point *end = side ? &box.low : &box.high;
    *end += node->across * (node->level - point_dot(*end, node->across));
    return box;
}

/* Returns the tree's root, and adds the points in its hidden leaves to `*saved`. It frees the points. */
static uint32_t build_tree(const struct tree_builder *builder, struct box_points points, size_t *saved)
{
    struct hidden_parts *parts = builder->parts;
    uint32_t root = points.hidden_count && points.hidden_count == points.count ? LEAF_HIDDEN : LEAF_OPEN;
    size_t own = root == LEAF_HIDDEN ? points.count : 0;
    if (root == LEAF_OPEN && points.hidden_count >= LEAST_SAVED_POINTS) {
        struct hiding_node node = choose_line(&points, builder->margin);
        for (int side = 0; side < 2; side++)
            node.children[side] = build_tree(
                builder, points_for(half_of(points.box, &node, side), points.items, points.count, builder->margin),
                &own);
        root = own >= LEAST_SAVED_POINTS ? parts->node_count : LEAF_OPEN;
        if (root != LEAF_OPEN)
            APPEND(parts->nodes, parts->node_count, node);
    }
    free(points.items);
    *saved += root == LEAF_OPEN ? 0 : own;
    return root;
}

static struct box_points points_in_uv(const struct chart_triangle *triangle, const struct face_points *found,
                                      double margin)
{
    struct uv_point *points = allocate(found->count, sizeof *points);
    for (size_t i = 0; i < found->count; i++) {
        vec2 uv = interpolate2(triangle->uvs[0], triangle->uvs[1], triangle->uvs[2], found->items[i].barycentrics);
        points[i] = (struct uv_point){point_of(uv), found->items[i].is_hidden};
    }
    struct bounds2 box = bounds_empty();
    for (int k = 0; k < 3; k++)
        box = bounds_with(box, point_of(triangle->uvs[k]));
    struct box_points chosen = points_for(box, points, found->count, margin);
    free(points);
    return chosen;
}

static void add_hidden_parts(struct welded_mesh *mesh)
{
    size_t count = mesh->generated.triangle_count;
    mesh->hidden_parts = allocate(1, sizeof *mesh->hidden_parts);
    mesh->hidden_parts->roots = allocate(count, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        mesh->hidden_parts->roots[i] = LEAF_OPEN;
    if (mesh->hidden_charts)
        return;
    mesh->hidden_charts = allocate(mesh->generated.chart_count, sizeof *mesh->hidden_charts);
    mesh->hidden_triangles = allocate(count, sizeof *mesh->hidden_triangles);
}

static void divide_triangle(struct large_triangle large, const struct face_points *found)
{
    struct welded_mesh *mesh = large.mesh;
    const struct chart_triangle *triangle = &mesh->generated.triangles[large.index];
    double margin = found->spacing / mesh->objects->size;
    struct box_points points = points_in_uv(triangle, found, margin);
    if (points.hidden_count < LEAST_SAVED_POINTS) {
        free(points.items);
        return;
    }
    if (!mesh->hidden_parts)
        add_hidden_parts(mesh);
    uint32_t root = build_tree(&(struct tree_builder){mesh->hidden_parts, margin}, points, &(size_t){0});
    /* If no point is open, the finer test of the whole triangle has found one, or has been skipped. */
    if (root == LEAF_OPEN || root == LEAF_HIDDEN)
        return;
    mesh->hidden_parts->roots[large.index] = root;
    mesh->hidden_charts[triangle->chart] = HIDDEN_IN_PART;
}

static void list_large_triangles(struct welded_mesh *mesh, const struct instance *instance, const struct scene *scene,
                                 double density, struct large_triangles *list)
{
    float texel = (float)(1 / (density * instance->texel_scale));
    double least_area = LEAST_SAVED_POINTS * square(hidden_points_spacing(texel) / (float)mesh->objects->size);
    vec2 second = instance->mirrored ? (vec2){0, 1} : (vec2){1, 0};
    for (uint32_t i = 0; i < mesh->generated.triangle_count; i++) {
        uint32_t face = mesh->generated.triangles[i].triangle, triangle = instance->first_triangle + face;
        if (mesh->surface.faces[face].area < least_area || (mesh->hidden_triangles && mesh->hidden_triangles[i])
            || triangle_is_lit_from_behind(scene, triangle))
            continue;
        size_t count = list->count;
        APPEND(list->pieces, count, (struct face_piece){triangle, {{0, 0}, second, {second.y, second.x}}, texel});
        APPEND(list->items, list->count, (struct large_triangle){mesh, i});
    }
}

void meshes_find_hidden_parts(struct welded_meshes *meshes, const struct model *model,
                              const struct occluders *occluders, double density)
{
    struct large_triangles list = {0};
    for (struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++)
        if (mesh->object_count == 1)
            list_large_triangles(mesh, &model->instances[mesh->objects->first_instance], occluders->scene, density,
                                 &list);
    struct face_points *found = hidden_points_find(occluders, list.pieces, list.count);
    for (size_t i = 0; i < list.count; i++)
        divide_triangle(list.items[i], &found[i]);
    hidden_points_free(found, list.count);
    free(list.items);
    free(list.pieces);
}

void hidden_parts_free(struct hidden_parts *parts)
{
    if (!parts)
        return;
    free(parts->roots);
    free(parts->nodes);
    free(parts);
}
