/* The shapes that the demo is built from, in metres. Flat ones stand in the XY plane. */
#pragma once

#include "jobs/sketch/sketch.h"

#define BAY 3.0f    /* from one column to the next */
#define SPRING 2.3f /* the height at which arches start */
#define CEILING 4.3f

/* An arc's band of a solid about the Z axis, from angle 0 to `sweep`, with u running along it. */
struct shape ring(float inner, float outer, float depth, float sweep);

/* The wall over a round opening whose centre is at the origin: up to `height`, and one bay wide. */
struct shape spandrels(float radius, float height, float depth);

/* The wall under such an opening. */
struct shape apron(float radius, float height, float depth);

/* A sector of a disc, with UVs that the whole disc would fit. */
struct shape pane(float radius, float sweep);

/* Diagonal slats that fill an arch and the opening under it. */
struct shape lattice(float radius, float height);

struct shape column(void);
struct shape corbel(void); /* a column's head alone */
struct shape jar(void);
struct shape flowerpot(void);
struct shape fountain(void);
struct shape crown(float radius, float stretch); /* of a tree */
struct shape bench(void);
struct shape lantern_frame(float chain);
struct shape lantern_glass(void);

/* Gives a shape UVs that are projected along the world's axes and repeat every `period`. */
struct shape tiled(struct shape shape, float period);

/* Adds a matte material of one colour, and returns its index. */
int paint(struct sketch *sketch, const char *name, float red, float green, float blue);

/* Adds an instance of a mesh, turned about +Y and scaled by `size`. */
void place(struct sketch *sketch, const char *name, int mesh, vec3 at, float degrees, float size);
