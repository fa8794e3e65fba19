/* Drops the accessors and bytes that nothing in a document refers to. */
#pragma once

#include "coordinator/import/gltf/document.h"

/* Fills an empty `pruned`. */
void document_prune(const struct document *document, struct document *pruned);
