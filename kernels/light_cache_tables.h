/* The light cache: the bounced light on the lightmapped surfaces, at a lower resolution than the lightmaps'. Under
 * `bounced: cached` a path ends in it. It is built in phases, each of which is frozen before anything reads it. */
#pragma once

#include "kernels/scene.h"

enum { CACHE_PHASES = 4 };

/* A cache holds all the bounces that a first hit may have. One that is read later adds bounces beyond the job's limit,
 * which is allowed from this limit on, where they bring next to nothing. */
enum { AMPLE_BOUNCES = 16 };

/* A cell is a connected set of texels in one aligned square. Its light is traced from one of them, the anchor. */
struct cache_phase {
    uint32_t cell_side;    /* of that square, in texels */
    uint32_t cell_samples; /* the paths from an anchor */
    uint32_t first_reader; /* the first sample of a texel or probe that may read this phase */
    float error;           /* that it leaves in their bounced light: a relative RMS, as measured in real interiors */
};

/* The paths that build a phase end in the phase before. Nothing else reads phase 0. */
INLINE struct cache_phase cache_phase(uint32_t phase)
{
    switch (phase) {
    case 0:
        return (struct cache_phase){4, 16, 0, 0};
    case 1:
        return (struct cache_phase){2, 16, 0, 0.013f};
    case 2:
        return (struct cache_phase){2, 64, 128, 0.008f};
    default:
        return (struct cache_phase){2, 512, 2048, 0.004f};
    }
}

/* An anchor's samples are numbered far above any texel's. That gives them random numbers of their own, and tells every
 * stage which phase they build, so they need no other kind of lease. */
enum { CACHE_SAMPLE_SHIFT = 28 };

INLINE uint32_t first_anchor_sample(uint32_t phase)
{
    return (phase + 1) << CACHE_SAMPLE_SHIFT;
}

/* The phase that a sample of this number reads. It is NONE for those that build the first. */
INLINE uint32_t phase_read_by(uint32_t sample)
{
    if (sample >> CACHE_SAMPLE_SHIFT)
        return (sample >> CACHE_SAMPLE_SHIFT) - 2;
    uint32_t phase = CACHE_PHASES - 1;
    while (sample < cache_phase(phase).first_reader)
        phase--;
    return phase;
}

/* An entry is one word for a quad of 2 x 2 pixels of a page. From the lowest bit it has three mantissas of lux, their
 * shared exponent, and a bit for each pixel whose light that is. */
enum { ENTRY_FIELD_BITS = 7, ENTRY_FIELD_MASK = 127, ENTRY_EXPONENT_BIAS = 70, ENTRY_PIXELS_SHIFT = 28 };

/* The bit of the pixel at these coordinates on its page. */
INLINE uint32_t entry_pixel(uint32_t x, uint32_t y)
{
    return 1u << (ENTRY_PIXELS_SHIFT + x % 2 + y % 2 * 2);
}

INLINE vec3 entry_irradiance(uint32_t entry)
{
    union {
        uint32_t bits;
        float value;
    } unit = {((entry >> 3 * ENTRY_FIELD_BITS & ENTRY_FIELD_MASK) + 127 - ENTRY_EXPONENT_BIAS) << 23};
    return scaled((vec3){entry & ENTRY_FIELD_MASK, entry >> ENTRY_FIELD_BITS & ENTRY_FIELD_MASK,
                         entry >> 2 * ENTRY_FIELD_BITS & ENTRY_FIELD_MASK},
                  unit.value);
}

/* An affine function of a scene triangle's barycentrics. */
struct barycentric_map {
    vec2 origin, along_u, along_v;
};

/* A UV triangle, in the form that finds a hit's entry. */
struct ALIGNED(16) cache_piece {
    struct barycentric_map to_own;  /* gives its own barycentrics */
    struct barycentric_map to_page; /* gives texels from the page's corner */
    uint32_t first_entry;           /* of its page */
    uint16_t columns, rows;         /* of quads on its page; 0 if the triangle has no lightmap */
    float texel_size;               /* in the scene's units; negative if it lies on the triangle's back */
    uint32_t next;                  /* the triangle's next smaller piece, or 0 */
};

/* A triangle's largest piece has the triangle's own index. `entries` holds the phases that are built, in order. */
#define LIGHT_CACHE_ARRAYS(X)                              \
    X(struct cache_piece, cache_pieces, cache_piece_count) \
    X(uint32_t, cache_entries, cache_entry_count)

struct light_cache {
    uint32_t phase_size; /* in entries */
    LIGHT_CACHE_ARRAYS(ARRAY_FIELDS)
    uint64_t pieces_key; /* on a worker, a hash of what the pieces were made from; otherwise 0 */
};
