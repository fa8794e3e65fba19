/* PNG copies of Basis Universal textures. An archive keeps them, so that reading it needs no `basisu`. */
#pragma once

#include "coordinator/import/load/loader.h"

/* Gives each Basis Universal texture that a bake may read a PNG as its fallback. A texture that cannot be decoded is
 * skipped here, and fails only a bake that needs it. */
bool basis_add_fallbacks(struct loader *loader);

/* Removes those fallbacks for an export. Their bufferViews stay in the document. */
void basis_drop_fallbacks(struct document *document);
