#include "coordinator/export/godot_probes.h"

#include <stdio.h>

#include "common/scene.h"
#include "coordinator/export/probe_light.h"
#include "coordinator/export/probes.h"

/* A child is a later node's index, or -1 - i for tetrahedron i, or NO_TETRAHEDRON. */
struct bsp_node {
    vec3 normal;
    float distance;
    int32_t over, under;
};

enum { NO_TETRAHEDRON = INT32_MIN };

struct tetrahedron {
    uint32_t points[4];
};

/* Harmonics of radiance over pi, each as a colour with an unused alpha. */
struct godot_harmonics {
    vec4 terms[PROBE_TERMS];
};

/* Owns all its arrays. The first points, and the first harmonics, are the bake's probes in their order. */
struct probe_mesh {
    const struct export_settings *settings;
    struct probe_light light;
    struct exported_cell *cells; /* NULL unless the probes are automatic */
    struct box bounds;
    vec3 origin; /* from the bake's space to glTF's */
    vec3 *points;
    uint32_t *sources; /* for each point, the index of its harmonics */
    struct godot_harmonics *harmonics;
    struct tetrahedron *tetrahedra;
    struct bsp_node *nodes;
    size_t point_count, source_count, harmonics_count, tetrahedron_count, node_count;
};

static vec3 unit_axis(uint32_t axis)
{
    return (vec3){axis == 0, axis == 1, axis == 2};
}

static vec3 box_corner(struct box box, uint32_t i)
{
    return (vec3){i & 1 ? box.high.x : box.low.x, i & 2 ? box.high.y : box.low.y, i & 4 ? box.high.z : box.low.z};
}

/* Returns the part of a box that is over or under a plane across an axis. */
static struct box box_part(struct box box, uint32_t axis, float place, bool over)
{
    vec3 *moved = over ? &box.low : &box.high;
    *(axis == 0 ? &moved->x : axis == 1 ? &moved->y : &moved->z) = place;
    return box;
}

static uint32_t add_point(struct probe_mesh *mesh, vec3 position, uint32_t source)
{
    APPEND(mesh->points, mesh->point_count, plus(position, mesh->origin));
    APPEND(mesh->sources, mesh->source_count, source);
    return mesh->point_count - 1;
}

static uint32_t add_harmonics(struct probe_mesh *mesh, const vec3 *terms)
{
    struct godot_harmonics harmonics;
    for (uint32_t i = 0; i < PROBE_TERMS; i++)
        harmonics.terms[i] = with_w(scaled(terms[i], mesh->settings->exposure / PI), 1);
    APPEND(mesh->harmonics, mesh->harmonics_count, harmonics);
    return mesh->harmonics_count - 1;
}

static int32_t add_node(struct probe_mesh *mesh, vec3 normal, vec3 point)
{
    APPEND(mesh->nodes, mesh->node_count, (struct bsp_node){normal, dot3(normal, plus(point, mesh->origin)), 0, 0});
    return (int32_t)mesh->node_count - 1;
}

static int32_t link_node(struct probe_mesh *mesh, int32_t node, int32_t over, int32_t under)
{
    mesh->nodes[node].over = over, mesh->nodes[node].under = under;
    return node;
}

/* Adds the tetrahedron that runs from a box's lowest corner along axis a, then along b, and on to the highest. */
static int32_t add_tetrahedron(struct probe_mesh *mesh, const uint32_t corners[8], uint32_t a, uint32_t b)
{
    APPEND(mesh->tetrahedra, mesh->tetrahedron_count,
           (struct tetrahedron){{corners[0], corners[1 << a], corners[1 << a | 1 << b], corners[7]}});
    return -(int32_t)mesh->tetrahedron_count;
}

/* Adds a node that asks whether a point is a greater share of the way through a box along axis a than along b. */
static int32_t add_diagonal(struct probe_mesh *mesh, struct box box, uint32_t a, uint32_t b)
{
    vec3 size = minus(box.high, box.low);
    vec3 normal = minus(scaled(unit_axis(a), component(size, b)), scaled(unit_axis(b), component(size, a)));
    return add_node(mesh, normalised(normal), box.low);
}

