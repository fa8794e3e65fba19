#include "coordinator/import/gltf/matrix.h"

#include "coordinator/import/gltf/gltf.h"

const struct matrix matrix_identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

struct matrix matrix_from_columns(const double columns[16])
{
    struct matrix matrix;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            matrix.rows[row][column] = columns[4 * column + row];
    return matrix;
}

struct matrix matrix_of_node(const json_t *node)
{
    if (json_object_get(node, "matrix")) {
        double columns[16] = {0};
        gltf_numbers(node, "matrix", columns, 16);
        return matrix_from_columns(columns);
    }
    double translation[3] = {0}, rotation[4] = {0, 0, 0, 1}, scale[3] = {1, 1, 1};
    gltf_numbers(node, "translation", translation, 3);
    gltf_numbers(node, "rotation", rotation, 4);
    gltf_numbers(node, "scale", scale, 3);
    double x = rotation[0], y = rotation[1], z = rotation[2], w = rotation[3];
    double squared = x * x + y * y + z * z + w * w, two = squared > 0 ? 2 / squared : 0;
    struct matrix matrix = {{
        {1 - two * (y * y + z * z), two * (x * y - z * w), two * (x * z + y * w), translation[0]},
        {two * (x * y + z * w), 1 - two * (x * x + z * z), two * (y * z - x * w), translation[1]},
        {two * (x * z - y * w), two * (y * z + x * w), 1 - two * (x * x + y * y), translation[2]},
    }};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            matrix.rows[row][column] *= scale[column];
    return matrix;
}

struct matrix matrix_product(const struct matrix *outer, const struct matrix *inner)
{
    struct matrix product;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++) {
            double sum = column == 3 ? outer->rows[row][3] : 0;
            for (int i = 0; i < 3; i++)
                sum += outer->rows[row][i] * inner->rows[i][column];
            product.rows[row][column] = sum;
        }
    return product;
}

static double cofactor(const struct matrix *matrix, int row, int column)
{
    const double *next = matrix->rows[(row + 1) % 3], *last = matrix->rows[(row + 2) % 3];
    return next[(column + 1) % 3] * last[(column + 2) % 3] - next[(column + 2) % 3] * last[(column + 1) % 3];
}

double matrix_determinant(const struct matrix *matrix)
{
    const double *first = matrix->rows[0];
    return first[0] * cofactor(matrix, 0, 0) + first[1] * cofactor(matrix, 0, 1) + first[2] * cofactor(matrix, 0, 2);
}

struct matrix matrix_cofactors(const struct matrix *matrix)
{
    struct matrix result = {0};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            result.rows[row][column] = cofactor(matrix, row, column);
    return result;
}

struct matrix matrix_for_normals(const struct matrix *matrix)
{
    struct matrix result = matrix_cofactors(matrix);
    double side = matrix_determinant(matrix) < 0 ? -1 : 1;
    for (int i = 0; i < 9; i++)
        result.rows[i / 3][i % 3] *= side;
    return result;
}

vec3 unit_vector(const double vector[3])
{
    double length = sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
    if (!(length > 0 && isfinite(length)))
        return (vec3){0};
    return (vec3){vector[0] / length, vector[1] / length, vector[2] / length};
}

vec3 matrix_apply_to_direction(const struct matrix *matrix, vec3 direction)
{
    double turned[3];
    for (int i = 0; i < 3; i++) {
        const double *row = matrix->rows[i];
        turned[i] = row[0] * direction.x + row[1] * direction.y + row[2] * direction.z;
    }
    return unit_vector(turned);
}
