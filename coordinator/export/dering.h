/* Keeps a probe from giving negative light. */
#pragma once

#include "kernels/terms.h"

/* Nine harmonics ring below zero opposite a strong light. This windows a probe's RGB radiance just far enough that no
 * normal gets negative irradiance in any channel. The mean stays, and so does all of a probe that does not ring. */
void dering_probe(vec3 harmonics[PROBE_TERMS]);
