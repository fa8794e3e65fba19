/* Learns which lamps and emitters really light each cell of the guide, shadows included. */
#pragma once

#include "coordinator/pilot/pilot.h"

/* Gives the scene a cut for each cell. The glimpses lie as the pilot's sightings do, and are used up. */
void cuts_learn(const struct pilot *pilot, struct light_record *light_records, struct guide *guide);
