/* Adaptive sampling: the rule that decides when a texel or probe has enough samples. It looks only at that item's
 * own whole passes, so the order of work, stops and resumes do not change the result. */
#pragma once

#include "common/sums.h"

struct stopping_rule {
    uint32_t max_samples; /* the job's samples */
    uint32_t min_samples; /* no texel stops or is subsampled with fewer; max_samples if none ever is */
    float target;         /* relative standard error */
    float bright_path;    /* the likely value of a rare bright path, in lux; negative until calibration */
    bool direct_only;     /* a path's own ray also finds direct light, so it is subsampled with the shadow rays */
    bool cached;          /* as in struct sums */
};

struct stopping_rule stopping_rule_create(uint32_t samples, float target_error, float bright_path);

/* Returns 0 if the item is finished, and otherwise an estimate of the samples that it still needs. A `buried` item
 * lies inside a solid, where no rare bright path can reach it. */
uint32_t stopping_samples_left(const struct stopping_rule *rule, const struct sums *sums, uint32_t index, bool buried);

/* Returns how many times the rate of direct-light samples may be halved in the texel's next pass, if that is a whole
 * one. */
uint32_t stopping_light_subsampling(const struct stopping_rule *rule, const struct sums *sums, uint32_t index);

/* Estimates `bright_path` from the rows of the calibration pass, each of which is the first pass of one texel. */
float stopping_bright_path(const vec4 *rows, uint32_t row_count, uint32_t term_count, float daylight);
