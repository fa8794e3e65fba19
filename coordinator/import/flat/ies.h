/* Photometric files: IES LM-63, from 1986 to 2019. */
#pragma once

#include "common/error.h"
#include "kernels/scene.h"

/* Numbers in rising order, in degrees. */
struct ies_angles {
    const double *values;
    uint32_t count;
};

/* Type C measures from the nadir, and anticlockwise round it as seen from above. A and B measure upwards and to the
 * right from the lamp's aim, as latitude and longitude: A with its poles above and below, and B to either side. */
enum photometry { TYPE_C = 1, TYPE_B, TYPE_A };

struct ies {
    enum photometry type;
    double *numbers; /* all of the file's, in which the lists below lie; owned */
    struct ies_angles vertical, horizontal;
    const double *candela; /* for each horizontal angle, at each vertical one */
    double multiplier;     /* on those, with the ballast's factor */
    struct ies_angles tilts;
    const double *tilt_factors;
};

/* `name` is for messages. After a failure there is nothing to free. */
bool ies_parse(const char *name, const char *text, struct ies *ies, struct error *error);
void ies_free(struct ies *ies);

/* An even grid that holds the file's own angles if one can, and else lies well between them. */
struct profile ies_grid(const struct ies *ies);

/* Fills the grid with candela, a row at a time. */
void ies_resample(const struct ies *ies, struct profile grid, float *values);

/* What the lamp loses when the fixture's nadir points this way, and not straight down. */
float ies_tilt_factor(const struct ies *ies, vec3 nadir);
