/* Fits the meshes' encoding to what an engine reads. */
#pragma once

#include "coordinator/export/settings.h"

/* Stores as floats the attributes that need KHR_mesh_quantization. */
bool meshes_dequantize(struct document *document, struct error *error);

/* Gives each of the meshes' accessors a bufferView of its own. Keeps normals and tangents in bytes if they came so.
 * Stores lightmap UVs in 16 bits where that is precise enough. Prune the document afterwards, and then call
 * meshes_compress. */
bool meshes_prepare_compression(const struct export_settings *settings, struct document *document, struct error *error);

/* Applies EXT_meshopt_compression. It loses nothing but the last bit of directions in bytes. */
void meshes_compress(struct document *document);
