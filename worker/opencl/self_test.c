#include "worker/opencl/self_test.h"

#include "kernels/opencl/sampler_test.h"
#include "worker/opencl/reference_scene.h"
#include "worker/opencl/tail_calibration.h"
#include "worker/opencl/wave.h"

enum { SAMPLES_PER_TEXEL = 256, MOST_TEST_BOUNCES = 2 };

/* The samples are the same on every device. Under any set of features their error is under half of these bounds. */
static const float RELATIVE_TOLERANCE = 0.05f;
static const float ABSOLUTE_TOLERANCE = 0.005f; /* as a share of the light in the open */

static bool refuse_device(const struct device *device, struct error *error)
{
    return fail_system(error, "%s gave wrong answers in its self-test; try another driver", device->name);
}

/* The answers come in any order, and each has its work item's index in w. */
static bool sampler_answers_are_right(const vec4 *answers, uint32_t count)
{
    bool answered[SAMPLER_TEST_COUNT] = {false};
    for (uint32_t i = 0; i < count && i < SAMPLER_TEST_COUNT; i++) {
        uint32_t index = (uint32_t)clamped(answers[i].w, 0, SAMPLER_TEST_COUNT - 1);
        answered[index] = length3(minus(xyz(answers[i]), sampler_test_answer(index))) < 1e-4f;
    }
    for (uint32_t index = 0; index < SAMPLER_TEST_COUNT; index++) {
        if (answered[index] != sampler_test_has_answer(index))
            return false;
        count -= answered[index];
    }
    return count == 0;
}

bool self_test_sampler(struct wave_stream *stream, struct error *error)
{
    const struct device *device = &stream->scene->device;
    struct queue_counts counts = {0};
    vec4 answers[SAMPLER_TEST_COUNT] = {{0}};
    stream_record_status(
        stream, clEnqueueWriteBuffer(stream->queue, stream->counts, CL_TRUE, 0, sizeof counts, &counts, 0, NULL, NULL));
    stream_run(stream, KERNEL_TEST_SAMPLER, (struct launch){0}, SAMPLER_TEST_COUNT);
    stream_record_status(
        stream, clEnqueueReadBuffer(stream->queue, stream->counts, CL_TRUE, 0, sizeof counts, &counts, 0, NULL, NULL));
    stream_record_status(
        stream, clEnqueueReadBuffer(stream->queue, stream->answer, CL_TRUE, 0, sizeof answers, answers, 0, NULL, NULL));
    return device_check(device, stream->status, "running its self-test", error)
           && (sampler_answers_are_right(answers, counts.pushed) || refuse_device(device, error));
}

/* A NaN fails. */
static bool light_is_right(const struct reference_scene *reference, const vec4 *sums)
{
    bool right = true;
    for (uint32_t texel = 0; texel < REFERENCE_TEXELS; texel++, sums += BASIC_TERMS) {
        vec3 found = scaled(xyz(plus4(sums[TERM_DIRECT], sums[TERM_BOUNCED])), 1.0f / SAMPLES_PER_TEXEL);
        for (uint32_t channel = 0; channel < 3; channel++) {
            float wanted = component(reference->irradiance[texel], channel);
            float slack = ABSOLUTE_TOLERANCE * component(reference->open_irradiance, channel);
            right &= fabsf(component(found, channel) - wanted) <= RELATIVE_TOLERANCE * wanted + slack;
        }
    }
    return right;
}

/* Traces one wave on a stream whose scene is the reference scene. */
static bool check_wave(struct wave_stream *stream, struct reference_scene *reference, uint32_t bounces,
                       uint32_t tail_bounce, struct error *error)
{
    const struct device *device = &stream->scene->device;
    vec4 sums[REFERENCE_TEXELS * BASIC_TERMS] = {{0}};
    struct queue_counts counts[COUNTS_FOR_BOUNCES(MOST_TEST_BOUNCES)];
    struct wave_slot wave = {
        .chunk.spec = {.kind = LEASE_TEXELS, .item_count = REFERENCE_TEXELS, .sample_count = SAMPLES_PER_TEXEL},
        .staging = {.items = reference->items,
                    .fragments = reference->fragments,
                    .fragment_count = REFERENCE_TEXELS,
                    .answer = sums,
                    .counts = counts}};
    reference->world.scene.settings.bounces = bounces;
    stream->tail_bounce = tail_bounce;
    bool enqueued = stream_bind(stream, error) && wave_enqueue(&wave, stream, error);
    cl_int code = clFinish(stream->queue); /* Even after a failure, since copies may still be writing to the stack. */
    wave_release(&wave);
    return enqueued && device_check(device, code, "running its self-test", error)
           && (light_is_right(reference, sums) || refuse_device(device, error));
}

/* The BVH takes the node format that the kernels were compiled for. */
static bool upload_reference(struct device_scene *scene, const struct world *world, bool quantised, struct error *error)
{
    struct device_bvh bvh = {0};
    bool built = device_bvh_build_exact(&world->scene, &bvh, error);
    if (built && quantised)
        device_bvh_quantise(&world->scene, &bvh);
    bool uploaded = built && device_scene_load_bvh(scene, &bvh, error) && device_scene_upload(scene, world, error);
    device_bvh_free(&bvh);
    return uploaded;
}

/* Light bounces only once in the reference scene, so every wave has the same answer. With a limit of one bounce the
 * last rays go through trace_shadows, and with two through trace_rays or the tail kernel. */
bool self_test_transport(struct wave_stream *stream, struct error *error)
{
    struct reference_scene *reference = reference_scene_create(stream->world->lighting.summary.features);
    struct device_scene scene = {.device = stream->scene->device, .context = stream->scene->context};
    struct fragment_cache no_cache = {0};
    struct wave_stream test = *stream; /* It borrows the queue, the kernels and every buffer but the counts. */
    test.scene = &scene, test.world = &reference->world, test.fragment_cache = &no_cache, test.counts = NULL;
    size_t counts_bytes = sizeof(struct queue_counts[COUNTS_FOR_BOUNCES(MOST_TEST_BOUNCES)]);
    bool passed = upload_reference(&scene, &reference->world, stream->scene->quantised, error)
                  && replace_buffer(&scene, &test.counts, NULL, counts_bytes, error)
                  && check_wave(&test, reference, 1, NONE, error)
                  && check_wave(&test, reference, MOST_TEST_BOUNCES, NONE, error)
                  && (!tail_kernel_may_run(&stream->world->scene.settings)
                      || check_wave(&test, reference, MOST_TEST_BOUNCES, 0, error));
    release_buffer(&test.counts);
    device_scene_release_buffers(&scene);
    reference_scene_destroy(reference);
    return passed && stream_bind(stream, error);
}
