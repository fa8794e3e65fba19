/* As in Sloan 2017, "Deringing Spherical Harmonics", the least value on the sphere decides how far to window. The
 * window here is one factor on bands 1 and 2. It needs no search, and leaves a face that is turned to a lone sun 95% of
 * its light, where a window that falls with the band, such as a Gaussian, leaves about 85%. */
#include "coordinator/export/dering.h"

enum { BISECTIONS = 24 };

/* A bound on half the linear part's length plus the quadratic part's norm, for radiance that is nowhere negative. */
static const double LARGEST_MULTIPLIER = 4;

/* The least irradiance that windowing aims for, as a share of the mean. It covers the rounding in a reader's sum. */
static const double MARGIN = 1e-4;

/* One channel's irradiance about a unit normal n, over its mean: 1 + linear . n + n . quadratic n. */
struct quadratic_irradiance {
    double linear[3], quadratic[3][3];
};

/* Ramamoorthi and Hanrahan 2001, "An Efficient Representation for Irradiance Environment Maps". */
static struct quadratic_irradiance relative_irradiance(const vec3 harmonics[PROBE_TERMS], uint32_t channel)
{
    static const double factors[PROBE_TERMS] = {0.886227, 1.023327, 1.023327, 1.023327, 0.429043,
                                                0.429043, 0.247708, 0.429043, 0.429043};
    double c[PROBE_TERMS], mean = factors[0] * component(harmonics[0], channel);
    for (int term = 0; term < PROBE_TERMS; term++)
        c[term] = mean > 0 ? factors[term] * component(harmonics[term], channel) / mean : 0;
    return (struct quadratic_irradiance){
        {c[3], c[1], c[2]}, {{c[8] - c[6], c[4], c[7]}, {c[4], -c[8] - c[6], c[5]}, {c[7], c[5], 2 * c[6]}}};
}

/* The Lagrange dual of minimising the irradiance over unit normals, for one multiplier. Where the shifted quadratic
 * form is not positive definite there is none, and the multiplier must rise. */
struct dual {
    double bound; /* on the least irradiance, from below */
    bool rises;   /* with the multiplier */
};

/* Solves (quadratic + multiplier I) n = -linear / 2 by Gaussian elimination. */
static struct dual dual_at(const struct quadratic_irradiance *light, double multiplier)
{
    double rows[3][4], n[3], squared = 0, bound = 1 - multiplier;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            rows[i][j] = light->quadratic[i][j] + (i == j ? multiplier : 0);
        rows[i][3] = -light->linear[i] / 2;
    }
    for (int i = 0; i < 3; i++) {
        if (!(rows[i][i] > 0))
            return (struct dual){-INFINITY, true};
        for (int below = i + 1; below < 3; below++)
            for (int j = 3; j >= i; j--)
                rows[below][j] -= rows[below][i] / rows[i][i] * rows[i][j];
    }
    for (int i = 2; i >= 0; i--) {
        n[i] = rows[i][3];
        for (int j = i + 1; j < 3; j++)
            n[i] -= rows[i][j] * n[j];
        n[i] /= rows[i][i];
        squared += n[i] * n[i];
        bound += light->linear[i] * n[i] / 2;
    }
    return (struct dual){bound, squared > 1};
}

/* The dual of a quadratic on a sphere is concave and has no gap, so its greatest bound is the least irradiance. */
static double least_irradiance(const struct quadratic_irradiance *light)
{
    double low = 0, high = LARGEST_MULTIPLIER, least = -INFINITY;
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = (low + high) / 2;
        struct dual dual = dual_at(light, middle);
        least = fmax(least, dual.bound);
        *(dual.rises ? &low : &high) = middle;
    }
    return least;
}

/* The channels share one factor, so that no light changes its hue. */
void dering_probe(vec3 harmonics[PROBE_TERMS])
{
    double least = MARGIN;
    for (uint32_t channel = 0; channel < 3; channel++) {
        struct quadratic_irradiance light = relative_irradiance(harmonics, channel);
        least = fmin(least, least_irradiance(&light));
    }
    for (int term = 1; term < PROBE_TERMS; term++)
        harmonics[term] = scaled(harmonics[term], (float)((1 - MARGIN) / (1 - least)));
}
