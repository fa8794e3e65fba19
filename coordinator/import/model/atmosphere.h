/* The light of the sun and of a clear sky, as seen from the ground. */
#pragma once

#include "coordinator/job/job.h"

/* Returns the unit direction towards the sun of a physical sky. North is -Z and east is +X, before its `rotation`. */
vec3 sun_position(const struct job_environment *environment);

/* Returns the lux on a plane that faces the sun. `haze` is the aerosols' optical depth at the zenith. */
vec3 atmosphere_sunlight(vec3 sun, double haze);

/* Returns an equirectangular image of the sky without the sun's disc, in nits, for the caller to free. */
vec3 *atmosphere_sky(vec3 sun, double haze, uint32_t width, uint32_t height);