/* Adds the three tetrahedra of the half of a box in which a point is further along axis a than along b. */
static int32_t add_half_box(struct probe_mesh *mesh, struct box box, const uint32_t corners[8], uint32_t a, uint32_t b)
{
    int32_t first = add_diagonal(mesh, box, b, 2), second = add_diagonal(mesh, box, a, 2);
    int32_t over = add_tetrahedron(mesh, corners, a, 2), under = add_tetrahedron(mesh, corners, 2, a);
    return link_node(mesh, first, add_tetrahedron(mesh, corners, a, b), link_node(mesh, second, over, under));
}

/* Cuts a box into the six tetrahedra round its diagonal, which is Kuhn's triangulation. */
static int32_t add_box(struct probe_mesh *mesh, struct box box, const uint32_t corners[8])
{
    int32_t node = add_diagonal(mesh, box, 0, 1), over = add_half_box(mesh, box, corners, 0, 1);
    return link_node(mesh, node, over, add_half_box(mesh, box, corners, 1, 0));
}

static uint32_t nearest_seen_corner(uint32_t corner, uint32_t mask)
{
    static const uint8_t steps[] = {0, 1, 4, 2, 5, 3, 6, 7}; /* by distance, with level ones first */
    const uint8_t *step = steps;
    while (!(mask >> (corner ^ *step) & 1))
        step++;
    return corner ^ *step;
}

/* Adds a cell's tetrahedra for the voxels that have one mask. A corner that they cannot see is replaced by a point
 * with the light of the nearest one that they can, so that no light comes through a wall. */
static int32_t add_masked_cell(struct probe_mesh *mesh, const struct probe_cell *cell, uint32_t mask)
{
    struct box box = {cell->low, plus(cell->low, splat(cell->side))};
    uint32_t corners[8];
    for (uint32_t i = 0; i < 8; i++)
        corners[i] = mask >> i & 1 ? cell->corners[i]
                                   : add_point(mesh, box_corner(box, i), cell->corners[nearest_seen_corner(i, mask)]);
    return add_box(mesh, box, corners);
}

/* Returns whether two voxels that are neighbours across a plane differ, within a block of a cell's voxels. */
static bool masks_differ(const uint8_t *masks, struct box block, uint32_t axis, uint32_t plane)
{
    uint32_t stride = axis == 0 ? 1 : axis == 1 ? VOXELS_ALONG : VOXELS_ALONG * VOXELS_ALONG;
    struct box layer = box_part(box_part(block, axis, (float)plane, true), axis, (float)plane + 1, false);
    for (uint32_t z = layer.low.z; z < (uint32_t)layer.high.z; z++)
        for (uint32_t y = layer.low.y; y < (uint32_t)layer.high.y; y++)
            for (uint32_t x = layer.low.x; x < (uint32_t)layer.high.x; x++) {
                uint32_t voxel = (z * VOXELS_ALONG + y) * VOXELS_ALONG + x;
                if (masks[voxel] != masks[voxel - stride])
                    return true;
            }
    return false;
}

/* Splits a block of voxels until each part has one mask. Such a part is returned, or linked, as -1 - its mask. */
static int32_t split_voxels(struct probe_mesh *mesh, size_t index, struct box block)
{
    const struct probe_cell *cell = &mesh->light.volume.cells[index];
    const uint8_t *masks = mesh->cells[index].masks;
    for (uint32_t axis = 0; axis < 3; axis++)
        for (uint32_t plane = component(block.low, axis) + 1; plane < (uint32_t)component(block.high, axis); plane++) {
            if (!masks_differ(masks, block, axis, plane))
                continue;
            int32_t node = add_node(mesh, unit_axis(axis), plus(cell->low, splat(cell->side * plane / VOXELS_ALONG)));
            int32_t over = split_voxels(mesh, index, box_part(block, axis, (float)plane, true));
            return link_node(mesh, node, over, split_voxels(mesh, index, box_part(block, axis, (float)plane, false)));
        }
    return -1 - masks[(uint32_t)((block.low.z * VOXELS_ALONG + block.low.y) * VOXELS_ALONG + block.low.x)];
}

/* Replaces a mask from split_voxels with its tetrahedra. `known` holds those that the cell has so far, by mask. */
static int32_t resolve_mask(struct probe_mesh *mesh, size_t index, int32_t child, int32_t known[256])
{
    if (child >= 0)
        return child;
    uint32_t mask = -1 - child;
    if (!known[mask])
        known[mask] = mask ? add_masked_cell(mesh, &mesh->light.volume.cells[index], mask) : NO_TETRAHEDRON;
    return known[mask];
}

