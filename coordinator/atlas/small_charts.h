/* A speck or a thin strip takes far more padding than texels. So such charts lie on top of each other and share their
 * texels, if they are as long, lie side by side and face the same way. */
#pragma once

#include "coordinator/atlas/welded_mesh.h"

/* Returns each chart's slot, for the caller to free. Charts that share their texels have the same one. It may turn a
 * fit by half a turn. `shares` are of `density`, which is in texels per unit of the mesh. Places that share a texel are
 * at most `reach` texels apart. */
uint32_t *share_texels(const struct welded_mesh *mesh, const struct chart_set *charts, struct texel_fit *fits,
                       const float *shares, double density, float reach, size_t *slot_count);
