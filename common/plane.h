/* Points of the plane as complex numbers, so that a rotation is a multiplication. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "kernels/vector.h"

typedef double complex point;

static inline point point_at(double x, double y)
{
    return __builtin_complex(x, y);
}

static inline point point_of(vec2 place)
{
    return point_at(place.x, place.y);
}

static inline vec2 point_rounded(point a)
{
    return (vec2){(float)creal(a), (float)cimag(a)};
}

static inline double point_dot(point a, point b)
{
    return creal(a) * creal(b) + cimag(a) * cimag(b);
}

static inline double point_cross(point a, point b)
{
    return creal(a) * cimag(b) - cimag(a) * creal(b);
}

static inline double point_length(point a)
{
    return sqrt(point_dot(a, a));
}

/* Returns the unit complex number that rotates the x axis onto `a`, or 1 if `a` is zero. */
static inline point point_direction(point a)
{
    double length = point_length(a);
    return length > 0 ? a * (1 / length) : 1;
}

/* Multiplies each coordinate by its own factor. */
static inline point point_scaled(point a, point factors)
{
    return point_at(creal(a) * creal(factors), cimag(a) * cimag(factors));
}

/* Unlike fmin and fmax, these compile to one instruction each. They return `b` if either is NaN. */
static inline double min_double(double a, double b)
{
    return a < b ? a : b;
}

static inline double max_double(double a, double b)
{
    return a > b ? a : b;
}

struct bounds2 {
    point low, high;
};

static inline struct bounds2 bounds_empty(void)
{
    return (struct bounds2){point_at(INFINITY, INFINITY), point_at(-INFINITY, -INFINITY)};
}

static inline struct bounds2 bounds_with(struct bounds2 bounds, point a)
{
    return (struct bounds2){
        point_at(min_double(creal(a), creal(bounds.low)), min_double(cimag(a), cimag(bounds.low))),
        point_at(max_double(creal(a), creal(bounds.high)), max_double(cimag(a), cimag(bounds.high)))};
}

static inline point bounds_size(struct bounds2 bounds)
{
    return bounds.high - bounds.low;
}

/* Positive if the corners run from the x axis towards the y axis. */
static inline double signed_area(const point corners[3])
{
    return point_cross(corners[1] - corners[0], corners[2] - corners[0]) / 2;
}
