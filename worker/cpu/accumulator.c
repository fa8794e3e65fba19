#include "worker/cpu/accumulator.h"

#include <assert.h>
#include <string.h>

struct accumulator accumulator_begin(const struct lease_spec *spec, uint32_t layers, vec4 *answer)
{
    bool probes = spec->kind == LEASE_PROBES;
    assert(spec->kind != LEASE_CULLING && texel_term_count(layers) <= MOST_TERMS);
    memset(answer, 0, lease_answer_size(spec, layers));
    return (struct accumulator){.first_sample = spec->first_sample,
                                .end_sample = spec->first_sample + spec->sample_count,
                                .term_count = probes ? PROBE_TERMS : texel_term_count(layers),
                                .layers = layers,
                                .probes = probes,
                                .row = answer,
                                .sample = spec->first_sample,
                                .pass = spec->first_sample};
}

static void end_pass(struct accumulator *accumulator, bool whole)
{
    for (uint32_t term = 0; term < accumulator->term_count; term++) {
        vec4 quarters[QUARTERS];
        for (uint32_t i = 0; i < QUARTERS; i++) {
            const double *sum = accumulator->sums[term][i];
            quarters[i] = (vec4){sum[0], sum[1], sum[2], sum[3]};
        }
        accumulator->row[term] =
            plus4(accumulator->row[term], close_pass(quarters, whole && term_has_variance(term, accumulator->probes)));
    }
    assert(accumulator->sample <= accumulator->end_sample);
    memset(accumulator->sums, 0, accumulator->term_count * sizeof *accumulator->sums);
    if (accumulator->sample == accumulator->end_sample) {
        accumulator->row += accumulator->term_count;
        accumulator->sample = accumulator->first_sample;
    }
    accumulator->pass = accumulator->sample;
}

void accumulator_add(struct accumulator *accumulator, vec4 direct, vec3 path_radiance, const struct path_aovs *aovs,
                     uint32_t samples)
{
    uint32_t size = pass_size(accumulator->pass),
             quarter = (accumulator->sample - accumulator->pass) >> __builtin_ctz(size / QUARTERS);
    vec3 lux = xyz(direct), radiance = scaled(path_radiance, direct.w);
    for (uint32_t term = 0; term < accumulator->term_count; term++) {
        vec4 value = accumulator->probes ? probe_term(term, lux, radiance, aovs)
                                         : texel_term(term, accumulator->layers, lux, radiance, aovs);
        double *sum = accumulator->sums[term][quarter];
        sum[0] += value.x, sum[1] += value.y, sum[2] += value.z, sum[3] += value.w;
    }
    accumulator->sample += samples;
    bool whole = accumulator->sample == accumulator->pass + size;
    if (whole || accumulator->sample == accumulator->end_sample)
        end_pass(accumulator, whole);
}
