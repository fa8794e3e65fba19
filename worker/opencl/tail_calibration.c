#include "worker/opencl/tail_calibration.h"

/* These fit in the smallest wave of any device. */
enum { CALIBRATION_TEXELS = LARGEST_PASS / LEAST_ITEM_PATHS, CALIBRATION_SAMPLES = 2 * FIRST_PASS };

/* The tail kernel takes up to three times as long for a ray, so it gets at most one in TAIL_ODDS of the scene's paths.
 * One wave in a small white room may hold all of those, so its bounces are bounded too, to keep clear of a display's
 * watchdog. */
enum { TAIL_ODDS = 100, MOST_TAIL_BOUNCES = 16 };

bool tail_kernel_may_run(const struct settings *settings)
{
    return settings->russian_roulette && settings->bounces >= 3;
}

bool calibrate_tail_bounce(struct wave_slot *wave, struct wave_stream *stream, const struct layout *layout,
                           uint32_t *bounce, struct error *error)
{
    const struct settings *settings = &stream->world->scene.settings;
    *bounce = stream->tail_bounce = NONE;
    if (!layout->texel_count || !tail_kernel_may_run(settings))
        return true;
    struct lease_item items[CALIBRATION_TEXELS];
    for (uint64_t i = 0; i < CALIBRATION_TEXELS; i++)
        items[i] = (struct lease_item){.index = i * layout->texel_count / CALIBRATION_TEXELS};
    wave->chunk = (struct lease_chunk){
        .spec = {.kind = LEASE_TEXELS, .item_count = CALIBRATION_TEXELS, .sample_count = CALIBRATION_SAMPLES},
        .items = items};
    bool finished = wave_launch(wave, stream, layout, error)
                    && device_check(&stream->scene->device, clWaitForEvents(1, &wave->finished), "tracing", error);
    wave_release(wave);
    for (uint32_t tail = settings->bounces - 1; finished && tail > 0 && settings->bounces - tail <= MOST_TAIL_BOUNCES;
         tail--)
        if (wave->staging.counts[tail * QUEUE_KINDS + QUEUE_PATHS].pushed
            < CALIBRATION_TEXELS * CALIBRATION_SAMPLES / TAIL_ODDS)
            *bounce = tail;
    return finished;
}
