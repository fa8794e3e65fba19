/* Charts from the top down: each smooth region is flattened whole if it can be, and otherwise split and tried again. */
#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/welded_mesh.h"

enum { MOST_UNFOLDED = 12000 }; /* faces: splitting larger patches first keeps the time linear */
enum { MOST_UNSHARED = 600 };   /* faces: the parts of a larger patch are shared among the threads */

static const double FLAT_ENOUGH = 0.02; /* stretch that unfolding is not worth trying to better */
static const double LEAST_FILL = 0.25;  /* of a chart's box, counting its padding */

/* A patch to flatten. Doing so gives charts, or parts for the next round. */
struct task {
    struct shape *shape;
    struct patch patch;
    struct charting done;
    struct patches parts;
};

struct round {
    struct task *tasks;
    uint64_t *order; /* the largest first */
    size_t count;
};

/* A patch in the plane. */
struct flattening {
    const struct patch *patch; /* the one given, or `slit` */
    struct patch slit;
    point *places; /* owned, with room for a point at every corner */
};

/* A small chart may stretch more: its padding costs more than its unevenness. */
static double tolerance_for(const struct patch *patch)
{
    return least(0.12 + 1.2 * patch->texel / sqrt(patch_area(patch)), 0.45);
}

/* One face alone always is. */
static bool is_faithful(const struct flattening *flat, double tolerance)
{
    return flat->patch->face_count == 1
           || (patch_stretch(flat->patch, flat->places) <= tolerance && !patch_overlaps(flat->patch, flat->places));
}

static bool try_projecting(struct flattening *flat, vec3 normal, double tolerance)
{
    struct frame frame = frame_about(normalised(normal));
    for (uint32_t i = 0; i < flat->patch->point_count; i++) {
        vec3 at = flat->patch->points[i], origin = flat->patch->points[0];
        double x = (double)at.x - origin.x, y = (double)at.y - origin.y, z = (double)at.z - origin.z;
        flat->places[i] = x * point_at(frame.x.x, frame.y.x) + y * point_at(frame.x.y, frame.y.y)
                          + z * point_at(frame.x.z, frame.y.z);
    }
    return is_faithful(flat, tolerance);
}

static bool try_unfolding(struct flattening *flat, double tolerance)
{
    patch_unfold(flat->patch, tolerance, flat->places);
    return is_faithful(flat, tolerance);
}

static bool try_slitting(struct flattening *flat, double tolerance)
{
    bool opened = patch_slit(flat->patch, &flat->slit);
    flat->patch = &flat->slit;
    return opened && try_unfolding(flat, tolerance);
}

/* Whether the patch is a disc with or without holes, as far as its counts and its normals tell. */
static bool may_lie_flat(const struct patch *patch, float flatness)
{
    uint32_t outline = 0;
    for (uint32_t side = 0; side < 3 * patch->face_count; side++)
        outline += patch->twins[side] == NONE;
    bool is_disc = 2 * patch->point_count == patch->face_count + outline + 2;
    return outline && (is_disc || flatness > 0.4f);
}

static bool try_flattening(struct flattening *flat)
{
    const struct patch *patch = flat->patch;
    vec3 normal = patch_mean_normal(patch);
    float flatness = length3(normal);
    double tolerance = tolerance_for(patch);
    if (patch->face_count > MOST_UNFOLDED)
        return flatness > 0.8f && try_projecting(flat, normal, tolerance);
    return (flatness > 0.97f && try_projecting(flat, normal, FLAT_ENOUGH))
           || (may_lie_flat(patch, flatness) && try_unfolding(flat, tolerance)) || try_slitting(flat, tolerance);
}

static void add_chart(const struct flattening *flat, struct charting *done)
{
    for (uint32_t i = 0; i < flat->patch->face_count; i++) {
        struct chart_triangle chart_triangle = whole_piece(flat->patch->faces[i].triangle, done->chart_count);
        for (uint32_t k = 0; k < 3; k++)
            chart_triangle.uvs[k] = point_rounded(flat->places[flat->patch->corners[3 * i + k]]);
        APPEND(done->triangles, done->triangle_count, chart_triangle);
    }
    done->chart_count++;
}

