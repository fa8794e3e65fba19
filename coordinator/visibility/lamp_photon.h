/* Rough photons from lamps, for finding where their light goes. */
#pragma once

#include "common/geometry/occluders.h"
#include "coordinator/visibility/walk.h"

struct lamp_photon {
    struct random_walk walk; /* which has taken no step */
    float lumens;            /* if it were the lamp's only one; 0 if it hits nothing */
    float lux;               /* of the lamp where it first lands, on a plane that faces the lamp */
};

/* `bounds` are the occluders'. `owner` is the scene that has the light's profile and cookie. It must be no sun. */
struct lamp_photon lamp_photon_create(const struct occluders *occluders, struct box bounds, const struct scene *owner,
                                      const struct light *light, uint32_t seed);
