/* Integrates Planck's law against the CIE 1931 observer, in the fit of Wyman, Sloan and Shirley 2013, "Simple Analytic
 * Approximations to the CIE XYZ Color Matching Functions". Wavelengths are in nanometres. */
#include "coordinator/import/model/black_body.h"

#include <math.h>

/* A Gaussian with a width of its own on each side of its peak. */
static double lobe(double wavelength, double peak, double width_below, double width_above)
{
    return exp(-0.5 * pow((wavelength - peak) / (wavelength < peak ? width_below : width_above), 2));
}

void black_body_colour(double kelvins, double colour[3])
{
    static const double second_radiation_constant = 1.4388e7; /* nanometre kelvins */
    static const double from_xyz[3][3] = {
        {3.2406, -1.5372, -0.4986}, {-0.9689, 1.8758, 0.0415}, {0.0557, -0.2040, 1.0570}};
    double x = 0, y = 0, z = 0;
    for (int at = 380; at <= 780; at += 10) {
        double power = pow(at, -5) / expm1(second_radiation_constant / (at * kelvins));
        x += power
             * (1.056 * lobe(at, 599.8, 37.9, 31.0) + 0.362 * lobe(at, 442.0, 16.0, 26.7)
                - 0.065 * lobe(at, 501.1, 20.4, 26.2));
        y += power * (0.821 * lobe(at, 568.8, 46.9, 40.5) + 0.286 * lobe(at, 530.9, 16.3, 31.1));
        z += power * (1.217 * lobe(at, 437.0, 11.8, 36.0) + 0.681 * lobe(at, 459.0, 26.0, 13.8));
    }
    for (int i = 0; i < 3; i++)
        colour[i] = fmax((from_xyz[i][0] * x + from_xyz[i][1] * y + from_xyz[i][2] * z) / y, 0);
}
