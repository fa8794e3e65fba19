/* What the job makes of each of a document's materials, for the bake and the export alike.
 * The index after the last stands for the material of primitives that have none. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "coordinator/job/job.h"

/* What rules know it by. Owned by the caller. */
char *material_name(const struct document *document, size_t index);

/* All that applies to it as one rule: those of `materials` that fit, or `override_albedo`. */
struct material_rule material_rule_of(const struct document *document, size_t index, const struct job *job);
