#include "worker/cpu/accumulator.h"

#include <string.h>

struct tally tally_begin(const struct lease_spec *spec, uint32_t layers, vec4 *answer)
{
    bool probes = spec->kind == LEASE_PROBES;
    memset(answer, 0, lease_answer_size(spec, layers));
    return (struct tally){.first_sample = spec->first_sample,
                          .end_sample = spec->first_sample + spec->sample_count,
                          .term_count = probes ? PROBE_TERMS : texel_term_count(layers),
                          .layers = layers,
                          .probes = probes,
                          .row = answer,
                          .sample = spec->first_sample,
                          .pass = spec->first_sample};
}

static void end_pass(struct tally *tally, bool whole)
{
    for (uint32_t term = 0; term < tally->term_count; term++) {
        vec4 quarters[QUARTERS];
        for (uint32_t i = 0; i < QUARTERS; i++) {
            const double *sum = tally->sums[term][i];
            quarters[i] = (vec4){sum[0], sum[1], sum[2], sum[3]};
        }
        tally->row[term] =
            plus4(tally->row[term], close_pass(quarters, whole && term_has_variance(term, tally->probes)));
    }
    memset(tally->sums, 0, tally->term_count * sizeof *tally->sums);
    if (tally->sample == tally->end_sample) {
        tally->row += tally->term_count;
        tally->sample = tally->first_sample;
    }
    tally->pass = tally->sample;
}

void tally_add(struct tally *tally, vec4 direct, vec3 carried, const struct path_aovs *aovs, uint32_t samples)
{
    uint32_t size = pass_size(tally->pass), quarter = (tally->sample - tally->pass) >> __builtin_ctz(size / QUARTERS);
    vec3 lux = xyz(direct), radiance = scaled(carried, direct.w);
    for (uint32_t term = 0; term < tally->term_count; term++) {
        vec4 value = tally->probes ? probe_term(term, lux, radiance, aovs)
                                   : texel_term(term, tally->layers, lux, radiance, aovs);
        double *sum = tally->sums[term][quarter];
        sum[0] += value.x, sum[1] += value.y, sum[2] += value.z, sum[3] += value.w;
    }
    tally->sample += samples;
    bool whole = tally->sample == tally->pass + size;
    if (whole || tally->sample == tally->end_sample)
        end_pass(tally, whole);
}