/* The tetrahedra come after all of the cell's splits, since several may share them and a child follows its parents. */
static int32_t add_leaf_cell(struct probe_mesh *mesh, size_t index)
{
    int32_t known[256] = {0}, first = (int32_t)mesh->node_count;
    int32_t root = split_voxels(mesh, index, (struct box){splat(0), splat(VOXELS_ALONG)});
    for (int32_t node = first, end = (int32_t)mesh->node_count; node < end; node++) {
        int32_t over = resolve_mask(mesh, index, mesh->nodes[node].over, known);
        link_node(mesh, node, over, resolve_mask(mesh, index, mesh->nodes[node].under, known));
    }
    return resolve_mask(mesh, index, root, known);
}

/* Adds a cell of the octree. `child` holds the halves that have been chosen along the axes before `axis`. */
static int32_t add_cell(struct probe_mesh *mesh, size_t index, uint32_t axis, uint32_t child)
{
    const struct probe_cell *cell = &mesh->light.volume.cells[index];
    if (!cell->first_child)
        return add_leaf_cell(mesh, index);
    if (axis == 3)
        return add_cell(mesh, cell->first_child + child, 0, 0);
    int32_t node = add_node(mesh, unit_axis(axis), plus(cell->low, splat(cell->side / 2)));
    int32_t over = add_cell(mesh, index, axis + 1, child | 1 << axis);
    return link_node(mesh, node, over, add_cell(mesh, index, axis + 1, child));
}

/* The valid probes that lie in a box or on its faces. */
struct probe_region {
    struct box box;
    uint32_t *probes; /* owned */
    size_t count;
};

static uint32_t point_of_region(struct probe_mesh *mesh, struct probe_region region, vec3 position)
{
    for (size_t i = 0; i < region.count; i++)
        if (length3(minus(mesh->settings->baked->scene->probes[region.probes[i]], position)) == 0)
            return region.probes[i];
    vec3 terms[PROBE_TERMS];
    probe_light_harmonics(&mesh->light, position, terms);
    return add_point(mesh, position, add_harmonics(mesh, terms));
}

/* Finds the plane through a probe that divides a region's box most evenly. Returns false if none divides it. */
static bool find_split(const vec3 *positions, struct probe_region region, uint32_t *axis, float *place)
{
    float best = 0;
    for (size_t i = 0; i < region.count; i++) {
        vec3 at = positions[region.probes[i]], room = min3(minus(at, region.box.low), minus(region.box.high, at));
        for (uint32_t a = 0; a < 3; a++)
            if (component(room, a) > best)
                best = component(room, a), *axis = a, *place = component(at, a);
    }
    return best > 0;
}

static struct probe_region region_part(const vec3 *positions, struct probe_region region, struct box box)
{
    struct probe_region part = {box, NULL, 0};
    for (size_t i = 0; i < region.count; i++) {
        vec3 at = positions[region.probes[i]];
        if (largest(max3(minus(box.low, at), minus(at, box.high))) <= 0)
            APPEND(part.probes, part.count, region.probes[i]);
    }
    return part;
}

/* Listed probes have no octree. Space is cut along planes through them until each is at the corners of boxes, which
 * gives a grid its own cells. Any other corner gets the blend of the probes near it. This frees the region. */
static int32_t add_region(struct probe_mesh *mesh, struct probe_region region)
{
    const vec3 *positions = mesh->settings->baked->scene->probes;
    uint32_t axis = 0, corners[8];
    float place = 0;
    int32_t node;
    if (find_split(positions, region, &axis, &place)) {
        node = add_node(mesh, unit_axis(axis), splat(place));
        int32_t over = add_region(mesh, region_part(positions, region, box_part(region.box, axis, place, true)));
        link_node(mesh, node, over,
                  add_region(mesh, region_part(positions, region, box_part(region.box, axis, place, false))));
    } else {
        for (uint32_t i = 0; i < 8; i++)
            corners[i] = point_of_region(mesh, region, box_corner(region.box, i));
        node = add_box(mesh, region.box, corners);
    }
    free(region.probes);
    return node;
}

