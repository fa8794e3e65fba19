#include "common/sums.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/light_cache_tables.h"

enum { HUGE_PAGE = 2 << 20 };

static size_t term_total(const struct sums *sums)
{
    return (size_t)sums->count * sums->term_count;
}

/* Asks for huge pages. With small ones, the page faults cost the coordinator more than the merging does. */
static vec4 *allocate_rows(const struct sums *sums)
{
    size_t size = term_total(sums) * sizeof(vec4);
    char *rows = allocate(size, 1);
    size_t unaligned = -(uintptr_t)rows % HUGE_PAGE;
    if (size > unaligned + HUGE_PAGE)
        madvise(rows + unaligned, (size - unaligned) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return (vec4 *)rows;
}

/* Copies in parallel, since the whole farm waits for the coordinator meanwhile. */
static vec4 *copy_rows(const struct sums *sums, const vec4 *rows)
{
    return rows ? parallel_copy(allocate_rows(sums), rows, term_total(sums) * sizeof *rows) : NULL;
}

void sums_create(struct sums *sums, uint32_t count, uint32_t term_count)
{
    *sums = (struct sums){.count = count, .term_count = term_count, .samples = allocate(count, sizeof(uint32_t))};
    sums->whole = allocate_rows(sums);
}

void sums_create_for_probes(struct sums *sums, uint32_t count)
{
    sums_create(sums, count, PROBE_TERMS);
    sums->of_probes = true;
}

void sums_free(struct sums *sums)
{
    free(sums->samples);
    free(sums->whole);
    free(sums->tail);
    *sums = (struct sums){0};
}

void sums_reserve(struct sums *sums)
{
    parallel_touch(sums->whole, term_total(sums) * sizeof *sums->whole);
    parallel_touch(sums->samples, sums->count * sizeof *sums->samples);
}

struct sums sums_copy(const struct sums *sums)
{
    struct sums copy = *sums;
    copy.samples = duplicate(sums->samples, sums->count, sizeof(uint32_t));
    copy.whole = copy_rows(sums, sums->whole);
    copy.tail = copy_rows(sums, sums->tail);
    return copy;
}

void sums_prepare_tail(struct sums *sums, uint32_t samples)
{
    if (samples != whole_samples(samples) && !sums->tail)
        sums->tail = allocate_rows(sums);
}

void sums_add(struct sums *sums, uint32_t index, const vec4 *row, uint32_t samples)
{
    assert(index < sums->count);
    size_t first = (size_t)index * sums->term_count, size = sums->term_count * sizeof *row;
    sums->samples[index] = samples;
    if (samples != whole_samples(samples)) {
        sums_prepare_tail(sums, samples);
        memcpy(&sums->tail[first], row, size);
        return;
    }
    for (uint32_t term = 0; term < sums->term_count; term++)
        sums->whole[first + term] = plus4(sums->whole[first + term], row[term]);
    if (sums->tail)
        memset(&sums->tail[first], 0, size);
}

void sums_set(struct sums *sums, uint32_t index, const vec4 *row, uint32_t samples)
{
    assert(index < sums->count && samples == whole_samples(samples));
    size_t first = (size_t)index * sums->term_count;
    sums->samples[index] = samples;
    for (uint32_t term = 0; term < sums->term_count; term++) {
        sums->whole[first + term] = row[term];
        if (sums->tail)
            sums->tail[first + term] = (vec4){0};
    }
}

/* The phases' errors are independent, and each counts by the share of the samples that read it. In the last, fewer and
 * fewer paths end in nearby cells. */
static float relative_cache_variance(uint32_t samples)
{
    float variance = 0, last = (float)cache_phase(CACHE_PHASES - 1).first_reader;
    for (uint32_t phase = CACHE_PHASES - 1, end = samples; end; phase--) {
        struct cache_phase read = cache_phase(phase);
        if (end > read.first_reader) {
            variance += square(read.error * (float)(end - read.first_reader) / (float)samples)
                        * lesser(2 * last / (float)end, 1);
            end = read.first_reader;
        }
    }
    return variance;
}

float sums_cache_variance(const struct sums *sums, uint32_t index)
{
    if (!sums->cached)
        return 0;
    float bounced = brightness(xyz(sums_mean(sums, index, light_term_count(sums) - 1)));
    return square(bounced) * relative_cache_variance(sums->samples[index]);
}

float sums_error(const struct sums *sums, uint32_t index)
{
    if (sums->samples[index] < FIRST_PASS)
        return 1;
    float mean = 0, variance = sums_cache_variance(sums, index);
    for (uint32_t term = 0; term < light_term_count(sums); term++) {
        mean += brightness(xyz(sums_mean(sums, index, term)));
        variance += sums_variance(sums, index, term);
    }
    return mean > 0 ? sqrtf(variance) / mean : 0;
}
