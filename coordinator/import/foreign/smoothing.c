#include "coordinator/import/foreign/smoothing.h"

#include "common/memory.h"
#include "coordinator/import/foreign/polygon.h"

static const float FLAT = 1e-4f; /* the largest angle to the face's normal, in radians, that counts as flat */

/* A face's angle-weighted normal at one of its corners. */
struct corner_contribution {
    uint64_t key; /* the vertex and the group */
    size_t corner;
    vec3 weighted;
};

static size_t face_end(const struct smooth_corner *corners, size_t first, size_t count)
{
    while (++first < count && !corners[first].starts_face)
        continue;
    return first;
}

/* Returns a polygon's interior angle at a corner. Of repeated corners, only the first gets the angle. */
static float angle_at(const vec3 *points, size_t count, size_t corner, vec3 normal)
{
    vec3 back = minus(points[(corner + count - 1) % count], points[corner]), on = {0};
    if (length3(back) == 0)
        return 0;
    for (size_t i = 1; i < count && length3(on) == 0; i++)
        on = minus(points[(corner + i) % count], points[corner]);
    vec3 across = cross3(normalised(on), normalised(back));
    float angle = atan2f(length3(across), dot3(normalised(on), normalised(back)));
    return count > 3 && dot3(across, normal) < 0 ? 2 * PI - angle : angle;
}

/* Also sets each corner's normal to its face's, as a starting value. */
static struct corner_contribution *list_contributions(const vec3 *positions, struct smooth_corner *corners,
                                                      size_t count)
{
    struct corner_contribution *contributions = allocate(count, sizeof *contributions);
    vec3 *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++)
        points[i] = positions[corners[i].vertex];
    for (size_t first = 0, end; first < count; first = end) {
        end = face_end(corners, first, count);
        vec3 normal = polygon_normal(points + first, end - first);
        for (size_t i = first; i < end; i++) {
            float angle = angle_at(points + first, end - first, i - first, normal);
            corners[i].normal = normal;
            contributions[i] = (struct corner_contribution){(uint64_t)corners[i].vertex << 32 | corners[i].group, i,
                                                            scaled(normal, angle)};
        }
    }
    free(points);
    return contributions;
}

static int compare_contributions(const void *left, const void *right)
{
    const struct corner_contribution *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->corner > b->corner) - (a->corner < b->corner);
}

void smoothing_find_normals(const vec3 *positions, struct smooth_corner *corners, size_t count)
{
    struct corner_contribution *contributions = list_contributions(positions, corners, count);
    qsort(contributions, count, sizeof *contributions, compare_contributions);
    bool *bent = allocate(count, sizeof *bent);
    for (size_t first = 0, end = 0; first < count; first = end) {
        vec3 sum = {0};
        for (; end < count && contributions[end].key == contributions[first].key; end++)
            sum = plus(sum, contributions[end].weighted);
        for (size_t i = first; i < end; i++) {
            vec3 *normal = &corners[contributions[i].corner].normal;
            /* Faces that lie back to back cancel, and keep their own normals. */
            if (!(dot3(sum, *normal) > 1e-3f * length3(contributions[i].weighted) + 1e-5f))
                continue;
            bent[contributions[i].corner] = length3(minus(normalised(sum), *normal)) > FLAT;
            *normal = normalised(sum);
        }
    }
    for (size_t first = 0, end; first < count; first = end) {
        end = face_end(corners, first, count);
        size_t straight = first;
        while (straight < end && !bent[straight])
            straight++;
        for (size_t i = first; straight == end && i < end; i++)
            corners[i].normal = splat(0);
    }
    free(bent);
    free(contributions);
}