static void add_listed_probes(struct probe_mesh *mesh)
{
    const struct baked_scene *baked = mesh->settings->baked;
    struct probe_region all = {scene_bounds(baked->scene), NULL, 0};
    for (uint32_t i = 0; i < baked->scene->probe_count; i++) {
        all.box = box_joined(all.box, (struct box){baked->scene->probes[i], baked->scene->probes[i]});
        if (baked->valid_probes[i])
            APPEND(all.probes, all.count, i);
    }
    mesh->bounds = all.box = box_widened(all.box, greater(largest(minus(all.box.high, all.box.low)) / 2, 1));
    add_region(mesh, all);
}

static void build_mesh(struct probe_mesh *mesh)
{
    const struct scene *scene = mesh->settings->baked->scene;
    for (size_t i = 0; i < scene->probe_count; i++)
        add_point(mesh, scene->probes[i], add_harmonics(mesh, mesh->light.harmonics + i * PROBE_TERMS));
    const struct probe_cell *root = mesh->light.volume.cells;
    if (!root) {
        add_listed_probes(mesh);
        return;
    }
    mesh->bounds = (struct box){root->low, plus(root->low, splat(root->side))};
    mesh->cells = probe_cells_export(&mesh->light.volume);
    add_cell(mesh, 0, 0, 0);
}

static void print_bytes(FILE *file, const char *name, const void *data, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *bytes = data;
    fprintf(file, "metadata/%s = PackedByteArray(\"", name);
    for (size_t i = 0; i < size; i += 3) {
        uint32_t bits = bytes[i] << 16 | (i + 1 < size ? bytes[i + 1] << 8 : 0) | (i + 2 < size ? bytes[i + 2] : 0);
        for (size_t digit = 0; digit < 4; digit++)
            fputc_unlocked(i + digit <= size ? digits[bits >> (18 - 6 * digit) & 63] : '=', file);
    }
    fputs("\")\n", file);
}

static void print_mesh(FILE *file, const struct probe_mesh *mesh)
{
    vec3 low = plus(mesh->bounds.low, mesh->origin), size = minus(mesh->bounds.high, mesh->bounds.low);
    fputs("[gd_resource type=\"Resource\" format=4]\n\n[resource]\n", file);
    fprintf(file, "metadata/bounds = AABB(%.9g, %.9g, %.9g, %.9g, %.9g, %.9g)\n", low.x, low.y, low.z, size.x, size.y,
            size.z);
    print_bytes(file, "points", mesh->points, mesh->point_count * sizeof *mesh->points);
    print_bytes(file, "sources", mesh->sources, mesh->source_count * sizeof *mesh->sources);
    print_bytes(file, "harmonics", mesh->harmonics, mesh->harmonics_count * sizeof *mesh->harmonics);
    print_bytes(file, "tetrahedra", mesh->tetrahedra, mesh->tetrahedron_count * sizeof *mesh->tetrahedra);
    print_bytes(file, "bsp", mesh->nodes, mesh->node_count * sizeof *mesh->nodes);
    if (mesh->cells)
        print_bytes(file, "cells", mesh->cells, mesh->light.volume.cell_count * sizeof *mesh->cells);
}

static bool write_mesh(const struct probe_mesh *mesh, struct staged_files *staged, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = memory_checked(open_memstream(&text, &size), 1, BUFSIZ);
    print_mesh(file, mesh);
    bool is_whole = !ferror(file);
    is_whole &= fclose(file) == 0;
    bool written = (is_whole || fail(error, "out of memory for " GODOT_PROBES))
                   && staged_files_write(staged, GODOT_PROBES, text, size, error);
    free(text);
    return written;
}

bool godot_probes_export(const struct export_settings *settings, struct staged_files *staged, struct error *error)
{
    const double *origin = settings->baked->model->origin;
    struct probe_mesh mesh = {settings, .origin = {origin[0], origin[1], origin[2]}};
    bool written = probe_light_create(settings->baked, &mesh.light, error);
    if (written)
        build_mesh(&mesh);
    written = written && write_mesh(&mesh, staged, error);
    probe_light_free(&mesh.light);
    free(mesh.cells);
    free(mesh.points);
    free(mesh.sources);
    free(mesh.harmonics);
    free(mesh.tetrahedra);
    free(mesh.nodes);
    return written;
}
