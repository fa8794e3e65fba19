/* Places on the surface that one texel holds. */
#pragma once

#include "common/layout.h"
#include "coordinator/survey/ground.h"

/* A texel with the pieces of surface that it holds. */
struct parcel {
    const struct texel *texel;
    const struct fragment *fragments;
    uint32_t index; /* in the layout */
    size_t at;      /* on the page, by rows */
};

/* The place on it that is nearest to its centre of area. */
struct stand parcel_middle(const struct ground *ground, const struct parcel *parcel);

void parcel_sites(const struct ground *ground, const struct parcel *parcel, float size, struct stand sites[SITE_COUNT]);

/* The one nearest to the middle of those that have a bit in `chosen`, which is not 0. */
int central_site(const struct stand sites[SITE_COUNT], unsigned chosen);

enum { RIM_COUNT = 4 };

/* The texel's outermost corners on the surface. */
void parcel_rim(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                struct stand rim[RIM_COUNT]);
