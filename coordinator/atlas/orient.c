/* Rotates a chart into its smallest bounding box, which has a side along an edge of the convex hull (Freeman and
 * Shapira 1975). */
#include "common/memory.h"
#include "coordinator/atlas/patch.h"

/* The most hull edges that are tried. A hull with more is round, and its short edges make little difference. */
enum { MAX_TRIED = 128 };

static int compare_points(const void *first, const void *second)
{
    point a = *(const point *)first, b = *(const point *)second;
    double difference = creal(a) != creal(b) ? creal(a - b) : cimag(a - b);
    return (difference > 0) - (difference < 0);
}

/* Andrew's monotone chain. The hull ends with its first point again; returns the number of its edges. */
static uint32_t convex_hull(point *points, uint32_t count, point *hull)
{
    qsort(points, count, sizeof *points, compare_points);
    uint32_t length = 0, fixed = 1;
    for (uint32_t i = 0; i < 2 * count - 1; i++) {
        point next = points[i < count ? i : 2 * count - 2 - i];
        while (length > fixed && signed_area((point[]){hull[length - 2], hull[length - 1], next}) <= 0)
            length--;
        hull[length++] = next;
        if (i == count - 1)
            fixed = length;
    }
    return length - 1;
}

static struct bounds2 rotated_bounds(const point *points, uint32_t count, point rotation)
{
    struct bounds2 bounds = bounds_empty();
    for (uint32_t i = 0; i < count; i++)
        bounds = bounds_with(bounds, points[i] * rotation);
    return bounds;
}

/* The box's area includes its padding. That breaks the tie for a right triangle, which then lies along its legs. */
static point best_rotation(const point *hull, uint32_t count, double padding)
{
    double perimeter = 0, skipped = INFINITY, smallest = INFINITY;
    point best = 1;
    for (uint32_t i = 0; i < count; i++)
        perimeter += point_length(hull[i + 1] - hull[i]);
    for (uint32_t i = 0; i < count; i++) {
        skipped += point_length(hull[i + 1] - hull[i]);
        if (count > MAX_TRIED && skipped < perimeter / MAX_TRIED)
            continue;
        skipped = 0;
        point rotation = conj(point_direction(hull[i + 1] - hull[i])),
              size = bounds_size(rotated_bounds(hull, count, rotation));
        double area = (creal(size) + padding) * (cimag(size) + padding);
        if (area < smallest) {
            smallest = area;
            best = rotation;
        }
    }
    return best;
}

point patch_orient(const struct patch *patch, point *uvs)
{
    point *outline = reallocate(NULL, 3 * patch->face_count, sizeof *outline);
    uint32_t count = 0;
    double area = 0;
    for (uint32_t half_edge = 0; half_edge < 3 * patch->face_count; half_edge++) {
        point from = uvs[patch->corners[half_edge]], to = uvs[patch->corners[next_corner(half_edge)]];
        if (patch->twins[half_edge] == NONE) {
            outline[count++] = from;
            area += point_cross(from - outline[0], to - outline[0]) / 2;
        }
    }
    point *hull = allocate(2 * count, sizeof *hull);
    count = convex_hull(outline, count, hull);
    point rotation = best_rotation(hull, count, 2 * patch->texel) * (area > 0 ? sqrt(patch_area(patch) / area) : 1);
    struct bounds2 box = rotated_bounds(hull, count, rotation);
    for (uint32_t i = 0; i < patch->point_count; i++)
        uvs[i] = uvs[i] * rotation - box.low;
    free(hull);
    free(outline);
    return bounds_size(box);
}
