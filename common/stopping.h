/* When a texel or probe has had enough samples. It is judged on its own whole passes alone, so the order of work,
 * stops and resumes change nothing. */
#pragma once

#include "common/sums.h"

struct stopping_rule {
    uint32_t max_samples; /* the job's samples */
    uint32_t min_samples; /* no texel stops or is thinned with fewer; `most` if none ever is */
    float target;         /* relative standard error */
    float bright_path;    /* what a rare path may bring, as brightness in lux; negative until the pilot is back */
    bool direct_only;     /* a path's own ray finds direct light too, and is thinned with the shadow rays */
};

struct stopping_rule stopping_rule_create(uint32_t samples, float target_error, float bright_path);

/* 0 if it is finished; else a guess at the samples that it still needs. No rare path reaches what is `buried`. */
uint32_t stopping_samples_left(const struct stopping_rule *rule, const struct sums *sums, uint32_t index, bool buried);

/* How often a texel's next pass, if whole, may halve its sampling of direct light. */
uint32_t stopping_light_subsampling(const struct stopping_rule *rule, const struct sums *sums, uint32_t index);

/* From the pilot's rows, each the first pass of a texel. */
float stopping_bright_path(const vec4 *rows, uint32_t row_count, uint32_t term_count, float daylight);
