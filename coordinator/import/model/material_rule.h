/* Applies the job's rules to a document's materials, for both the bake and the export. The index after the last
 * material stands for that of primitives that have none. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "coordinator/job/job.h"

/* Returns the name that rules are matched against. The caller owns it. */
char *material_name(const struct document *document, size_t index);

/* Returns all that applies to the material as one rule: the matching rules of `materials`, or else `override_albedo`
 * if that is given. */
struct material_rule material_rule_of(const struct document *document, size_t index, const struct job *job);

/* Returns the index of a primitive's material. That of the default one is the number of materials. */
size_t material_of_primitive(const struct document *document, const json_t *primitive);

/* Returns a new copy of a material, or of the default one, that goes by the same name. */
json_t *material_copy(const struct document *document, size_t index);
