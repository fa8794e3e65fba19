/* The sun's place in the sky, by the Astronomical Almanac's low-precision formulas. They are good to 0.01 degrees from
 * 1950 to 2050. Refraction is left out. */
#include "coordinator/import/model/atmosphere.h"

#define DEGREE (M_PI / 180)

static const double j2000_seconds = 946728000; /* noon on 2000-01-01, in Unix time */

/* Without a `utc_offset`, the clock is that of the nearest meridian at a whole hour. */
static double days_since_j2000(const struct job_physical_sky *sky)
{
    struct tm date;
    date_read(sky->date, &date);
    double offset = isnan(sky->utc_offset) ? round(sky->longitude / (15 * DEGREE)) : sky->utc_offset;
    return ((double)timegm(&date) - j2000_seconds) / 86400 + (sky->hour - offset) / 24;
}

static vec3 sun_at_place(const struct job_physical_sky *sky)
{
    double days = days_since_j2000(sky), anomaly = (357.528 + 0.9856003 * days) * DEGREE;
    double longitude = (280.460 + 0.9856474 * days + 1.915 * sin(anomaly) + 0.020 * sin(2 * anomaly)) * DEGREE;
    double obliquity = (23.439 - 4e-7 * days) * DEGREE;
    double ascension = atan2(cos(obliquity) * sin(longitude), cos(longitude));
    double declination = asin(sin(obliquity) * sin(longitude));
    double hour_angle = (280.46061837 + 360.98564736629 * days) * DEGREE + sky->longitude - ascension;
    double meridian = cos(declination) * cos(hour_angle);
    return (vec3){-cos(declination) * sin(hour_angle),
                  sin(sky->latitude) * sin(declination) + cos(sky->latitude) * meridian,
                  sin(sky->latitude) * meridian - cos(sky->latitude) * sin(declination)};
}

vec3 sun_position(const struct job_environment *environment)
{
    const double *way = environment->physical.direction;
    double length = sqrt(way[0] * way[0] + way[1] * way[1] + way[2] * way[2]);
    vec3 sun = isnan(way[0]) ? sun_at_place(&environment->physical)
                             : (vec3){-way[0] / length, -way[1] / length, -way[2] / length};
    double turn = isnan(environment->rotation) ? 0 : environment->rotation;
    return (vec3){sun.x * cos(turn) + sun.z * sin(turn), sun.y, sun.z * cos(turn) - sun.x * sin(turn)};
}
