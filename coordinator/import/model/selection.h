/* Carries out the limits of rules: `material` and `box` in `objects`, and `node` and `box` in `materials`. The document
 * is rewritten so that each such rule takes whole primitives, and later stages need only read a list of rules from a
 * primitive or a material. It looks the same. */
#pragma once

#include "coordinator/import/model/model.h"

/* Under this key a primitive lists rules of `objects`, to be applied over its node's. A material lists the limited
 * rules of `materials` that apply to it. */
#define KEY_RULES "lightfarm_rules"

bool job_has_limited_rules(const struct job *job);

/* Makes a changed copy of the document, which must be freed after a failure too. */
bool selection_apply(const struct document *document, const struct job *job, struct document *result,
                     struct warnings *warnings, struct error *error);
