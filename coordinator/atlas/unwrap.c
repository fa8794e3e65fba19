/* Generates charts from the top down: each smooth region is flattened whole if it can be, and is otherwise split and
 * tried again. */
#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/welded_mesh.h"

enum { MAX_ARAP_FACES = 12000 }; /* Larger patches are split first, which keeps the time linear. */
enum { MAX_UNSHARED = 600 };     /* faces; the parts of a larger patch become tasks for other threads */

static const double FLAT_ENOUGH = 0.02; /* A projection with less stretch than this is kept without trying ARAP. */
static const double MIN_FILL = 0.25;    /* of a chart's box, counting its padding */

/* A patch to flatten. The results are finished charts, and parts for the next round. */
struct unwrap_task {
    struct welded_mesh *mesh;
    struct patch patch;
    struct chart_set done;
    uint32_t first_chart; /* the number in the mesh of the first of those */
    struct patch_list parts;
};

struct unwrap_round {
    struct unwrap_task *tasks;
    uint64_t *order; /* the largest first */
    size_t count;
};

/* A patch with its UVs. */
struct flattening {
    const struct patch *patch; /* the one given, or `slit` */
    struct patch slit;
    point *uvs; /* owned, with room for a point at every corner */
};

/* A small chart may stretch more, since the padding of further charts would cost more than the distortion does. */
static double tolerance_for(const struct patch *patch)
{
    return min_double(0.12 + 1.2 * patch->texel / sqrt(patch_area(patch)), 0.45);
}

/* A single face is always acceptable. */
static bool is_acceptable(const struct flattening *flat, double tolerance)
{
    return flat->patch->face_count == 1
           || (patch_stretch(flat->patch, flat->uvs) <= tolerance && !patch_overlaps(flat->patch, flat->uvs));
}

static bool try_projecting(struct flattening *flat, vec3 normal, double tolerance)
{
    struct frame frame = frame_about(normalised(normal));
    for (uint32_t i = 0; i < flat->patch->point_count; i++) {
        vec3 at = flat->patch->points[i], origin = flat->patch->points[0];
        double x = (double)at.x - origin.x, y = (double)at.y - origin.y, z = (double)at.z - origin.z;
        flat->uvs[i] = x * point_at(frame.x.x, frame.y.x) + y * point_at(frame.x.y, frame.y.y)
                       + z * point_at(frame.x.z, frame.y.z);
    }
    return is_acceptable(flat, tolerance);
}

static bool try_arap(struct flattening *flat, double tolerance)
{
    patch_parameterise_arap(flat->patch, tolerance, flat->uvs);
    return is_acceptable(flat, tolerance);
}

static bool try_slitting(struct flattening *flat, double tolerance)
{
    bool opened = patch_cut_to_disc(flat->patch, &flat->slit);
    flat->patch = &flat->slit;
    return opened && try_arap(flat, tolerance);
}

/* Returns whether the patch is a disc by its Euler characteristic, or is flat enough to be a disc with holes. */
static bool may_lie_flat(const struct patch *patch, float flatness)
{
    uint32_t outline = 0;
    for (uint32_t half_edge = 0; half_edge < 3 * patch->face_count; half_edge++)
        outline += patch->twins[half_edge] == NONE;
    bool is_disc = 2 * patch->point_count == patch->face_count + outline + 2;
    return outline && (is_disc || flatness > 0.4f);
}

static bool try_flattening(struct flattening *flat)
{
    const struct patch *patch = flat->patch;
    vec3 normal = patch_mean_normal(patch);
    float flatness = length3(normal);
    double tolerance = tolerance_for(patch);
    if (patch->face_count > MAX_ARAP_FACES)
        return flatness > 0.8f && try_projecting(flat, normal, tolerance);
    return (flatness > 0.97f && try_projecting(flat, normal, FLAT_ENOUGH))
           || (may_lie_flat(patch, flatness) && try_arap(flat, tolerance)) || try_slitting(flat, tolerance);
}

static void add_chart(const struct flattening *flat, struct chart_set *done)
{
    for (uint32_t i = 0; i < flat->patch->face_count; i++) {
        struct chart_triangle chart_triangle = whole_chart_triangle(flat->patch->faces[i].triangle, done->chart_count);
        for (uint32_t k = 0; k < 3; k++)
            chart_triangle.uvs[k] = point_rounded(flat->uvs[flat->patch->corners[3 * i + k]]);
        APPEND(done->triangles, done->triangle_count, chart_triangle);
    }
    done->chart_count++;
}

/* A flattened patch is still split if it has a slot that light would leak across, or if it fills so little of its
 * box that it would pack badly. */
static void chart_or_split(const struct patch *patch, struct unwrap_task *task)
{
    struct flattening flat = {.patch = patch, .uvs = reallocate(NULL, 3 * patch->face_count, sizeof(point))};
    uint32_t slot = NONE;
    bool charted = try_flattening(&flat);
    if (charted) {
        point size = patch_orient(flat.patch, flat.uvs);
        double padded = patch_area(patch) + 1.5 * patch->texel * patch_perimeter(flat.patch);
        slot = patch_find_slot(flat.patch, flat.uvs);
        charted = patch->face_count == 1 || (slot == NONE && padded >= MIN_FILL * creal(size) * cimag(size));
    }
    if (charted)
        add_chart(&flat, &task->done);
    else
        patch_split(patch, slot, &task->parts);
    patch_free(&flat.slit);
    free(flat.uvs);
}

