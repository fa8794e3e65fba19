/* Compresses a page and its mipmaps as BC6H or ASTC, in KTX 2. */
#pragma once

#include "coordinator/export/export.h"
#include "coordinator/export/mipmaps.h"

/* How far the charts' texels in the first level are from their true light. */
struct block_error {
    double squares; /* the sum of the squared relative errors */
    size_t count;
};

/* `white` is the value at which white paint comes out as 1. */
struct bytes block_page_encode(const struct mipmaps *mipmaps, enum encoding encoding, float white,
                               struct block_error *error);
