/* Reads IES LM-63 photometric files, in the versions from 1986 to 2019, and resamples them. */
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
    double *numbers; /* owned; all the file's numbers, into which the lists below point */
    struct ies_angles vertical, horizontal;
    const double *candela; /* for each horizontal angle, at each vertical one */
    double multiplier;     /* on the candela values, including the ballast factor */
    struct ies_angles tilts;
    const double *tilt_factors;
};

/* `name` is for messages. After a failure there is nothing to free. */
bool ies_parse(const char *name, const char *text, struct ies *ies, struct error *error);
void ies_free(struct ies *ies);

/* Chooses a regular grid that contains the file's own angles if it can, and is otherwise much finer than they
 * are. */
struct profile ies_grid(const struct ies *ies);

/* Fills the grid with candela, a row at a time. */
void ies_resample(const struct ies *ies, struct profile grid, float *values);

/* Returns the factor on the lamp's output when its nadir points this way instead of straight down. */
float ies_tilt_factor(const struct ies *ies, vec3 nadir);
