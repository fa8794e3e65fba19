/* SIMD vectors of neighbouring texels' values, as wide as the including file is compiled for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX2__
enum { TEXEL_LANES = 8 };
#else
enum { TEXEL_LANES = 4 };
#endif

typedef float texel_lanes __attribute__((vector_size(TEXEL_LANES * sizeof(float))));
typedef int32_t texel_mask __attribute__((vector_size(TEXEL_LANES * sizeof(float))));

static inline texel_lanes lanes_at(const float *first)
{
    texel_lanes lanes;
    memcpy(&lanes, first, sizeof lanes);
    return lanes;
}

static inline texel_mask words_at(const int32_t *first)
{
    texel_mask words;
    memcpy(&words, first, sizeof words);
    return words;
}

static inline void set_lanes(float *first, texel_lanes lanes)
{
    memcpy(first, &lanes, sizeof lanes);
}

static inline texel_lanes choose_lanes(texel_mask mask, texel_lanes chosen, texel_lanes otherwise)
{
#ifdef __AVX2__
    return __builtin_ia32_blendvps256(otherwise, chosen, (texel_lanes)mask);
#else
    return (texel_lanes)((mask & (texel_mask)chosen) | (~mask & (texel_mask)otherwise));
#endif
}

static inline texel_lanes lanes_or_zero(texel_mask mask, texel_lanes chosen)
{
    return (texel_lanes)(mask & (texel_mask)chosen);
}

static inline texel_lanes absolute_lanes(texel_lanes lanes)
{
    return (texel_lanes)((texel_mask)lanes & INT32_MAX);
}

static inline bool any_lane(texel_mask mask)
{
#ifdef __AVX2__
    return __builtin_ia32_movmskps256((texel_lanes)mask);
#else
    uint64_t halves[2];
    memcpy(halves, &mask, sizeof halves);
    return halves[0] | halves[1];
#endif
}
