/* A piece of a surface on its way to becoming a chart. It has its own copy of all that a thread needs for that. */
#pragma once

#include "common/plane.h"

/* Side k of a face runs from its corner k to the next. Both are numbered 3 * face + k in their patch. */
struct patch_face {
    uint32_t triangle; /* of the shape */
    float area;
    vec3 normal;
    uint8_t hard_edges; /* a bit for each side where the surface goes on, and its light does not */
};

struct patch {
    struct patch_face *faces; /* all four owned */
    vec3 *points;
    uint32_t *corners; /* for each corner, its point */
    uint32_t *twins;   /* for each side, the side that a chart may join it to, or NONE */
    uint32_t face_count, point_count;
    float texel; /* the side of one, in the units of the points */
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

/* A unit vector in the face's plane, from the side towards the third corner. */
static inline vec3 half_edge_inward(const struct patch *patch, uint32_t half_edge)
{
    vec3 along = minus(corner_point(patch, next_corner(half_edge)), corner_point(patch, half_edge));
    return normalised(cross3(patch->faces[half_edge / 3].normal, along));
}

/* A face with no area if the triangle has none that rounding could not explain. */
struct patch_face face_of(vec3 a, vec3 b, vec3 c, uint32_t triangle);

double patch_area(const struct patch *patch);
double patch_perimeter(const struct patch *patch);

/* By area. Its length is 1 for a flat patch and 0 for a closed one. */
vec3 patch_mean_normal(const struct patch *patch);

/* For each face the number of its connected part, where faces connect if they have the same label. NULL labels are all
 * alike. The caller frees the result. */
uint32_t *patch_find_parts(const struct patch *patch, const uint8_t *labels, uint32_t *part_count);

struct patch_list {
    struct patch *items; /* owned */
    size_t count;
};

/* Adds a copy of each of those parts that has some area. */
void patch_divide(const struct patch *patch, const uint8_t *labels, struct patch_list *parts);

/* Adds two or more parts of a patch of several faces: split in line with side `along`, or if that is NONE wherever
 * makes them easiest to flatten. */
void patch_split(const struct patch *patch, uint32_t along, struct patch_list *parts);

/* A copy that is cut open into a disc along short paths. False, with no copy, if there is nothing to cut. */
bool patch_cut_to_disc(const struct patch *patch, struct patch *slit);

/* The next five take or give a place in the plane for each point. */

/* As rigid as possible. Gives up early if the stretch is not going to come under `tolerance`. */
void patch_parameterise_arap(const struct patch *patch, double tolerance, point *uvs);

/* About the root mean square of the relative change in length, at the best scale; infinite if a face is flipped. */
double patch_stretch(const struct patch *patch, const point *uvs);

/* Whether the outline crosses itself, or brings places that are far apart on the surface within a filter's reach. */
bool patch_overlaps(const struct patch *patch, const point *uvs);

/* A side that faces another across a long slot too narrow for a filter, such as a thin wall leaves in a floor; or NONE.
 */
uint32_t patch_find_slot(const struct patch *patch, const point *uvs);

/* Scales the places to the patch's area, and turns them into their smallest box, from the origin. Returns its size. */
point patch_orient(const struct patch *patch, point *uvs);

void patch_free(struct patch *patch);
