#include "worker/opencl/sounding.h"

/* The smallest wave holds these. */
enum { SOUNDED_TEXELS = LARGEST_PASS / LEAST_ITEM_PATHS, SOUNDED_SAMPLES = 2 * FIRST_PASS };

/* The late stage takes up to three times as long over a ray, so it gets one of the scene's paths in so many at most.
 * A wave in a small white room may have them all, so its bounces are bounded too, for a display's watchdog. */
enum { LATE_ODDS = 100, MOST_LATE_BOUNCES = 16 };

bool sound_late_bounce(struct flight *flight, struct stream *stream, const struct layout *layout, uint32_t *bounce,
                       struct error *error)
{
    const struct settings *settings = &stream->world->scene.settings;
    *bounce = stream->late_bounce = NONE;
    if (!layout->texel_count || !settings->russian_roulette || settings->bounces < 3)
        return true;
    struct lease_item items[SOUNDED_TEXELS];
    for (uint64_t i = 0; i < SOUNDED_TEXELS; i++)
        items[i] = (struct lease_item){.index = i * layout->texel_count / SOUNDED_TEXELS};
    flight->portion = (struct portion){
        .terms = {.kind = LEASE_TEXELS, .item_count = SOUNDED_TEXELS, .sample_count = SOUNDED_SAMPLES}, .items = items};
    bool landed = flight_launch(flight, stream, layout, error)
                  && device_check(&stream->residence->device, clWaitForEvents(1, &flight->landed), "tracing", error);
    flight_release(flight);
    for (uint32_t late = settings->bounces - 1; landed && late > 0 && settings->bounces - late <= MOST_LATE_BOUNCES;
         late--)
        if (flight->staging.counts[late * QUEUE_KINDS + QUEUE_PATHS].pushed
            < SOUNDED_TEXELS * SOUNDED_SAMPLES / LATE_ODDS)
            *bounce = late;
    return landed;
}
