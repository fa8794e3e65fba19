/* The sizes of glTF primitives, taken from their accessors' counts without reading any data. */
#pragma once

#include "coordinator/import/gltf/document.h"

enum { MAX_TRIANGLES = 1 << 27 }; /* that a flat scene stores */

/* The values of a primitive's "mode" that make triangles. Lower values make points and lines. */
enum { MODE_TRIANGLES = 4, MODE_STRIP, MODE_FAN };

size_t primitive_vertex_count(const struct document *document, const json_t *primitive);

/* Returns 0 for points and lines. */
size_t primitive_triangle_count(const struct document *document, const json_t *primitive);
