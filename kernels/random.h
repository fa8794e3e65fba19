/* Random numbers as pure functions of (seed, texel, sample, dimension), so no result depends on who computes it. */
#pragma once

#include "kernels/vector.h"

/* The constants are those of Wellons' "lowbias32". The hash is one to one, so different texels never share a seed. */
INLINE uint32_t hash(uint32_t value)
{
    value = (value ^ value >> 16) * 0x7feb352du;
    value = (value ^ value >> 15) * 0x846ca68bu;
    return value ^ value >> 16;
}

INLINE uint32_t hash_pair(uint32_t seed, uint32_t value)
{
    return hash(seed + value * 0x9e3779b9u);
}

#define BELOW_ONE 0x1.fffffep-1f

/* Returns a number in [0, 1). */
INLINE float to_fraction(uint32_t bits)
{
    return (float)(int32_t)(bits >> 8) * 0x1p-24f;
}

INLINE uint32_t reverse_bits(uint32_t bits)
{
#ifdef NVIDIA_PTX
    asm("brev.b32 %0, %0;" : "+r"(bits));
    return bits;
#else
    bits = bits >> 24 | (bits >> 8 & 0xff00) | (bits & 0xff00) << 8 | bits << 24;
    bits = (bits >> 4 & 0x0f0f0f0f) | (bits & 0x0f0f0f0f) << 4;
    bits = (bits >> 2 & 0x33333333) | (bits & 0x33333333) << 2;
    return (bits >> 1 & 0x55555555) | (bits & 0x55555555) << 1;
#endif
}

/* Flips each bit by a function of the bits below it, then reverses: Owen's scrambling of a reversed fraction.
 * The mixing is Vegdahl's improvement of Laine and Karras's. */
INLINE uint32_t scramble(uint32_t reversed, uint32_t seed)
{
    reversed ^= reversed * 0x3d20adeau;
    reversed = (reversed + seed) * (seed >> 16 | 1);
    reversed ^= reversed * 0x05526c56u;
    reversed ^= reversed * 0x53a22864u;
    return reverse_bits(reversed);
}

/* Sobol's second dimension, reversed. Its matrix is Pascal's triangle modulo 2, which halves into five steps. */
INLINE uint32_t second_sobol(uint32_t index)
{
    index ^= index >> 1 & 0x55555555;
    index ^= index >> 2 & 0x33333333;
    index ^= index >> 4 & 0x0f0f0f0f;
    index ^= index >> 8 & 0x00ff00ff;
    return index ^ index >> 16;
}

/* Identifies the random numbers of one path. */
struct sequence {
    uint32_t seed;            /* of its texel */
    uint32_t reversed_sample; /* the sample's number in its texel, with the bits reversed */
};

INLINE struct sequence sequence_at(uint32_t texel_seed, uint32_t sample)
{
    return (struct sequence){texel_seed, reverse_bits(sample)};
}

/* A point of Burley 2020, "Practical Hash-based Owen Scrambling": each pair of dimensions is Sobol's first two, in an
 * order and with a scrambling of its own. Any aligned run of 2^n samples is stratified. */
INLINE vec2 sobol_2d(struct sequence sequence, uint32_t dimension)
{
    uint32_t seed = hash_pair(sequence.seed, dimension);
    uint32_t index = scramble(sequence.reversed_sample, seed);
    uint32_t x_seed = hash(seed), y_seed = (x_seed ^ x_seed >> 13) * 0x9e3779b9u + seed;
    return (vec2){to_fraction(scramble(index, x_seed)), to_fraction(scramble(second_sobol(index), y_seed))};
}

/* Returns bits that are not stratified. */
INLINE uint32_t random_bits(struct sequence sequence, uint32_t dimension)
{
    return hash(hash_pair(~sequence.seed, dimension) ^ sequence.reversed_sample);
}

/* Remaps `fraction` from [start, start + width) to [0, 1), so that one random number can make several choices. */
INLINE float remap_sample(float fraction, float start, float width)
{
    return clamped((fraction - start) / width, 0.0f, BELOW_ONE);
}

/* Samples an event that has the probability `share`. If it happens, `*fraction` is remapped to [0, 1). If not, `share`
 * is subtracted from it, ready for the next of several exclusive events. */
INLINE bool sample_event(float share, float *fraction)
{
    bool inside = *fraction < share;
    *fraction = inside ? remap_sample(*fraction, 0, share) : *fraction - share;
    return inside;
}

/* Chooses uniformly among the bits that are set, and returns that one's index. */
INLINE uint32_t pick_bit(uint32_t bits, float fraction)
{
    for (uint32_t skipped = (uint32_t)(fraction * count_bits(bits)); skipped; skipped--)
        bits &= bits - 1;
    return count_bits((bits - 1) & ~bits);
}