static void run_task(struct unwrap_task *task)
{
    bool shared = task->patch.face_count > MAX_UNSHARED;
    for (struct patch patch = task->patch;; patch = task->parts.items[--task->parts.count]) {
        chart_or_split(&patch, task);
        patch_free(&patch);
        if (shared || !task->parts.count)
            return;
    }
}

static void run_tasks(void *context, size_t first, size_t end)
{
    struct unwrap_round *round = context;
    for (size_t i = first; i < end; i++)
        run_task(&round->tasks[(uint32_t)round->order[i]]);
}

static void store_charts(void *tasks, size_t first, size_t end)
{
    for (struct unwrap_task *task = (struct unwrap_task *)tasks + first; first < end; first++, task++) {
        struct chart_set *all = &task->mesh->generated;
        for (size_t i = 0; i < task->done.triangle_count; i++) {
            struct chart_triangle chart_triangle = task->done.triangles[i];
            chart_triangle.chart += task->first_chart;
            assert(chart_triangle.triangle < all->triangle_count);
            all->triangles[chart_triangle.triangle] = chart_triangle;
        }
        chart_set_free(&task->done);
        free(task->parts.items);
    }
}

/* Adds the finished tasks' charts to their meshes, in an order that does not depend on the threads, and returns the
 * next round's tasks. */
static struct unwrap_round next_round(struct unwrap_round *round)
{
    struct unwrap_round next = {0};
    for (struct unwrap_task *task = round->tasks; task < round->tasks + round->count; task++) {
        task->first_chart = task->mesh->generated.chart_count;
        task->mesh->generated.chart_count += task->done.chart_count;
        for (size_t i = 0; i < task->parts.count; i++)
            APPEND(next.tasks, next.count, (struct unwrap_task){.mesh = task->mesh, .patch = task->parts.items[i]});
    }
    parallel_for(round->count, 256, store_charts, round->tasks);
    free(round->tasks);
    free(round->order);
    next.order = allocate(next.count, sizeof *next.order);
    for (size_t i = 0; i < next.count; i++)
        next.order[i] = heaviest_first(next.tasks[i].patch.face_count, i);
    qsort(next.order, next.count, sizeof *next.order, compare_keys);
    return next;
}

static void find_patches(void *tasks, size_t first, size_t end)
{
    for (struct unwrap_task *task = (struct unwrap_task *)tasks + first; first < end; first++, task++) {
        struct welded_mesh *mesh = task->mesh;
        uint32_t count = mesh->surface.face_count;
        mesh->generated = (struct chart_set){.triangles = allocate(count, sizeof(struct chart_triangle)),
                                             .triangle_count = count,
                                             .unit = point_at(1, 1)};
        mesh_find_twins(mesh);
        patch_divide(&mesh->surface, NULL, &task->parts);
    }
}

/* Collapses each degenerate triangle onto the UV of a corner that it shares with a charted triangle, or else onto
 * any charted corner. */
static void place_empty_triangles(struct welded_mesh *mesh)
{
    const struct patch *surface = &mesh->surface;
    struct chart_triangle *triangles = mesh->generated.triangles;
    /* Both hold a corner plus 1. */
    uint32_t *charted_corners = allocate(surface->point_count, sizeof *charted_corners), any = 0;
    for (uint32_t corner = 0; corner < 3 * surface->face_count; corner++)
        if (surface->faces[corner / 3].area > 0)
            any = charted_corners[surface->corners[corner]] = corner + 1;
    for (uint32_t i = 0; i < surface->face_count; i++) {
        if (surface->faces[i].area > 0)
            continue;
        uint32_t corner_used = any;
        for (uint32_t corner = 3 * i; corner < 3 * i + 3; corner++)
            corner_used =
                charted_corners[surface->corners[corner]] ? charted_corners[surface->corners[corner]] : corner_used;
        triangles[i] = whole_chart_triangle(i, corner_used ? triangles[(corner_used - 1) / 3].chart : 0);
        for (int k = 0; corner_used && k < 3; k++)
            triangles[i].uvs[k] = triangles[(corner_used - 1) / 3].uvs[(corner_used - 1) % 3];
    }
    free(charted_corners);
}

static void gather_charts(void *meshes, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct welded_mesh *mesh = ((struct welded_mesh **)meshes)[i];
        size_t number_count = mesh->generated.chart_count + 1;
        place_empty_triangles(mesh);
        mesh->generated.chart_count = 0;
        chart_set_gather(&mesh->generated, number_count);
    }
}

void meshes_unwrap(struct welded_mesh **meshes, size_t count, double density)
{
    struct unwrap_round round = {.tasks = allocate(count, sizeof *round.tasks), .count = count};
    for (size_t i = 0; i < count; i++) {
        assert(meshes[i]->object_count > 0 && !meshes[i]->generated.triangles);
        round.tasks[i].mesh = meshes[i];
        meshes[i]->surface.texel = 1 / (density * meshes[i]->objects[meshes[i]->object_count - 1].scale);
    }
    parallel_for(count, 1, find_patches, round.tasks);
    while ((round = next_round(&round)).count)
        parallel_for(round.count, 1 + round.count / 8192, run_tasks, &round);
    free(round.order);
    parallel_for(count, 1, gather_charts, meshes);
}
