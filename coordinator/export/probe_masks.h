/* The shadowmask at the probes. With it an engine can shadow mixed lamps on objects that have no lightmap, and needs no
 * shadow maps for that. */
#pragma once

#include "common/geometry/occluders.h"

/* Returns SHADOWMASK_CHANNELS bytes for each probe, for the caller to free: 255 if it sees that channel's lamp, or else
 * 0. */
uint8_t *probe_masks_trace(const struct scene *scene, const struct occluders *occluders);