/* A flat patch is split too if it has a slot that light would leak across, or if it is a web that would pack badly. */
static void chart_or_split(const struct patch *patch, struct task *task)
{
    struct flattening flat = {.patch = patch, .places = reallocate(NULL, 3 * patch->face_count, sizeof(point))};
    uint32_t slot = NONE;
    bool charted = try_flattening(&flat);
    if (charted) {
        point size = patch_orient(flat.patch, flat.places);
        double padded = patch_area(patch) + 1.5 * patch->texel * patch_perimeter(flat.patch);
        slot = patch_find_slot(flat.patch, flat.places);
        charted = patch->face_count == 1 || (slot == NONE && padded >= LEAST_FILL * creal(size) * cimag(size));
    }
    if (charted)
        add_chart(&flat, &task->done);
    else
        patch_split(patch, slot, &task->parts);
    patch_free(&flat.slit);
    free(flat.places);
}

static void run_task(struct task *task)
{
    bool shared = task->patch.face_count > MOST_UNSHARED;
    for (struct patch patch = task->patch;; patch = task->parts.items[--task->parts.count]) {
        chart_or_split(&patch, task);
        patch_free(&patch);
        if (shared || !task->parts.count)
            return;
    }
}

static void run_tasks(void *context, size_t first, size_t end)
{
    struct round *round = context;
    for (size_t i = first; i < end; i++)
        run_task(&round->tasks[(uint32_t)round->order[i]]);
}

/* Hands the charts of finished tasks to their shapes, in an order that no thread has a say in. */
static struct round next_round(struct round *round)
{
    struct round next = {0};
    for (struct task *task = round->tasks; task < round->tasks + round->count; task++) {
        struct charting *all = &task->shape->generated;
        for (size_t i = 0; i < task->done.triangle_count; i++) {
            struct chart_triangle chart_triangle = task->done.triangles[i];
            chart_triangle.chart += all->chart_count;
            all->triangles[chart_triangle.triangle] = chart_triangle;
        }
        all->chart_count += task->done.chart_count;
        for (size_t i = 0; i < task->parts.count; i++)
            APPEND(next.tasks, next.count, (struct task){.shape = task->shape, .patch = task->parts.items[i]});
        charting_free(&task->done);
        free(task->parts.items);
    }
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
    for (struct task *task = (struct task *)tasks + first; first < end; first++, task++) {
        struct shape *shape = task->shape;
        uint32_t count = shape->surface.face_count;
        shape->generated = (struct charting){.triangles = allocate(count, sizeof(struct chart_triangle)),
                                             .triangle_count = count,
                                             .unit = point_at(1, 1)};
        shape_join(shape);
        patch_divide(&shape->surface, NULL, &task->parts);
    }
}

/* A triangle of no area shrinks to a corner that it shares with a charted one, or failing that to any such corner. */
static void place_empty_triangles(struct shape *shape)
{
    const struct patch *surface = &shape->surface;
    struct chart_triangle *triangles = shape->generated.triangles;
    uint32_t *anchors = allocate(surface->point_count, sizeof *anchors), any = 0; /* corners plus 1 */
    for (uint32_t corner = 0; corner < 3 * surface->face_count; corner++)
        if (surface->faces[corner / 3].area > 0)
            any = anchors[surface->corners[corner]] = corner + 1;
    for (uint32_t i = 0; i < surface->face_count; i++) {
        if (surface->faces[i].area > 0)
            continue;
        uint32_t anchor = any;
        for (uint32_t corner = 3 * i; corner < 3 * i + 3; corner++)
            anchor = anchors[surface->corners[corner]] ? anchors[surface->corners[corner]] : anchor;
        triangles[i] = whole_piece(i, anchor ? triangles[(anchor - 1) / 3].chart : 0);
        for (int k = 0; anchor && k < 3; k++)
            triangles[i].uvs[k] = triangles[(anchor - 1) / 3].uvs[(anchor - 1) % 3];
    }
    free(anchors);
}

static void gather_charts(void *shapes, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct shape *shape = ((struct shape **)shapes)[i];
        size_t number_count = shape->generated.chart_count + 1;
        place_empty_triangles(shape);
        shape->generated.chart_count = 0;
        charting_gather(&shape->generated, number_count);
    }
}

void shapes_unwrap(struct shape **shapes, size_t count, double density)
{
    struct round round = {.tasks = allocate(count, sizeof *round.tasks), .count = count};
    for (size_t i = 0; i < count; i++) {
        round.tasks[i].shape = shapes[i];
        shapes[i]->surface.texel = 1 / (density * shapes[i]->objects[shapes[i]->object_count - 1].scale);
    }
    parallel_for(count, 1, find_patches, round.tasks);
    while ((round = next_round(&round)).count)
        parallel_for(round.count, 1, run_tasks, &round);
    free(round.order);
    parallel_for(count, 1, gather_charts, shapes);
}
