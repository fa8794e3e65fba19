/* Loads a scene file in any supported format as a self-contained glTF document. */
#pragma once

#include "coordinator/import/gltf/document.h"

/* Reads glTF, OBJ, FBX or PLY. After a failure the document still lists its sources, and must be freed. */
bool document_load(const char *path, struct document *document, struct warnings *warnings, struct error *error);

/* Reads a .glb from memory, and opens no file. `name` is for messages. */
bool document_from_glb(const char *name, struct bytes glb, struct document *document, struct error *error);
