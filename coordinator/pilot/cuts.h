/* Learns which lamps and emitters really light each cell of the guide, shadows included. */
#pragma once

#include "coordinator/pilot/pilot.h"

/* Gives the guide a cut of the light tree for each cell. The light records are ordered as the pilot's radiance records
 * are, and are overwritten. */
void cuts_learn(const struct pilot *pilot, struct light_record *light_records, struct guide *guide);
