/* Finds the bright spots of a scene (kernels/bright_spots.h). */
#pragma once

#include "coordinator/pilot/pilot.h"

struct found_spot {
    struct bright_spot spot;
    float candela; /* roughly, towards a surface that faces it */
    uint32_t key;  /* of the guide's cell at its centre, for a hot spot */
};

struct found_spots {
    struct found_spot *at; /* owned */
    size_t count;
};

/* Both add the spots that are much smaller than the guide's cells. */
void find_hot_spots(const struct pilot *pilot, struct found_spots *spots);
void find_sky_openings(const struct pilot *pilot, struct found_spots *spots);
