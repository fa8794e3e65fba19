#include "coordinator/atlas/patch.h"

#include <float.h>
#include <string.h>

#include "common/grouping.h"
#include "common/memory.h"

/* These are a triangle's height as a fraction of its length. */
static const double THINNEST = 1e-9;
static const double SLIVER = 1e-4; /* A thinner triangle may be three collinear points, rounded. */

/* Bounds how far rounding the corners to floats can move one of them across the opposite edge. */
static double rounding_across(vec3 a, vec3 b, vec3 c, vec3 normal)
{
    vec3 across = normalised(cross3(normal, minus(length3(minus(b, a)) > length3(minus(c, a)) ? b : c, a)));
    return FLT_EPSILON * dot3(abs3(across), max3(abs3(a), max3(abs3(b), abs3(c))));
}

struct patch_face face_of(vec3 a, vec3 b, vec3 c, uint32_t triangle)
{
    double ux = (double)b.x - a.x, uy = (double)b.y - a.y, uz = (double)b.z - a.z;
    double vx = (double)c.x - a.x, vy = (double)c.y - a.y, vz = (double)c.z - a.z;
    double x = uy * vz - uz * vy, y = uz * vx - ux * vz, z = ux * vy - uy * vx, twice = sqrt(x * x + y * y + z * z);
    double length = sqrt(max_double(ux * ux + uy * uy + uz * uz, vx * vx + vy * vy + vz * vz)), height = twice / length;
    vec3 normal = {x / twice, y / twice, z / twice};
    if (height > SLIVER * length || (height > THINNEST * length && height > rounding_across(a, b, c, normal)))
        return (struct patch_face){.triangle = triangle, .area = twice / 2, .normal = normal};
    return (struct patch_face){.triangle = triangle};
}

double patch_area(const struct patch *patch)
{
    double area = 0;
    for (uint32_t i = 0; i < patch->face_count; i++)
        area += patch->faces[i].area;
    return area;
}

double patch_perimeter(const struct patch *patch)
{
    double perimeter = 0;
    for (uint32_t half_edge = 0; half_edge < 3 * patch->face_count; half_edge++)
        perimeter += patch->twins[half_edge] == NONE ? half_edge_length(patch, half_edge) : 0;
    return perimeter;
}

vec3 patch_mean_normal(const struct patch *patch)
{
    double x = 0, y = 0, z = 0, area = patch_area(patch);
    for (const struct patch_face *face = patch->faces; face < patch->faces + patch->face_count; face++) {
        x += (double)face->normal.x * face->area;
        y += (double)face->normal.y * face->area;
        z += (double)face->normal.z * face->area;
    }
    return (vec3){x / area, y / area, z / area};
}

uint32_t *patch_find_parts(const struct patch *patch, const uint8_t *labels, uint32_t *part_count)
{
    uint32_t *parts = sets_create(patch->face_count);
    for (uint32_t half_edge = 0; half_edge < 3 * patch->face_count; half_edge++) {
        uint32_t twin = patch->twins[half_edge];
        if (twin < half_edge && (!labels || labels[half_edge / 3] == labels[twin / 3]))
            sets_join(parts, half_edge / 3, twin / 3);
    }
    *part_count = sets_number(parts, patch->face_count);
    return parts;
}

/* Maps a patch's faces and points to their indices in its parts. */
struct patch_remap {
    uint32_t *parts, *faces; /* for each face: its part, and its index there */
    uint32_t *points;        /* each point's index in the current part; reset to NONE after each part */
};

static struct patch copy_part(const struct patch *patch, const uint32_t *faces, uint32_t count,
                              struct patch_remap remap)
{
    struct patch part = {.faces = allocate(count, sizeof *part.faces),
                         .corners = allocate(3 * count, sizeof *part.corners),
                         .twins = allocate(3 * count, sizeof *part.twins),
                         .face_count = count,
                         .texel = patch->texel};
    for (uint32_t i = 0; i < count; i++) {
        part.faces[i] = patch->faces[faces[i]];
        remap.faces[faces[i]] = i;
    }
    for (uint32_t i = 0; i < 3 * count; i++) {
        uint32_t corner = 3 * faces[i / 3] + i % 3, twin = patch->twins[corner];
        uint32_t *index = &remap.points[patch->corners[corner]];
        if (*index == NONE)
            *index = part.point_count++;
        part.corners[i] = *index;
        bool inside = twin != NONE && remap.parts[twin / 3] == remap.parts[corner / 3];
        part.twins[i] = inside ? 3 * remap.faces[twin / 3] + twin % 3 : NONE;
    }
    part.points = allocate(part.point_count, sizeof *part.points);
    for (uint32_t i = 0; i < 3 * count; i++) {
        uint32_t source = patch->corners[3 * faces[i / 3] + i % 3];
        part.points[part.corners[i]] = patch->points[source];
        remap.points[source] = NONE;
    }
    return part;
}

void patch_divide(const struct patch *patch, const uint8_t *labels, struct patch_list *parts)
{
    uint32_t count;
    struct patch_remap remap = {patch_find_parts(patch, labels, &count), allocate(patch->face_count, sizeof(uint32_t)),
                                allocate(patch->point_count, sizeof(uint32_t))};
    memset(remap.points, 0xff, patch->point_count * sizeof(uint32_t));
    struct buckets members = buckets_sort(remap.parts, patch->face_count, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *faces = members.items + members.starts[i];
        if (patch->faces[faces[0]].area > 0)
            APPEND(parts->items, parts->count,
                   copy_part(patch, faces, members.starts[i + 1] - members.starts[i], remap));
    }
    buckets_free(&members);
    free(remap.parts);
    free(remap.faces);
    free(remap.points);
}

void patch_free(struct patch *patch)
{
    free(patch->faces);
    free(patch->points);
    free(patch->corners);
    free(patch->twins);
    *patch = (struct patch){0};
}
