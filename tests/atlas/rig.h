/* Models built by hand, and measurements of their layouts that share no code with the atlas. */
#pragma once

#include "coordinator/atlas/atlas.h"
#include "tests/support/test.h"

struct rig {
    struct model model;
    struct job job;
    struct atlas atlas;
    struct layout layout;
    struct warnings warnings;
    struct error error;
    size_t first_of_mesh; /* the first primitive of the current mesh */
};

/* The rig starts with the default settings, and a current mesh of one empty primitive. */
struct rig rig_create(double density);
void rig_free(struct rig *rig);

void rig_next_mesh(struct rig *rig);
void rig_next_primitive(struct rig *rig);

/* These add to the current primitive. No two triangles share a vertex. */
void rig_triangle(struct rig *rig, vec3 a, vec3 b, vec3 c);
void rig_quad(struct rig *rig, vec3 corner, vec3 along, vec3 across); /* faces along x across */
void rig_floor(struct rig *rig, vec3 corner, float width, float depth);
void rig_box(struct rig *rig, vec3 corner, vec3 size);

/* A surface over the unit square. A smooth one has normals, and is alone in its primitive. */
typedef vec3 formula(float u, float v);
void rig_surface(struct rig *rig, formula *place, int u_steps, int v_steps, bool smooth);
formula rig_ball, rig_tube;

/* Gives the last quad a rectangle of TEXCOORD_1. */
void rig_quad_uvs(struct rig *rig, vec2 corner, vec2 size);

/* Puts the current mesh at a new node called "thing". Returns the first instance, valid until the next call. */
struct instance *rig_place(struct rig *rig, vec3 scale);

bool rig_try(struct rig *rig);

/* Builds the atlas and the layout, and checks the invariants of every layout. */
void rig_build(struct rig *rig);

/* Checks that a built rig's charts are the padding apart, and that no two UV triangles overlap. */
void rig_check_apart(const struct rig *rig);

double uv_triangle_area(const struct uv_triangle *uv_triangle);                            /* in texels, signed */
vec3 rig_corner(const struct rig *rig, const struct uv_triangle *uv_triangle, int corner); /* in the world */
uint32_t rig_chart_count(const struct rig *rig);
uint32_t rig_chart_of(const struct rig *rig, uint32_t triangle);
double rig_occupancy(const struct rig *rig);
bool rig_warned(const struct rig *rig, const char *words);

/* Returns the fraction of the surface where some direction is stretched by more than this factor. */
double rig_share_stretched(const struct rig *rig, double factor);

/* How many points of a lattice with this step lie within `reach` of two charts. */
size_t rig_count_shared(const struct rig *rig, double step, double reach);
