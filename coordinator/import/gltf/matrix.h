/* Affine transforms in double precision, which a scene far from its origin needs. */
#pragma once

#include <jansson.h>

#include "kernels/vector.h"

struct matrix {
    double rows[3][4];
};

extern const struct matrix matrix_identity;

/* Reads sixteen numbers in column-major order, as glTF has them. */
struct matrix matrix_from_columns(const double columns[16]);

/* Returns the transform from a node's space to its parent's. */
struct matrix matrix_of_node(const json_t *node);

/* Applies `inner` first. */
struct matrix matrix_product(const struct matrix *outer, const struct matrix *inner);
double matrix_determinant(const struct matrix *matrix);

/* Returns the inverse transpose times the determinant, with no translation. */
struct matrix matrix_cofactors(const struct matrix *matrix);

/* Returns the inverse transpose, up to a positive factor. */
struct matrix matrix_for_normals(const struct matrix *matrix);

static inline void matrix_apply(const double rows[3][4], vec3 point, double result[3])
{
    for (int i = 0; i < 3; i++)
        result[i] = rows[i][0] * point.x + rows[i][1] * point.y + rows[i][2] * point.z + rows[i][3];
}

/* Returns zero if the vector has no length or is not finite. */
vec3 unit_vector(const double vector[3]);

/* Transforms a direction, and normalises it. */
vec3 matrix_apply_to_direction(const struct matrix *matrix, vec3 direction);
