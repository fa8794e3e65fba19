/* Gives texels to the backs of double-sided triangles. A lightmap lights one side of a triangle, so the document is
 * rewritten to have a front face wherever light is wanted. It looks the same, and later stages deal only with front
 * faces. */
#pragma once

#include "coordinator/import/model/model.h"

/* The archive keeps these values. */
enum lit_sides {
    LIT_FRONT,        /* the triangle stays as it is */
    LIT_BACK,         /* it is reversed */
    LIT_BOTH,         /* it becomes two single-sided triangles, back to back */
    LIT_FRONT_CULLED, /* it becomes single-sided, since the mesh has a reversed triangle in the same place */
};

/* Consecutive triangles of one of the document's primitives. */
struct side_run {
    uint32_t mesh, primitive;
    uint32_t first_triangle, triangle_count;
    uint32_t lit; /* an enum lit_sides */
};

/* Triangles that no run names are LIT_FRONT. A zeroed one is empty. */
struct sides {
    struct side_run *runs; /* owned; those of a primitive follow each other */
    size_t run_count;
    double back_share; /* the plainly visible backs, as a fraction of the scene's area; not kept in archives */
};

/* Makes a changed copy of the model's document, which must be freed after a failure too. Fails if the runs, read from a
 * file, do not fit the model. */
bool sides_apply(const struct document *document, const struct model *model, const struct sides *sides,
                 struct document *result, struct error *error);
