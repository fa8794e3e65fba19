/* A patch is a half-edge mesh of a part of a surface, which is flattened into a chart or split further. It owns
 * copies of all its data, so that each thread can work on its own. */
#pragma once

#include "common/plane.h"

/* Half-edge k of a face runs from its corner k to the next corner. Both have the index 3 * face + k in the patch. */
struct patch_face {
    uint32_t triangle; /* in the welded mesh */
    float area;
    vec3 normal;
    uint8_t hard_edges; /* a bit for each half-edge where the surface continues but its lighting is discontinuous */
};

struct patch {
    struct patch_face *faces; /* This and the next three arrays are owned. */
    vec3 *points;
    uint32_t *corners; /* for each corner, its point */
    uint32_t *twins;   /* for each half-edge, the opposite one if a chart may join the two, or NONE */
    uint32_t face_count, point_count;
    float texel; /* the side of a texel, in the units of the points */
};

static inline uint32_t next_corner(uint32_t corner)
{
    return corner % 3 == 2 ? corner - 2 : corner + 1;
}

static inline vec3 corner_point(const struct patch *patch, uint32_t corner)
{
    return patch->points[patch->corners[corner]];
}

static inline float half_edge_length(const struct patch *patch, uint32_t half_edge)
{
    return length3(minus(corner_point(patch, next_corner(half_edge)), corner_point(patch, half_edge)));
}

/* Returns a unit vector in the face's plane that points from the half-edge towards the third corner. */
static inline vec3 half_edge_inward(const struct patch *patch, uint32_t half_edge)
{
    vec3 along = minus(corner_point(patch, next_corner(half_edge)), corner_point(patch, half_edge));
    return normalised(cross3(patch->faces[half_edge / 3].normal, along));
}

/* The face's area is 0 if the triangle is degenerate to within rounding. */
struct patch_face face_of(vec3 a, vec3 b, vec3 c, uint32_t triangle);

double patch_area(const struct patch *patch);
double patch_perimeter(const struct patch *patch);

/* Returns the area-weighted mean normal, whose length is 1 for a flat patch and 0 for a closed one. */
vec3 patch_mean_normal(const struct patch *patch);

/* Returns each face's connected component, in an array that the caller frees. Neighbours connect if they have the
 * same label, or always if `labels` is NULL. */
uint32_t *patch_find_parts(const struct patch *patch, const uint8_t *labels, uint32_t *part_count);

struct patch_list {
    struct patch *items; /* owned */
    size_t count;
};

/* Appends a copy of each such component that has an area. */
void patch_divide(const struct patch *patch, const uint8_t *labels, struct patch_list *parts);

/* Splits a patch of several faces, and appends two or more parts. The cut follows the line of half-edge `along`, or
 * if that is NONE goes where the parts are easiest to flatten. */
void patch_split(const struct patch *patch, uint32_t along, struct patch_list *parts);

/* Makes a copy that is cut open into a disc along short paths. Returns false, and no copy, if there is nothing to
 * cut. */
bool patch_cut_to_disc(const struct patch *patch, struct patch *slit);

/* The next five functions read or write `uvs`, which has one entry for each of the patch's points. */

/* Flattens the patch as rigidly as possible. Gives up early if the stretch is not going to fall below
 * `tolerance`. */
void patch_parameterise_arap(const struct patch *patch, double tolerance, point *uvs);

/* Returns roughly the root mean square of the relative change in length, at the best scale. It is infinite if a face
 * is flipped, or a visible one is badly distorted. */
double patch_stretch(const struct patch *patch, const point *uvs);

/* Returns whether the boundary crosses itself, or brings points that are far apart on the surface within a filter's
 * radius. */
bool patch_overlaps(const struct patch *patch, const point *uvs);

/* Returns a half-edge that faces another across a long slot narrower than a filter, such as a thin wall leaves in a
 * floor, or NONE. */
uint32_t patch_find_slot(const struct patch *patch, const point *uvs);

/* Scales the UVs to the patch's area, and rotates them into their smallest bounding box, at the origin. Returns the
 * box's size. */
point patch_orient(const struct patch *patch, point *uvs);

void patch_free(struct patch *patch);
