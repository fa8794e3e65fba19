#include "worker/opencl/stream.h"

#include <assert.h>

/* Where the stream's own parameters stand in each kernel's list. */
enum { ARGUMENT_LAUNCH, ARGUMENT_FIRST_BUFFER };

/* A wave is large enough that its launches and its last few rays cost little, while each launch stays far too short to
 * trip a display's watchdog. The pools take a quarter of the device's memory at most. */
struct chunk_size stream_wave_size(const struct device *device)
{
    enum { MOST_PATHS = 1 << 26 };                           /* see ITEMS_PER_PATH_BITS */
    uint64_t per_unit = device->has_ptx ? 1 << 17 : 1 << 16; /* Other makers' compute units are smaller. */
    uint64_t room = device->memory / 4 / STREAM_COUNT / device->sharers, paths = LARGEST_PASS;
    room = (room < device->largest_buffer ? room : device->largest_buffer) / (ALL_COLUMNS * sizeof(vec4));
    room = room < MOST_PATHS ? room : MOST_PATHS;
    while (2 * paths <= room && 2 * paths <= (uint64_t)device->compute_units * per_unit)
        paths *= 2;
    return (struct chunk_size){paths, paths / LEAST_ITEM_PATHS};
}

static void release_kernels(struct wave_stream *stream)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (stream->kernels[i])
            clReleaseKernel(stream->kernels[i]);
        stream->kernels[i] = NULL;
    }
}

static bool make_buffers(struct wave_stream *stream, struct error *error)
{
    const struct device_scene *scene = stream->scene;
    size_t columns = world_has(stream->world, FEATURE_LAYERS | FEATURE_PROBES) ? ALL_COLUMNS : COLUMN_AOVS;
    size_t pool_size = columns * stream->limit.paths * sizeof(vec4), items = stream->limit.items;
    if ((!stream->pool || pool_size > stream->pool_size)
        && !replace_buffer(scene, &stream->pool, NULL, stream->pool_size = pool_size, error))
        return false;
    stream->fragment_capacity = USUAL_FRAGMENTS * items;
    return replace_buffer(scene, &stream->counts, NULL, counts_size(stream->world), error)
           && replace_buffer(scene, &stream->items, NULL, items * sizeof(struct batch_item), error)
           && replace_buffer(scene, &stream->fragments, NULL, stream->fragment_capacity * sizeof(struct fragment),
                             error)
           && replace_buffer(scene, &stream->answer, NULL, items * PROBE_TERMS * sizeof(vec4), error);
}

bool stream_bind(struct wave_stream *stream, struct error *error)
{
    cl_mem fragments = stream->fragment_cache->fragments ? stream->fragment_cache->fragments : stream->fragments;
    cl_mem buffers[] = {stream->pool, stream->counts, stream->items, fragments, stream->answer};
    cl_int code = CL_SUCCESS;
    for (int i = 0; i < KERNEL_COUNT && code == CL_SUCCESS; i++) {
        if (!stream->kernels[i])
            stream->kernels[i] = programs_create_kernel(&stream->scene->programs, i, &code);
        for (cl_uint j = 0; j < COUNT_OF(buffers) && code == CL_SUCCESS; j++)
            code = clSetKernelArg(stream->kernels[i], ARGUMENT_FIRST_BUFFER + j, sizeof(cl_mem), &buffers[j]);
        if (code == CL_SUCCESS)
            code = device_scene_bind(stream->scene, stream->world, stream->kernels[i],
                                     ARGUMENT_FIRST_BUFFER + COUNT_OF(buffers));
    }
    return device_check(&stream->scene->device, code, "setting up the kernels", error);
}

void stream_record_status(struct wave_stream *stream, cl_int code)
{
    if (stream->status == CL_SUCCESS)
        stream->status = code;
}

void stream_run(struct wave_stream *stream, enum kernel_id kernel, struct launch launch, size_t threads)
{
    assert(threads > 0);
    size_t group = kernel == KERNEL_GATHER ? GATHER_LANES : GROUP_SIZE, size = (threads + group - 1) / group * group;
    stream_record_status(stream, clSetKernelArg(stream->kernels[kernel], ARGUMENT_LAUNCH, sizeof launch, &launch));
    stream_record_status(
        stream, clEnqueueNDRangeKernel(stream->queue, stream->kernels[kernel], 1, NULL, &size, &group, 0, NULL, NULL));
}

bool stream_load(struct wave_stream *stream, const struct device_scene *scene,
                 const struct fragment_cache *fragment_cache, const struct world *world, struct error *error)
{
    cl_int code = CL_SUCCESS;
    stream->scene = scene;
    stream->fragment_cache = fragment_cache;
    stream->world = world;
    stream->limit = stream_wave_size(&scene->device);
    if (!stream->queue)
        stream->queue = device_scene_queue(scene, &code);
    release_kernels(stream);
    return device_check(&scene->device, code, "making a command queue", error) && make_buffers(stream, error)
           && stream_bind(stream, error);
}

void stream_free(struct wave_stream *stream)
{
    if (stream->queue) {
        clFinish(stream->queue);
        clReleaseCommandQueue(stream->queue);
    }
    release_kernels(stream);
    cl_mem *buffers[] = {&stream->pool, &stream->counts, &stream->items, &stream->fragments, &stream->answer};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        release_buffer(buffers[i]);
    *stream = (struct wave_stream){0};
}
