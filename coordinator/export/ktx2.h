/* Writes KTX 2 files, without supercompression. */
#pragma once

#include "common/memory.h"
#include "coordinator/export/export.h"

/* `encoding` is ENCODING_KTX2 for RGB9E5, ENCODING_BC6H or ENCODING_ASTC. The largest level is first. */
struct bytes ktx2_write(enum encoding encoding, uint32_t width, uint32_t height, const struct bytes *levels,
                        uint32_t level_count);
